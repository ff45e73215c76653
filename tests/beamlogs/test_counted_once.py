"""A line counts once, in a batch run as in a store, however many files and stores have it."""

import gzip
import os
import random
from collections import Counter
from itertools import pairwise

import pytest

import beamlogs
from beamlogs.io import storage
from beamlogs.io.new_text import cuts
from tests.stores import age, event, ingest, ingest_command, paths, stored
from tests.support import as_bytes, hit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def hits(start, stop, name="a"):
    return [hit(n, f"/{name}{n:05}") for n in range(start, stop)]


def names(start, stop, name="a"):
    return [f"/{name}{n:05}" for n in range(start, stop)]


def packed(lines):
    return gzip.compress(as_bytes(lines), 1)


def ask(*inputs, table="hits", **limits):
    """The sorted paths or messages, and the summary."""
    query = beamlogs.Query(beamlogs.Input(inputs, **limits))
    column = "path" if table == "hits" else "message"
    found = sorted(query.frame(table, columns=[column])[column])
    return found, query.totals.summary({})


def through_a_pipe(lines, store):
    reading, writing = os.pipe()
    os.write(writing, as_bytes(lines))
    os.close(writing)
    try:
        return ingest(f"/dev/fd/{reading}", store)
    finally:
        os.close(reading)


@pytest.mark.parametrize("size", [5, 3000])
@pytest.mark.parametrize("pack", [as_bytes, packed])
@pytest.mark.parametrize("share", [(0, 1), (0, 0.6), (0.4, 1), (0.2, 0.6)])
def test_a_file_beside_a_copy_of_some_of_it(share, pack, size, write_log):
    log = write_log(hits(0, size), "access.log.1")
    other = write_log(pack(hits(*(int(each * size) for each in share))), "access.log.1.old")
    found, summary = ask(log.parent)
    assert (found, summary["lines"]) == (names(0, size), size)
    assert summary["warnings"] == [f"{other} was passed over: its lines are in {log}"]


def test_a_stack_trace_that_one_file_cuts_is_read_from_the_other(write_log):
    lines = [event(0, "a"), event(1, "b"), event(2, "c"), "\tat one", "\tat two", event(3, "d")]
    write_log(lines[:4], "first")
    found, summary = ask(write_log(lines[1:], "second").parent, table="events")
    assert (found, summary["lines"]) == (["a", "b", "c\n\tat one\n\tat two", "d"], 6)


def test_logs_joined_with_the_newest_first(write_log):
    write_log(hits(2000, 4000) + hits(1000, 2000) + hits(0, 1000), "all")
    assert ask(write_log(hits(1000, 2000), "middle").parent)[0] == names(0, 4000)


def test_a_cut_log_that_kept_its_header(write_log, store):
    def log(date, numbers):
        header = [f"#Date: 2024-03-0{date}", "#Fields: date time cs-uri-stem sc-status"]
        return header + [f"2024-03-05 10:00:0{n} /a{n:05} 200" for n in numbers]

    for number, numbers in enumerate([range(6), range(6), range(3, 9)]):
        ingest(file := write_log(log(number + 1, numbers), f"{number}.log"), store)
    assert ask(file.parent)[0] == paths(store) == names(0, 9)


@pytest.mark.parametrize("common", [2, 2000])
def test_servers_that_start_alike_count_in_full(common, write_log, tmp_path):
    logs = [write_log(hits(0, common) + hits(common, common + 3, n), f"{n}.log") for n in "bc"]
    own = (names(common, common + 3, name) for name in "bc")
    expected = sorted(sum(own, 2 * names(0, common)))
    for log in logs:
        ingest(log, tmp_path / log.stem)
    for inputs in (logs, [logs[0], tmp_path / "c"], [tmp_path / "b", tmp_path / "c"]):
        found, summary = ask(*inputs)
        assert (found, summary["warnings"]) == (expected, [])


def test_health_checks_that_servers_share_count_for_each(write_log, store):
    def server(name, stop):
        return [hit(n, "/health" if n % 4 else f"/{name}{n}") for n in range(stop)]

    for stop in (9, 12, 40):
        for name in "ab":
            assert not ingest(log := write_log(server(name, stop), name), store)["damaged_files"]
    assert len(paths(store)) == len(ask(log.parent)[0]) == 80


def test_a_rotation_between_two_equal_lines(write_log, store):
    ingest(write_log(hits(0, 3)), store)
    write_log(hits(0, 3), "access.log.1")
    ingest(logs := write_log(hits(2, 5)).parent, store)
    assert paths(store) == ask(logs)[0] == sorted(names(0, 3) + names(2, 5))


def test_a_store_beside_its_logs(write_log, store):
    ingest(write_log(hits(0, 10)), store)
    ingest(write_log([*hits(10, 20), "junk"]), store)
    write_log(packed([*hits(10, 20), "junk", *hits(20, 25)]), "access.log.1.gz")
    found, summary = ask(store, write_log(hits(25, 30)).parent)
    assert (found, summary["lines"], summary["rejected"]) == (names(0, 30), 31, 1)
    assert "access.log.1.gz that are stored already were passed over" in summary["warnings"][0]


def test_a_store_that_has_all_of_its_logs_says_so(write_log, store):
    ingest(log := write_log(hits(0, 3)), store, anonymize_ip=True)
    found, summary = ask(store, log, write_log(hits(1, 3), "end"))
    assert found == names(0, 3)
    assert sum("passed over" in warning for warning in summary["warnings"]) == 2


@pytest.mark.parametrize("cut", [0, 1])
def test_a_last_record_that_has_grown_is_read_whole(cut, write_log, store):
    lines = [event(0, "a"), event(1, "b"), event(2, "c"), "\tat one", "\tat two", event(3, "d")]
    ingest(write_log(lines[:4]), store)
    expected = ["a", "b", "c\n\tat one\n\tat two", "d"]
    log = write_log(lines[cut:])
    assert ask(store, log, table="events")[0] == expected
    ingest(log, store)
    assert sorted(stored(store, "events")["message"]) == expected


@pytest.mark.parametrize("second", [(0, 20), (0, 30), (0, 7), (10, 30)])
def test_two_stores_of_one_log(second, write_log, tmp_path):
    lines = [*hits(0, 12), "junk", *hits(12, 29)]
    ingest(write_log(lines[:20]), tmp_path / "one")
    for stop in (second[0] + 3, second[1]):
        ingest(write_log(lines[second[0] : stop], "copy.log"), tmp_path / "two")
    found, summary = ask(tmp_path / "one", tmp_path / "two")
    assert (found, summary["rejected"]) == (names(0, max(20, second[1]) - 1), 1)
    assert summary["records"] - summary["filtered"]["repeated"] == len(found)
    assert "passed over" in summary["warnings"][0]


@pytest.mark.parametrize("bytes_cut", [0, 2, 30])
def test_a_log_that_was_cut_at_its_start(bytes_cut, write_log, store):
    ingest(write_log(hits(0, 50)), store)
    summary = ingest(write_log(as_bytes(hits(20, 60))[bytes_cut:]), store)
    assert (summary["lines"], "passed over" in summary["warnings"][0]) == (10, True)
    ingest(write_log(as_bytes(hits(20, 70))[bytes_cut:]), store)
    ingest(write_log(hits(40, 80)), store)
    assert paths(store) == names(0, 80)
    assert stored(store, "rejects").is_empty()


def test_a_log_that_grows_over_lines_from_another_file(write_log, store):
    for name, start, stop in [("a", 0, 10), ("b", 5, 20), ("a", 0, 30), ("b", 5, 40), ("c", 2, 50)]:
        assert ingest(write_log(hits(start, stop), name), store)["damaged_files"] == []
    assert paths(store) == names(0, 50)


@pytest.mark.parametrize(
    "stamp", ["Mar  5 10:00:{:02} web1 shop[1]:", "10:00:{:02}.000 [main] INFO a -"]
)
def test_a_cut_log_whose_stamps_take_a_guess(stamp, write_log, store):
    lines = [f"{stamp.format(n)} step {n}" for n in range(30)]
    for part in (lines[:20], lines[10:]):
        ingest(write_log(part), store)
    assert stored(store, "events").height == 30


def test_overlapping_exports_through_a_pipe(store):
    for start, stop in [(20, 50), (30, 70), (69, 90), (10, 25), (40, 45), (0, 100)]:
        assert through_a_pipe(hits(start, stop), store)["damaged_files"] == []
    assert paths(store) == names(0, 100)


def test_a_cut_among_equal_lines(store):
    lines = [*hits(0, 3), *[hit(3)] * 40, *hits(4, 6)]
    through_a_pipe(lines[:44], store)
    through_a_pipe(lines[10:], store)
    assert len(paths(store)) == len(lines)


EDITS = {
    "a line is deleted": lambda lines: lines[:20] + lines[21:],
    "a line is changed": lambda lines: [*lines[:20], hit(20, "/secret"), *lines[21:]],
    "the first line is changed": lambda lines: [hit(900, "/secret"), *lines[1:]],
    "the last line is changed": lambda lines: [*lines[:-1], hit(49, "/secret")],
    "all lines are changed": lambda lines: [line.replace("192.0.2.1", "0.0.0.0") for line in lines],
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_log_is_left_out_and_named(edit, write_log, store):
    ingest(write_log(hits(0, 50)), store)
    log = write_log(EDITS[edit](hits(0, 50)) + hits(50, 60))
    write_log(hits(0, 5, "b"), "other.log")
    for _ in range(2):
        assert ingest(log.parent, store)["damaged_files"] == [str(log)]
        assert paths(store) == names(0, 50) + names(0, 5, "b")
    assert ask(store, log)[1]["damaged_files"] == [str(log)]


def test_the_command_exits_with_3_for_an_edit(write_log, store):
    ingest(write_log(hits(0, 50)), store)
    result = ingest_command(write_log(hits(0, 9) + hits(10, 60), "renamed.log"), "--store", store)
    assert (result.status, "renamed.log" in result.err, "edited" in result.err) == (3, True, True)


@pytest.fixture
def unsearched(monkeypatch):
    """As for a folder that is too large to search before the run."""
    monkeypatch.setattr("beamlogs.io.new_text.suspects._BYTES_SEARCHED", 0)
    monkeypatch.setattr("beamlogs.io.planning._FILES_CHECKED", 2)


@pytest.mark.parametrize("has_scanner", [True, False])
@pytest.mark.parametrize("other", [(2990, 4000), (1500, 1600), (1500, 3000)])
def test_an_overlap_deep_inside_an_archive(other, has_scanner, write_log, unsearched, monkeypatch):
    monkeypatch.setattr(cuts, "HAS_SCANNER", has_scanner and cuts.HAS_SCANNER)
    archive = write_log(packed(hits(0, 3000)), "a.gz")
    write_log(hits(*other))
    for limits in ({}, {"split_bytes": 50_000}):
        found, summary = ask(archive.parent, **limits)
        assert (found, summary["damaged_files"]) == (names(0, max(other[1], 3000)), [])
        assert f"lines of {archive} were passed over" in summary["warnings"][0]


def test_an_overlap_deep_inside_an_archive_on_beam(write_log, unsearched, run):
    write_log(packed(hits(0, 3000)), "a.gz")
    logs = write_log(hits(2000, 4000)).parent
    assert run("histogram", "--input", logs, "--runner", "DirectRunner").summary["lines"] == 4000


def test_a_header_among_shared_lines_rules_those_below(write_log, unsearched):
    def part(fields, numbers):
        line = " ".join("/a{0:05}" if each == "cs-uri-stem" else "200" for each in fields.split())
        return [f"#Fields: date time {fields}", *map(f"2024-03-05 10:00:00 {line}".format, numbers)]

    first, second = "cs-uri-stem sc-status", "sc-status cs-uri-stem"
    write_log(packed(part(first, range(3000)) + part(second, range(3000, 4000))), "a.gz")
    log = write_log(part(first, range(2900, 3000)) + part(second, range(3000, 3100)))
    assert ask(log.parent)[0] == names(0, 4000)


@pytest.mark.parametrize(("cut", "is_damaged"), [(slice(40, None), False), (slice(2, -9), True)])
def test_a_record_that_is_cut_deep_inside_an_archive(cut, is_damaged, write_log, unsearched):
    archive = write_log(packed(hits(0, 3000)), "a.gz")
    found, summary = ask(write_log(as_bytes(hits(2000, 2100))[cut]).parent)
    assert summary["damaged_files"] == [str(archive)] * is_damaged
    assert found == names(0, 3000) or "access.log starts inside it" in summary["warnings"][0]


@pytest.mark.parametrize("same", [slice(0, 2), slice(1, 2)])
def test_many_files_with_one_banner(same, write_log):
    def log(n):
        lines = hits(10 * n, 10 * n + 5)
        lines[same] = hits(0, 2, "banner")[same]
        return lines

    for n in range(100):
        write_log(log(n), f"{n}.log")
    found, _ = ask(write_log(log(0)[2:] + log(7), "joined").parent)
    assert Counter(found)["/banner00001"] == 100 == len(found) / 5


def test_files_that_share_nothing_are_not_read_twice(write_log, monkeypatch):
    sizes, opener = Counter(), storage.LocalStorage.open_pinned

    def counting(self, file):
        opened = opener(self, file)
        raw, readinto = opened.raw, opened.raw.readinto
        raw.readinto = lambda into: sizes.update({file.path: (n := readinto(into))}) or n
        return opened

    noise = random.Random(1)
    for n, pack in enumerate([packed, packed, packed, as_bytes, as_bytes]):
        start = 20_000 * (n % 3) + 5000 * (n // 3)
        lines = [hit(start + at, f"/{noise.getrandbits(640):x}") for at in range(20_000)]
        logs = write_log(pack(lines), f"{n}.log").parent
    monkeypatch.setattr(storage.LocalStorage, "open_pinned", counting)
    beamlogs.Input(logs)
    assert len(sizes) == 5
    assert {path: size for path, size in sizes.items() if size > 1 << 20} == {}


@pytest.mark.parametrize("name", ["{:02}.gz", "E2ABC.2024-03-05-10.{:02}.gz"])
def test_small_objects(name, s3, unsearched, monkeypatch):
    bucket, objects, fetched = s3.bucket(), s3.storage(), set()
    is_delivered = name.startswith("E")
    for n in range(20):
        lines = hits(20 * n, 20 * n + 20 + 5 * (n < 19 and not is_delivered))
        objects.write(f"{bucket}/{name.format(n)}", packed(lines))
    objects.write(
        f"{bucket}/b/{name.format(50)}", objects.open(f"{bucket}/{name.format(5)}").read()
    )
    monkeypatch.setattr("beamlogs.io.storages.storage_for", lambda path: objects)
    objects._client.meta.events.register(
        "provide-client-params.s3.GetObject", lambda params, **_: fetched.add(params["Key"])
    )
    beamlogs.Input(bucket)
    assert len(fetched) <= 8 or not is_delivered
    assert ask(bucket)[0] == names(0, 400)


def _a_log(chance, name, records):
    """Its lines, with some logged twice, some with a stack trace, and some that are no record."""
    lines, at = [], 0
    for number in range(records):
        at += chance.choice([0, 0, 1, 2])
        if name == "app":
            lines.append([event(at, f"{number}"), *["\tat app.Shop"] * chance.choice([0, 0, 2])])
        else:
            line = hit(at * 40 - 60 * (chance.random() < 0.1), f"/{name}/{number}")
            lines.append([line] * chance.choice([1, 1, 1, 2]) + ["junk"] * (number % 25 == 9))
    return lines


def answer(*inputs):
    found = {table: ask(*inputs, table=table) for table in ("hits", "events")}
    assert not any(summary["damaged_files"] for _, summary in found.values())
    return {table: (rows, summary["rejected"]) for table, (rows, summary) in found.items()}


SETS = int(os.environ.get("BEAMLOGS_SETS_OF_COPIES", "5"))


@pytest.mark.parametrize("seed", range(SETS))
def test_batch_runs_and_stores_agree_on_copies_rotations_and_cuts(
    seed, write_log, tmp_path, request
):
    chance, files, expected = random.Random(seed), [], []
    for name in chance.sample(["web1", "web2", "app"], 2):
        log = _a_log(chance, name, chance.choice([30, 30, 60, 60, 900]))
        # One shared record would be taken for two equal lines, so the cuts are three apart.
        places = range(0, len(log) + 1, 3)
        rotations = [0, *sorted(chance.sample(places[1:-1], chance.randint(0, 2))), len(log)]
        spans = [span for span in pairwise(rotations) if chance.random() < 0.8]
        spans += [sorted(chance.sample(places, 2)) for _ in range(chance.randint(1, 3))]
        spans += [(chance.choice(spans)[0], len(log)), chance.choice(spans)][: chance.randint(0, 2)]
        for start, stop in spans:
            lines = [line for record in log[start:stop] for line in record]
            pack = chance.choice([as_bytes, packed])
            files.append(write_log(pack(lines), f"{chance.getrandbits(32):x}.log"))
            age(files[-1])
        covered = sorted({n for start, stop in spans for n in range(start, stop)})
        expected.append(tmp_path / name)
        expected[-1].write_bytes(as_bytes(line for n in covered for line in log[n]))
    chance.shuffle(files)
    at_once, by_turns, some = (tmp_path / name for name in ("at_once", "by_turns", "some"))
    ingest(files, at_once)
    for file in files:
        assert ingest(file, by_turns)["damaged_files"] == []
    ingest(files[::2], some)

    truth = answer(*expected)
    for inputs in (files, [at_once], [by_turns], [some, *files], [some, by_turns]):
        assert answer(*inputs) == truth, inputs
    request.getfixturevalue("unsearched")
    assert answer(*files) == truth


@pytest.mark.parametrize("seed", range(SETS // 5))
def test_batch_runs_and_stores_agree_on_over_a_thousand_files(seed, write_log, tmp_path, request):
    chance, expected = random.Random(seed), []
    for name in ("web1", "app"):
        log = _a_log(chance, name, 4200 if name == "app" else 9000)
        places = range(0, len(log) + 1, 3)
        spans = list(pairwise([0, *sorted(chance.sample(places[1:-1], 500)), len(log)]))
        spans += [(at, at + 3 * chance.randint(1, 30)) for at in chance.sample(places[:-1], 60)]
        for start, stop in spans + chance.sample(spans, 10):
            lines = [line for record in log[start:stop] for line in record]
            pack, ending = chance.choice([(as_bytes, "log"), (packed, "gz")])
            age(file := write_log(pack(lines), f"{chance.getrandbits(48):x}.{ending}"))
        expected.append(tmp_path / name)
        expected[-1].write_bytes(as_bytes(line for record in log for line in record))
    ingest(file.parent, tmp_path / "store")
    assert answer(file.parent) == answer(tmp_path / "store") == (truth := answer(*expected))
    request.getfixturevalue("unsearched")
    assert answer(file.parent) == truth


@pytest.mark.parametrize("as_file", [as_bytes, packed])
@pytest.mark.parametrize(("first", "more"), [("a", "ab"), ("ab", "a"), ("ab", "abc"), ("aa", "aa")])
def test_a_log_that_repeats_its_first_lines_loses_none(first, more, as_file, write_log, store):
    for letters in (first, first + more):
        ingest(write_log(as_file([hit(0, f"/{letter}") for letter in letters])), store)
    assert paths(store) == sorted(f"/{letter}" for letter in first + more)


@pytest.mark.parametrize("spans", [[(30, 60), (0, 45)], [(20, 30), (40, 50), (0, 60)]])
def test_an_export_with_a_header_that_starts_before_the_stored_ones(spans, write_log, store):
    header = ["#Software: IIS", "#Fields: date time c-ip cs-uri-stem sc-status"]
    for start, stop in spans:
        lines = (f"2024-03-05 10:00:{n:02} 192.0.2.1 /a{n:05} 200" for n in range(start, stop))
        assert ingest(write_log([*header, *lines], f"{start}.log"), store)["damaged_files"] == []
    assert paths(store) == names(0, 60)


def test_a_log_whose_second_line_is_a_health_check_that_ends_another(write_log, store):
    checks = [hit(9, "/health"), hit(9, "/ready")]
    ingest(write_log([*hits(0, 10), *checks], "a.log"), store)
    ingest(write_log([hit(9, "/b"), *checks, *hits(10, 12, "b")], "b.log"), store)
    assert len(paths(store)) == 12 + 5
