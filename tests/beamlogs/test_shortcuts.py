"""What is skipped, unparsed or cut short never changes the rows."""

import gzip
import json
import os
import random
import re
from datetime import timedelta

import polars as pl
import pytest

from beamlogs import Input, ParseOptions, Query, Question, Selection
from beamlogs.api import searching
from beamlogs.columns import needles
from beamlogs.engine.native import HAS_SCANNER
from beamlogs.formats.catalog import built_in_formats
from beamlogs.io import skimming
from beamlogs.io.ages import Ages
from beamlogs.parsing.parser import Parser
from beamlogs.parsing.segments import Segment
from beamlogs.parsing.sieve import Sieve
from pipelines.cli.main import main
from tests.needs import need
from tests.support import T0, as_bytes, hit, parse

DAY = 86_400
ADDRESSES = (
    *("192.0.2.7", "::ffff:192.0.2.7", "::FFFF:C000:207", "192.000.002.007", "192.0.2.70"),
    *("2001:db8:abc::7", "2001:0DB8:0ABC:0:0:0:0:7"),
)
WORDS = ("/wanted/page", "/WANTED/page", "/w\\x61nted/page", "/wanted", "/café")
KINDS = ("access", "json", "app", "syslog", "pieces", "w3c", "rails", "java")
QUESTIONS = (
    {"text": "wanted/page"},
    {"text": "café"},
    {"text": "wanted", "context": 1, "last": 2},
    {"client": ["192.0.2.7"]},
    {"client": ["192.0.2.0/24", "2001:db8:abc::/48"], "limit": 5},
    {"where": "path = '/wanted/page'"},
    {"where": "status = 503 OR path ILIKE '%wanted%'", "last": 3},
    {"where": "message LIKE '%/wanted/page%' AND level = 'ERROR'"},
    {"where": "request_id = 'wanted'", "related": "request_id"},
    {"last": 4},
)


@pytest.fixture(autouse=True)
def sieve_small_logs(monkeypatch):
    monkeypatch.setattr(searching, "_LEAST_SIFTED_BYTES", 0)


def entry(chance, kind, at, share=0.1):
    """The lines of one record, or of none. A few have what the questions look for."""
    word = chance.choice(WORDS) if chance.random() < share else "/other"
    client = chance.choice(ADDRESSES) if chance.random() < 0.08 else "198.51.100.1"
    time = T0 + timedelta(seconds=at)
    stamp, access = f"{time:%Y-%m-%dT%H:%M:%S}Z", hit(at, word, client)
    trace = [
        "java.io.IOException: no",
        *["\tat a.B.c(B.java:1)"] * chance.choice([1, 3] * 15 + [300]),
    ]
    event = [f"{stamp} ERROR [main] a.B - failed", *trace, f"\tat {word}"]
    if chance.random() < 0.02:
        return [hit(at), f"noise {word}"]
    if kind == "json":
        members = {"time": stamp, "remote_addr": client, "request_uri": word, "status": 503}
        members |= {"status": chance.choice([200] * 30 + [503]), "request_id": word[1:7]}
        line = json.dumps(members, ensure_ascii=chance.random() < 0.5)
        return [
            line.replace(*chance.choice([("", ""), ("/w", "\\/\\u0077"), ("2.7", "2.\\u0037")]))
        ]
    if kind == "pieces" and word != "/other":
        cut = access.index(word) + 3
        other = f"{stamp} stderr F {hit(at)}"
        return [f"{stamp} stdout P {access[:cut]}", other, f"{stamp} stdout F {access[cut:]}"]
    ending = f"Completed {chance.choice([200] * 30 + [503])} OK in 5ms"
    coloured = event[0] + word.replace("ant", "a\x1b[31mnt")
    header = "#Fields: " + chance.choice(
        ["date time c-ip cs-uri-stem", "date time s-ip cs-uri-stem"]
    )
    return {
        "access": [access],
        "pieces": [f"{stamp} stdout F {access}"],
        "app": chance.choice([event, event[:1], event[:1], [f"{stamp} stdout F {coloured}"]]),
        "syslog": [f"{stamp} web app[1]: {line}" for line in event[: chance.choice([1, 1, None])]],
        "rails": [
            f"I, [{stamp[:-1]}.000000 #{pid}]  INFO -- : {message}"
            for message in (f'Started GET "{word}" for {client} at {time:%F %T} +0000', ending)
            for pid in (1, 2)
        ],
        "java": [f"{time:%b %d, %Y %I:%M:%S %p} a.B c", f"SEVERE: {word}", *trace[:2]],
        "w3c": [header] * (chance.random() < 0.1) + [f"{time:%Y-%m-%d %H:%M:%S} {client} {word}"],
    }[kind]


def write_folder(chance, folder, kinds):
    """A file for each day: some shuffled, joined to a later day's, packed, or touched."""
    for day in range(0, 12, 2):
        kind, last = chance.choice(kinds), chance.choice([day, day, day, 10])
        times = [each * DAY + 60 * n + day for each in {day, last} for n in range(60)]
        is_shuffled, is_packed = chance.random() < 0.3, chance.random() < 0.5
        times = chance.sample(times, len(times)) if is_shuffled else sorted(times)
        opening = ["#Fields: date time c-ip cs-uri-stem"] * (kind == "w3c")
        text = as_bytes([*opening, *(line for at in times for line in entry(chance, kind, at))])
        path = folder / f"{day}.log{'.gz' * is_packed}"
        path.write_bytes(gzip.compress(text) if is_packed else text)
        changed = chance.choice([max(times)] * 4 + [-400 * DAY, 400 * DAY])
        os.utime(path, (T0.timestamp() + changed,) * 2)


def search(folder, since, split_bytes=None, client=(), where=(), **asked):
    selection = Selection(since=since, client=client)
    source = Input(folder, selection=selection, split_bytes=split_bytes)
    query = Query(source, Question(where=where), selection)
    return pl.concat(query.search(**asked)).rows(), query.totals


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_EXAMPLES", 4))))
def test_every_shortcut_gives_the_rows_of_a_full_read(seed, tmp_path, monkeypatch):
    chance = random.Random(seed)
    write_folder(chance, tmp_path, [KINDS[seed % 8], KINDS[(seed + 4 + seed // 8) % 8]])
    monkeypatch.setattr("beamlogs.model.budget._LIMITS", ())
    for question in chance.sample(QUESTIONS, 4):
        since = chance.choice([None, T0 + timedelta(days=chance.uniform(0, 11))])
        asked = {**question, "split_bytes": chance.choice([None, 100_000])}
        rows, totals = search(tmp_path, since, **asked)
        with monkeypatch.context() as patch:
            patch.setattr(Ages, "before", lambda *_: [])
            patch.setattr(Sieve, "of", lambda *_: None)
            all_rows, whole = search(tmp_path, since, **asked)
        # A rejected line has no time, and is not looked for in a file that is left unread.
        assert rows == [r for r in all_rows if r[0] or r[1] not in totals.unread], question
        assert totals.lines == totals.records + totals.continued + totals.skipped + totals.rejected
        assert totals.unread or totals.lines == whole.lines


@pytest.mark.parametrize("format", built_in_formats().values(), ids=lambda format: format.name)
def test_a_sample_passes_the_sieve_for_each_of_its_own_values(format):
    need(HAS_SCANNER, "the scanner")
    parser = Parser(ParseOptions())
    for sample in format.samples:
        row = parse([sample["line"]]).records[format.table].row(0, named=True)
        for name in needles._AS_LOGGED & {name for name in row if row[name] is not None}:
            quoted = str(row[name]).replace("'", "''")
            for word in {quoted, *re.findall(r"[\w./-]+", quoted)}:
                if found := needles.of_condition(f"contains({name}, '{word}')", ()):
                    block = [Segment("sample", 0, as_bytes([sample["line"]]))]
                    assert Sieve(found, parser).sift(block)[0], (name, word)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("path = '/cart' AND status >= 500", {"/cart"}),
        ("path IN ('/cart', '/home') OR (status = 503)", {"/cart", "/home", "503"}),
        ("message LIKE '%no route_to host%'", {"route"}),
        ("lower(message) = 'timeout'", {"meout"}),
        ("starts_with(path, '/api/')", {"/api/"}),
        ("path = '/cart' OR bytes > 1", None),
        ("NOT path = '/cart'", None),
        ("path NOT LIKE '/cart%'", None),
        ("path NOT IN ('/cart')", None),
        ("level = 'ERROR'", None),
        ("thread = '007'", None),
        ("host = 'own'", None),
    ],
)
def test_the_needles_of_a_condition(condition, expected):
    assert needles.of_condition(condition, ["host"]) == expected


@pytest.mark.parametrize(
    "logged", ["2001:db8::a01:203", "2001:0DB8:0:0:0:0:0A01:0203", "2001:db8::10.1.2.3"]
)
def test_each_spelling_of_an_ipv6_address_passes_the_sieve_and_its_neighbours_do_not(logged):
    need(HAS_SCANNER, "the scanner")
    sieve = Sieve(needles.of_clients(["2001:db8::a01:203"]), Parser(ParseOptions()))
    lines = [hit(0, "/", client) for client in ("2001:db8::a01:7", logged, "2001:db8::1")]
    kept, _ = sieve.sift([Segment("sample", 0, as_bytes(lines))])
    assert [each.data for each in kept] == [as_bytes(lines[1:2])]


@pytest.fixture
def rotated(write_log):
    """Three days, two apart. Each archive is cut short, which only unpacking it can show."""
    for age in range(3):
        lines = [hit(n - 2 * age * DAY, f"/{age}/{n}", f"192.0.2.{age}") for n in range(3000)]
        text = gzip.compress(as_bytes(lines))[:-4] if age else as_bytes(lines)
        path = write_log(text, f"access.log{f'.{age}.gz' * bool(age)}")
        os.utime(path, (T0.timestamp() + 3000 - 2 * age * DAY,) * 2)
    return path.parent


def test_old_files_are_not_unpacked_and_are_named(rotated, run, monkeypatch):
    monkeypatch.setattr("beamlogs.io.new_text.texts.TextReader.read_through", None)
    result = run("histogram", "--input", rotated, "--since", T0.isoformat())
    summary = result.summary
    assert [os.path.basename(name) for name in summary["unread_files"]] == [
        "access.log.1.gz",
        "access.log.2.gz",
    ]
    assert (summary["lines"], summary["damaged_files"]) == (3000, [])
    assert "access.log.2.gz" in result.out


def test_a_wider_selection_reads_them_again(rotated):
    source = Input(rotated, selection=Selection(since=T0))
    assert Query(source.earlier()).frame().height > 8990
    source.selection = Selection(since=T0 - timedelta(days=2))
    assert 5990 < Query(source).frame().height <= 6000


def test_a_time_of_day_skips_files_too(rotated):
    query = Query(Input(rotated, selection=Selection(since="10:00")))
    assert (query.frame().height, len(query.totals.unread)) == (3000, 2)


@pytest.mark.parametrize("days", [(5,), (0, 5)], ids=["first lines", "last lines"])
def test_a_false_time_is_not_believed(write_log, days):
    path = write_log([hit(day * DAY + n) for day in days for n in range(500)])
    os.utime(path, (T0.timestamp() + 500,) * 2)
    rows, totals = search(path, T0 + timedelta(days=4))
    assert (len(rows), totals.unread) == (500, set())


def test_last_stops_at_the_files_that_are_too_old(rotated):
    rows, totals = search(rotated, None, last=2, split_bytes=50_000)
    assert [row[3].split()[6] for row in rows] == ["/0/2998", "/0/2999"]
    assert len(totals.unread) == 2


def test_unparsed_lines_are_counted_and_a_rejected_match_comes_last(write_log):
    need(HAS_SCANNER, "the scanner")
    lines = [hit(n) for n in range(100)]
    path = write_log([*lines, "no /wanted here", *lines, hit(5, "/wanted"), "noise"])
    rows, totals = search(path, None, text="wanted")
    assert [(row[0] is None, row[3]) for row in rows] == [
        (False, hit(5, "/wanted")),
        (True, "no /wanted here"),
    ]
    assert (totals.lines, totals.counts["unparsed"], totals.rejected) == (203, 199, 2)


@pytest.mark.parametrize("kind", KINDS)
def test_the_sieve_keeps_whole_records(kind, write_log, monkeypatch):
    chance, opening = random.Random(2), ["#Fields: date time c-ip cs-uri-stem"] * (kind == "w3c")
    path = write_log(
        [*opening, *(line for at in range(200) for line in entry(chance, kind, at, 0.4))]
    )
    monkeypatch.setattr("beamlogs.model.budget._LIMITS", ())
    questions = [{"text": "page"}, QUESTIONS[3], {"where": "status = 503 OR path = '/wanted'"}]
    sifted = [search(path, None, **question)[0] for question in questions]
    monkeypatch.setattr(Sieve, "of", lambda *_: None)
    assert sifted[0] and sifted == [search(path, None, **question)[0] for question in questions]


@pytest.mark.parametrize("kind", KINDS)
def test_skimmed_ranges_give_the_rows_of_a_full_read(kind, tmp_path, monkeypatch):
    chance, opening = random.Random(3), ["#Fields: date time c-ip cs-uri-stem"] * (kind == "w3c")
    lines = [*opening, *(line for at in range(2000) for line in entry(chance, kind, at, 0.01))]
    (path := tmp_path / "large.log").write_bytes(as_bytes(lines).removesuffix(b"\n"))
    monkeypatch.setattr("beamlogs.Budget.check_whole", lambda *_: None)
    monkeypatch.setattr("beamlogs.Budget.check_part", lambda *_: None)
    # Everything is scaled down, but for the reads, which must hold the longest line.
    monkeypatch.setattr("beamlogs.parsing.sieve._REACHES", (1, 1 << 9, 1 << 13))
    monkeypatch.setattr(skimming, "MARGIN", (1 << 13) + 1000)
    monkeypatch.setattr(skimming, "_READ_BYTES", 5000)
    monkeypatch.setattr(skimming, "_LARGEST_SHARE", 1)
    asked = [{"text": text, "split_bytes": 60_000} for text in ("page", "in no line")]
    skimmed = [search(path, None, **question) for question in asked]
    monkeypatch.setattr(Sieve, "of", lambda *_: None)
    for (rows, totals), question in zip(skimmed, asked, strict=True):
        all_rows, whole = search(path, None, **question)
        assert (rows, totals.lines, totals.bytes) == (all_rows, len(lines), whole.bytes)
        assert totals.lines == totals.records + totals.continued + totals.skipped + totals.rejected
    assert skimmed[0][0]


@pytest.mark.parametrize(("flag", "path"), [("last", "/7"), ("limit", "/0")])
def test_a_search_of_a_store_stops_early(flag, path, write_log, tmp_path, monkeypatch):
    log = write_log([hit(day * DAY, f"/{day}") for day in range(8)])
    assert main(["ingest", str(log), "--store", str(tmp_path / "store")]) == 0
    monkeypatch.setattr("beamlogs.io.stored._ROWS_PER_TASK", 1)
    (row,), totals = search(tmp_path / "store", None, **{flag: 1})
    assert json.loads(row[3])["path"] == path
    assert totals.filtered[flag] > 0


def test_a_budget_that_is_given_is_held_to_every_line(write_log):
    path = write_log([hit(0, "/wanted"), hit(1), hit(2), "noise"])
    query = Query(Input(path, max_bad_records=5))
    assert pl.concat(query.search(text="wanted")).height == 1
    assert (query.totals.rejected, query.totals.skipped) == (1, 0)
