"""A user's formats, in YAML files."""

import pickle

import pytest

from beamlogs import ParseOptions, UsageError
from beamlogs.parsing.parser import Parser
from tests.support import hit, parse

SHOP = """
- name: shop
  table: hits
  types: {time: iso_time}
  templates: ['{time} {client:address} "{request}" {status} {duration_ms:seconds} {till}']
  samples:
    - {line: '2024-03-05 10:00:00 192.0.2.1 "GET /a HTTP/1.1" 200 0.012 t1', duration_ms: 12}
- name: jobs
  table: events
  levels: {7: ERROR}
  json: {time: at, level: code, message: what}
- name: timed
  table: hits
  log_format: >-
    $remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent
    "$http_referer" "$http_user_agent" took:$request_time
"""
LINES = [
    '2024-03-05 10:00:00 192.0.2.1 "GET /a HTTP/1.1" 200 0.012 t1',
    '{"at":1709632800,"code":7,"what":"Lost"}',
    hit() + " took:0.250",
    hit(),
]


@pytest.fixture
def write_format(tmp_path):
    def write(text):
        (path := tmp_path / "shop.yaml").write_text(text)
        return path

    return write


def test_one_run_reads_several_beside_the_built_in(run, write_log, write_format):
    result = run("parse", "--input", write_log(LINES), "--format_files", write_format(SHOP))
    assert result.summary["formats"] == {"shop": 1, "jobs": 1, "timed": 1, "combined": 1}
    assert result.rows("hits", "duration_ms", "till") == [(12, "t1"), (250, None), (None, None)]
    assert result.rows("events", "level", "message") == [("ERROR", "Lost")]


def test_the_text_travels_and_not_the_path(write_format):
    path = write_format(SHOP)
    sent = pickle.dumps(ParseOptions(format_files=path, format="shop"))
    path.unlink()
    assert list(Parser(pickle.loads(sent)).formats) == ["shop"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("table: hits", "table: Hits"),
        ("table: hits", "table: hits\n  description:"),
        ("duration_ms: 12", "duration_ms: '12', time: 2024-03-05T11:00:00+0100"),
    ],
)
def test_other_spellings_are_read(write_format, old, new):
    path = write_format(SHOP.replace(old, new, 1))
    assert parse(LINES[:1], format_files=path).totals.formats == {"shop": 1}


def test_a_folder_needs_a_format_file(tmp_path):
    with pytest.raises(UsageError, match="has no format file"):
        ParseOptions(format_files=tmp_path)
    (tmp_path / "SHOP.YML").write_text(SHOP)
    assert parse(LINES[:1], format_files=tmp_path).totals.formats == {"shop": 1}


def test_a_loose_format_yields_to_stricter_ones(write_format):
    loose = """
    name: anything
    table: events
    types: {time: iso_time}
    regexes: '(?<time><iso_time>) (?<message>.*)'
    samples: [{line: '2024-03-05 10:00:00 Up'}]
    """
    lines = ["2024-03-05 10:00:00 Up", "2024-03-05 10:00:00.250 [main] INFO  a.Shop - Up"]
    formats = parse(lines, format_files=write_format(loose)).totals.formats
    assert formats == {"anything": 1, "logback": 1}


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("- name: jobs", " name: [jobs", "not valid YAML"),
        (
            "templates:",
            "template:",
            "format shop: unknown key 'template'. The nearest is 'templates'",
        ),
        ("name: shop", "name: combined", "key `name`"),
        ("table: hits", "table: requests", "key `table`"),
        ("  table: events\n", "", "format jobs: the key `table` is missing"),
        ("{time: iso_time}", "{time: iso}", "key `types`: unknown type 'iso'"),
        ("{time: iso_time}", "{time: '%Q'}", "key `types`: '%Q'"),
        (":seconds}", ":secs}", "key `templates`: unknown type 'secs'. The nearest is 'seconds'"),
        (":seconds}", ":text}", "key `templates`: `duration_ms` needs a type such as seconds"),
        ("{till}", "{status}", "key `templates`: the regex is wrong: duplicate"),
        ("{till}", "{source}", "key `templates`: `source` is a column"),
        ("'{time} ", "'", "key `templates`: it has no field named `time`"),
        (
            "json: {time: at,",
            "regexes: ['(?P<time>']\n  json: {time: at,",
            "key `regexes`: the regex",
        ),
        ("time: at,", "time: 7,", "format jobs: key `json`"),
        ("levels: {7: ERROR}", "levels: {7: BAD}", "key `levels`"),
        ("levels: {7: ERROR}", "levels: {no: ERROR}", "key `levels`: put words"),
        ("levels: {7: ERROR}", "needs: [status]", "key `needs`"),
        ("levels: {7: ERROR}", "zone: Mars", "key `zone`"),
        ("levels: {7: ERROR}", "narrows: [comon]", "key `narrows`"),
        ("[$time_local]", "", "format timed: key `log_format`"),
        ("duration_ms: 12", "duration_ms: 13", "key `samples`: `duration_ms` is 12.0, and not 13"),
        ("200 0.012", "OK 0.012", "key `samples`: this line is not read"),
    ],
)
def test_a_bad_one_is_refused_with_its_file_and_key(write_format, old, new, told):
    path = write_format(SHOP.replace(old, new, 1))
    with pytest.raises(UsageError) as refusal:
        Parser(ParseOptions(format_files=[path], log_timezone="Asia/Tokyo"))
    assert str(refusal.value).startswith(str(path))
    assert told in str(refusal.value)
