"""`beamlogs formats FILE` proposes flags, and those read the file as they are printed."""

import shlex

import pytest
import yaml

from beamlogs import preview
from tests.beamlogs.parsing.reading import read
from tests.support import T0, hit

CASES = {
    "combined and a duration": (
        [hit() + ' 0.125 "shop"'] * 2,
        {"duration_ms": 125, "client": "192.0.2.1", "user": None, "bytes": 10, "extra": None},
    ),
    "a day first, with a level": (
        [
            "05.03.2024 10:00:00 [main] WARN Slow by far",
            "\tat Shop",
            "13.03.2024 10:00:01 [b] INFO Up",
        ],
        {"level": "WARN", "message": "Slow by far\n\tat Shop"},
    ),
    "a month first": (
        ["03/05/2024 10:00:00 <error> No disk", "03/13/2024 10:00:00 <info> Up"],
        {"level": "ERROR", "message": "No disk"},
    ),
    "no level": (
        ["2024/03/05 10:00:00 listening on :80", "2024/03/05 10:00:01 done"],
        {"message": "listening on :80"},
    ),
    "bars": (
        ["2024-03-05 10:00:00|192.0.2.1|GET|/a?b=1|200|12|125ms"] * 2,
        {"client": "192.0.2.1", "path": "/a", "query": "b=1", "bytes": 12, "duration_ms": 125},
    ),
    "padded bars": (
        ["shop | 1709632800 | warn  | Slow | again", "db | 1709632801 | error | Down"],
        {"level": "WARN", "message": "Slow | again"},
    ),
    "tabs and a number for a time": (
        ["1709632800\t192.0.2.1\tGET /a HTTP/1.1\t404\t12\tDemo/1.0 (X11)"] * 2,
        {"path": "/a", "status": 404, "user_agent": "Demo/1.0 (X11)"},
    ),
    "pairs with keys of their own": (
        ['[2024-03-05T10:00:00Z] from=192.0.2.1 "GET /a HTTP/1.1" code=200 took=0.125 pool=a'] * 2,
        {"client": "192.0.2.1", "status": 200, "duration_ms": 125, "pool": "a"},
    ),
    "inside a container's log": (
        ["2024-03-05T10:00:01.000000001Z stdout F 05.03.2024 10:00:00 INFO Up"] * 2,
        {"message": "Up"},
    ),
    "the status first": (
        ['[GIN] 2024/03/05 - 10:00:00 | 200 |   1.2ms |   192.0.2.1 | GET      "/a"'] * 2,
        {"client": "192.0.2.1", "path": "/a", "status": 200},
    ),
    "requests that syslog would take for events": (
        ['Mar  5 10:00:01 lb haproxy[7]: [05/Mar/2024:10:00:00] front 404 "GET /a HTTP/1.1"'] * 2,
        {"path": "/a", "status": 404},
    ),
    "JSON requests": (
        [
            '{"at":1709632800.0,"peer":{"ip":"192.0.2.1"},"verb":"GET","p":"/a","rc":200,"took_ms":7}'
        ],
        {"client": "192.0.2.1", "method": "GET", "path": "/a", "status": 200, "duration_ms": 7},
    ),
    "JSON events": (
        ['{"@when":"05.03.2024 10:00:00","sev":"warning","id":7,"what":"Disk is full"}'],
        {"level": "WARN", "message": "Disk is full"},
    ),
}


@pytest.mark.parametrize(("lines", "expected"), CASES.values(), ids=CASES)
def test_a_proposal_reads_the_file(write_log, lines, expected):
    log = write_log(lines)
    words = shlex.split(preview(log)[0][0].proposal)
    options = {flag[2:]: value for flag, value in zip(words[::2], words[1::2], strict=True)}
    if "json_fields" in options:
        options["json_fields"] = yaml.safe_load(options["json_fields"])
    records, totals = read(log, "events" if "message" in expected else "hits", **options)
    row = records.row(0, named=True)
    assert {name: row[name] for name in ("time", *expected)} == {"time": T0, **expected}
    assert (totals.rejected, totals.warnings) == (0, set())


@pytest.mark.parametrize("lines", [[hit()], ["Dear reader,", "this is no log."], ['{"a": 1}']])
def test_no_proposal_without_a_need_or_a_time(write_log, lines):
    assert preview(write_log(lines))[0][0].proposal is None
