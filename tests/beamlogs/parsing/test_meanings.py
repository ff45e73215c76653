"""JSON is a request by what its keys mean."""

import json

import pytest

from beamlogs import ParseOptions
from beamlogs.parsing.proposals import propose
from beamlogs.parsing.segments import Segment
from beamlogs.parsing.warnings import NO_UNIT
from tests.support import parse

TIME, NANOS = "2024-03-05T10:00:00Z", 1709632800 * 10**9
EVENT = {"time": TIME, "level": "info", "msg": "done"}
REQUEST = {"method": "GET", "path": "/a", "status": 503}
OTEL = {"http.request.method": "GET", "url.path": "/a", "http.response.status_code": 503}
QUICK = pytest.mark.parametrize("quick", [True, False])


def attributes(members):
    typed = {k: {"intValue" if v == 503 else "stringValue": str(v)} for k, v in members.items()}
    return [{"key": key, "value": value} for key, value in typed.items()]


@QUICK
@pytest.mark.parametrize(
    "members",
    [
        EVENT | REQUEST | {"durationMs": 1500},
        EVENT | {"attributes": OTEL | {"duration_s": 1.5}},
        EVENT
        | {"a": {"b": {"HTTP-Method": "GET", "Url": "/a", "StatusCode": "503"}}, "took": "1.5s"},
        {"date": 1710025200.5, "log_processed": {"time": TIME, **REQUEST, "latency_us": 1500000}},
        {"time": TIME, **REQUEST, "responseTimeMs": 1500},
    ],
)
def test_a_request_is_known_at_any_depth_and_in_any_spelling(members, quick):
    parsed = parse([json.dumps(members)], quick=quick)
    time, *row = parsed.records["hits"].select("time", *REQUEST, "duration_ms").row(0)
    assert (time.timestamp(), row) == (NANOS / 1e9, ["GET", "/a", 503, 1500])
    assert parsed.totals.warnings == set()


@QUICK
@pytest.mark.parametrize(
    "members",
    [
        {"req": {"method": "GET", "url": "/a", "headers": {"status": "200"}}},
        {"req": {"method": "GET", "url": "/a", "query": {"status": "200"}}},
        {"method": "GET", "path": "/a", "err": {"status": 503}},
        {"method": "GET", "url": "https://api.example.com/a", "status": 503},
        {"path": "/a", "status": 503},
    ],
)
def test_an_event_that_mentions_a_request_is_no_hit(members, quick):
    assert list(parse([json.dumps(EVENT | members)], quick=quick).records) == ["events"]


@pytest.mark.parametrize("around", [EVENT, {"time": TIME}])
def test_a_duration_with_no_unit_is_kept_until_it_is_named(around):
    line = json.dumps(around | REQUEST | {"took": 1.5})
    parsed = parse([line])
    duration, extra = parsed.records["hits"].select("duration_ms", "extra").row(0)
    assert (duration, json.loads(extra)["took"], parsed.totals.warnings) == (None, 1.5, {NO_UNIT})
    parsed = parse([line], json_fields={"duration_s": "took"})
    assert (parsed.records["hits"]["duration_ms"][0], parsed.totals.warnings) == (1500, set())


@pytest.mark.parametrize(
    ("ending", "duration"), [("%>s %D", 1.5), ("%s %{ms}T", 1500), ("%s %D", None)]
)
def test_only_apaches_percent_d_has_a_known_unit(ending, duration):
    line = '[05/Mar/2024:10:00:00 +0000] "GET /a HTTP/1.1" 200 1500'
    parsed = parse([line], log_format=f'%t "%r" {ending}')
    assert parsed.records["hits"]["duration_ms"][0] == duration
    assert any("%{ms}T" in each for each in parsed.totals.warnings) == (duration is None)


def test_each_record_of_an_otlp_line_is_a_row():
    log = {"timeUnixNano": str(NANOS), "severityNumber": 17, "body": {"stringValue": "Lost"}}
    logs = {"scopeLogs": [{"logRecords": [log, log | {"attributes": attributes(OTEL)}]}]}
    times = {"startTimeUnixNano": str(NANOS), "endTimeUnixNano": str(NANOS + 10**9)}
    spans = [{"name": "GET", "kind": k, "attributes": attributes(OTEL), **times} for k in (2, 3)]
    lines = [{"resourceLogs": [logs]}, {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}]
    parsed = parse(list(map(json.dumps, lines)))
    assert parsed.records["hits"].select("status", "duration_ms").rows() == [
        (503, None),
        (503, 1000),
    ]
    assert parsed.records["events"].select("level", "message").rows() == [
        ("ERROR", "Lost"),
        (None, "GET"),
    ]
    assert (parsed.totals.records, parsed.totals.counts) == (2, {"bundled": 2})


def test_a_bundle_with_an_unknown_record_is_rejected_whole():
    parsed = parse([json.dumps({"records": [EVENT, {"a": 1}]})])
    assert (parsed.records, parsed.totals.rejected) == ({}, 1)


@QUICK
def test_a_very_deep_object_does_no_harm(quick):
    line = '{"status":200,"a":' + '{"a":' * 50_000 + "1" + "}" * 50_001
    assert parse([line], quick=quick).totals.rejected == 1


def test_a_proposal_knows_the_meanings():
    request = {"peer": "10.0.0.1", "req": {"url": "/a", "remoteAddress": "192.0.2.1"}}
    line = json.dumps({"when": TIME, **request, "res": {"statusCode": 503}, "latencyUs": 9})
    proposal = propose([Segment("", 0, line.encode())], ParseOptions())
    for field in ("client: req.remoteAddress", "status: res.statusCode", "duration_us: latencyUs"):
        assert field in proposal


@QUICK
def test_a_key_that_one_line_has_twice_is_not_lent_to_the_next(quick):
    start = f'{{"time":"{TIME}","remote_addr":"192.0.2.1","request_uri":"/a","status":200'
    lines = [start + ',"body_bytes_sent":1,"body_bytes_sent":2}', start + "}"]
    assert parse(lines, quick=quick).records["hits"]["bytes"].to_list() == [2, None]


@pytest.mark.parametrize(
    "members",
    [
        {"uri": "/a", "status": 404.0, "bytes": 12.0},
        {"req": {"url": "/a"}, "response_code": 404.0, "sent_bytes": 12.0},
    ],
)
def test_a_whole_number_may_be_spelled_with_a_point(members):
    hits = parse([json.dumps({"time": "2024-03-05T10:00:00Z", **members})]).records["hits"]
    assert hits.select("path", "status", "bytes").rows() == [("/a", 404, 12)]
