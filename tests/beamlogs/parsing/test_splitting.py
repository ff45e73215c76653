"""Where a file is cut, and which files share a block, never changes the result."""

import gzip
import json

import pytest

from tests.beamlogs.parsing.reading import read
from tests.support import as_bytes, hit

SIZES = pytest.mark.parametrize("size", [37, 150, 1 << 20])
TRACE = ["java.lang.Error: no", "\tat a.Shop.open(Shop.java:7)", '{"dump": 1}', "\t... 3 more"]
CLOUDFRONT = "2024-03-05\t10:00:00\tAMS1\t12\t192.0.2.1\tGET\td.example.net\t/c\t200\t-\t-\t-"


@SIZES
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_later_fields_line_rules_the_lines_below_it(write_log, size, pack):
    first = ["#Fields: date time sc-status sc-bytes", *["2024-03-05 10:00:00 200 404"] * 4]
    second = ["#Fields: date time sc-bytes sc-status", *["2024-03-05 10:00:00 200 404"] * 4]
    hits, totals = read(write_log(pack(as_bytes(first + second + first))), split_bytes=size)
    assert hits["status"].to_list() == [200] * 4 + [404] * 4 + [200] * 4
    assert (totals.skipped, totals.rejected) == (3, 0)


def test_a_first_header_far_into_a_file_rules_the_lines_below_it(write_log):
    header = "#Fields: date time x-edge-location sc-status"
    log = write_log([CLOUDFRONT] * 2000 + [header] + ["2024-03-05\t10:00:00\tA\t404"] * 2000)
    hits, _ = read(log, split_bytes=20_000)
    assert hits["status"].to_list() == [200] * 2000 + [404] * 2000


def test_a_header_does_not_reach_into_the_next_file(write_log):
    write_log(["#Fields: date time x-edge-location sc-status", "2024-03-05\t10:00:00\tA\t404"], "a")
    hits, _ = read(write_log([CLOUDFRONT], "b").parent)
    assert hits.select("status", "bytes").rows() == [(404, None), (200, 12)]


@SIZES
@pytest.mark.parametrize("prefix", ["", "2024-03-05T10:00:00.1Z stderr F "])
def test_a_stack_trace_stays_with_its_event(write_log, size, prefix):
    event = ["2024-03-05 10:00:00.250 [main] ERROR a.Shop - Failed", *TRACE]
    log = write_log([prefix + line for line in event * 3])
    events, totals = read(log, "events", size)
    assert events["message"].to_list() == ["\n".join(["Failed", *TRACE])] * 3
    assert (totals.continued, totals.rejected) == (12, 0)


@SIZES
@pytest.mark.parametrize(
    "stamp",
    [
        *("2024-03-05\u00a010:00:01", "[05.03.2024 10:00:01]", "Mar  5 10:00:01", "10:00:01"),
        *(" 2024-03-05 10:00:01", "2024-03-05 10:00", "time=2024-03-05T10:00:01Z", f"web: {hit()}"),
    ],
)
def test_an_event_in_an_unknown_layout_is_no_part_of_the_one_above(write_log, size, stamp):
    log = write_log(["2024-03-05 10:00:00.250 [main] INFO a.Shop - Up", f"{stamp}~E~Down", *TRACE])
    _, totals = read(log, "events", size)
    assert (totals.records, totals.continued, totals.rejected) == (1, 0, 5)


@SIZES
def test_a_mixed_file(write_log, size):
    event = json.dumps({"time": "2024-03-05T10:00:00Z", "level": "info", "msg": "Up"})
    lines = ["2024/03/05 10:00:00 [warn] 7#7: slow", CLOUDFRONT, event, event[:30], hit(), "?"]
    hits, totals = read(write_log(lines * 2), split_bytes=size)
    assert hits["path"].to_list() == ["/c", "/"] * 2
    assert (totals.records, totals.continued, totals.rejected) == (8, 0, 4)


def test_a_log_with_times_of_day_takes_its_date(write_log):
    log = write_log(["10:00:00.250 [main] INFO  a.Shop - Up"])
    for options in ({}, {"log_format": "%d{HH:mm:ss.SSS} [%t] %-5p %c - %m%n"}):
        events, totals = read(log, "events", date="2024-03-05", **options)
        assert (str(events["time"][0]), totals.warnings) == (
            "2024-03-05 10:00:00.250000+00:00",
            set(),
        )
        assert "--date" in read(log, "events", **options)[1].warnings.pop()
