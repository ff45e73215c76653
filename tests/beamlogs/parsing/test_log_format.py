"""Formats that the user describes: --log_format and --json_fields."""

import json
from datetime import datetime

import pytest

from beamlogs import UsageError
from tests.support import parse

STAMP = "[05/Mar/2024:10:00:00 +0000]"
COMBINED = f'192.0.2.1 - ada {STAMP} "GET /a?b=1 HTTP/1.1" 200 12 "-" "8\\" tablet"'
HIT = {"time": "10:00:00", "client": "192.0.2.1", "path": "/a", "query": "b=1", "status": 200}
WHOLE = HIT | {"user": "ada", "bytes": 12, "referrer": None, "user_agent": '8" tablet'}
APACHE = r"%h %l %u %t \"%r\" %>s %b \"%{Referer}i\" \"%{User-agent}i\""
NGINX = (
    '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
    '"$http_referer" "$http_user_agent"'
)
EVENT = {"time": "10:00:00.250", "level": "INFO", "message": "Up - at last"}
LOGBACK = "%d{yyyy-MM-dd HH:mm:ss.SSS} [%thread] %-5level %logger{36} - %msg%n"
LOGGED = "2024-03-05 10:00:00.250 [main] INFO  a.Shop - Up - at last"
NAMED = EVENT | {"thread": "main", "logger": "a.Shop"}

CASES = [
    (APACHE, COMBINED, WHOLE),
    (APACHE.replace("\\", ""), COMBINED, WHOLE),
    (f'"{APACHE}"', COMBINED, WHOLE),
    (f'  LogFormat "{APACHE}" combined\r\n', COMBINED, WHOLE),
    (f'CustomLog ${{APACHE_LOG_DIR}}/a.log "{APACHE}" env=!quiet', COMBINED, WHOLE),
    (APACHE, COMBINED.replace("ada", "two words"), {"user": "two words"}),
    (APACHE, f"{COMBINED} more", {"extra": '{"trailing":"more"}'}),
    (f"%v:%p {APACHE} %D", f"a.test:443 {COMBINED} 1500", {"host": "a.test", "duration_ms": 1.5}),
    (f"{APACHE} %T %{{sid}}C", f"{COMBINED} 2 x", {"duration_ms": 2000, "cookie_sid": "x"}),
    (
        APACHE.replace("%h", "%{X-Forwarded-For}i"),
        COMBINED.replace("2.1", "2.1, 10.0.0.1"),
        WHOLE | {"forwarded_for": "192.0.2.1, 10.0.0.1"},
    ),
    (
        r"%a\t[%{%d/%b/%Y %T}t.%{msec_frac}t %{%z}t]\t%m\t%U%q\t%s\t100%%",
        "192.0.2.1\t[05/Mar/2024 11:00:00.250 +0100]\tGET\t/a?b=1\t200\t100%",
        HIT | {"time": "10:00:00.250"},
    ),
    ("%{sec}t.%{msec_frac}t %h %U %q %>s", "1709632800.000 192.0.2.1 /a ?b=1 200", HIT),
    (NGINX, COMBINED, WHOLE),
    (f"'{NGINX}'", COMBINED, WHOLE),
    (f"log_format  main  '{NGINX[:28]}' # who\n   '{NGINX[28:]}';", COMBINED, WHOLE),
    (
        f"{NGINX} rt=$request_time $upstream_addr $upstream_status",
        f"{COMBINED} rt=0.102 10.0.0.1:80, 10.0.0.2:80 : unix:/s 502, 502 : 200",
        {"duration_ms": 102, "upstream_addr": "10.0.0.1:80, 10.0.0.2:80 : unix:/s"},
    ),
    (
        "$time_iso8601|$remote_addr|$request|$status|$http_user_agent",
        "2024-03-05T11:00:00+01:00|192.0.2.1|GET /a?b=1 HTTP/1.1|200|a|b c",
        HIT | {"user_agent": "a|b c"},
    ),
    (
        'at:[$time_local]\tip:$remote_addr\tr:"$request"\ts:$status',
        f'at:{STAMP}\tip:192.0.2.1\tr:"GET /a?b=1 HTTP/1.1"\ts:200',
        HIT,
    ),
    (
        "$remote_addr:$remote_port [$time_local]",
        f"::1:80 {STAMP}",
        {"ip": "::1", "client_port": 80},
    ),
    (
        '$msec $remote_addr "$request_method $scheme://$host$request_uri" ${status}',
        '1709632800.000 192.0.2.1 "GET https://a.test/a?b=1" 200',
        HIT | {"host": "a.test", "scheme": "https"},
    ),
    (
        """log_format j escape=json '{"t":"$time_iso8601","r":"$request",' '"s":$status}';""",
        r'{"t":"2024-03-05T10:00:00+00:00","r":"GET /\u001b\"\\n HTTP/1.1","s":200}',
        {"path": '/\x1b"\\n', "status": 200},
    ),
    (
        "#Fields: date time c-ip cs-uri sc-status",
        "2024-03-05 10:00:00 192.0.2.1 /a?b=1 200",
        HIT,
    ),
    (LOGBACK, LOGGED, NAMED),
    (LOGBACK, LOGGED.replace("INFO ", "ERROR"), {"level": "ERROR"}),
    (LOGBACK, LOGGED.replace("main", "pool [1]"), {"thread": "pool [1]"}),
    (LOGBACK, LOGGED.replace("Up - at last", " in"), {"message": " in"}),
    (LOGBACK, LOGGED.removesuffix(" Up - at last"), {"message": ""}),
    (f"<pattern>{LOGBACK}</pattern>", LOGGED, NAMED),
    (f'<PatternLayout pattern="{LOGBACK}"/>', LOGGED, NAMED),
    ("log4j.appender.a.layout.ConversionPattern=%d [%t] %-5p %c{1} - %m%n", LOGGED, NAMED),
    ("%d [%t] %highlight(%-5p) %cyan(%c) - %m%n%ex{3}", LOGGED, NAMED),
    (
        "%d [%t] %highlight{%-5p}{INFO=green} %c - %m%n",
        LOGGED.replace("INFO ", "\x1b[32mINFO \x1b[m"),
        NAMED,
    ),
    (
        "%clr(%d{${LOG_DATEFORMAT_PATTERN:-yyyy-MM-dd HH:mm:ss.SSS}}){faint} "
        "%clr(${LOG_LEVEL_PATTERN:-%5p}) %clr(${PID:- }){magenta} --- [%15.15t] %-40.40logger{39} "
        ": %m%n${LOG_EXCEPTION_CONVERSION_WORD:-%wEx}",
        "2024-03-05 10:00:00.250  INFO 7 --- [           main] a.Shop     : Up - at last",
        NAMED | {"pid": 7},
    ),
    (
        "%-5p %d{dd.MM.yyyy HH:mm:ss,SSS}{Europe/Berlin} [%X{user}] %m (%F:%L)%n",
        "INFO  05.03.2024 11:00:00,250 [ada] Up - at last (Shop.java:7)",
        EVENT | {"user": "ada", "file": "Shop.java", "line_number": 7},
    ),
    ("%d %-5p %m%n", "2024-03-05 10:00:00,250 INFO  Up - at last", EVENT),
    (
        "%(asctime)s %(levelname)-8s %(message)s",
        "2024-03-05 10:00:00,250 INFO     Up - at last",
        EVENT,
    ),
    (
        r"(?P<time>\S+) <(?P<level>\w+)> (?P<message>.*)",
        "2024-03-05T10:00:00.250Z <info> Up - at last",
        EVENT,
    ),
    (
        r"^(?<ts>\d+);(?<ip>[^;]+);(?<path>[^;]+);(?<status>\d+);(?<duration_us>\d+);(?<Zone>\w+)",
        "1709632800;192.0.2.1;/a?b=1;200;1500;eu",
        HIT | {"duration_ms": 1.5, "zone": "eu"},
    ),
]


def check(parsed, expected):
    (row,) = [row for batch in parsed.records.values() for row in batch.to_dicts()]
    if "time" in expected:
        expected = expected | {"time": datetime.fromisoformat(f"2024-03-05T{expected['time']}Z")}
    assert {name: row[name] for name in expected} == expected


@pytest.mark.parametrize(("log_format", "line", "expected"), CASES, ids=range(len(CASES)))
def test_a_format_as_it_stands_in_the_config(log_format, line, expected):
    for quick in (True, False):
        check(parse([line], quick, log_format=log_format), expected)


@pytest.mark.parametrize(
    ("log_format", "cause"),
    [
        ("combined", "names no field"),
        ("%h %Z %t", "'%Z' is no directive"),
        ("$remote_addr $status", "has no time"),
        ("$time_local $status$request_time", "nothing stands between"),
        ("%d %p%n", "has no message"),
        ("%d{hh:mm} %m%n", "12-hour clock"),
        ("(?P<message>(?=a).*)", "look-around"),
        ("(?P<message>a", "unclosed group"),
        ("(?P<what>.*)", "no field is named"),
    ],
)
def test_a_format_that_cannot_work_is_refused(log_format, cause):
    with pytest.raises(UsageError, match=cause):
        parse([], log_format=log_format)


def test_a_time_format_settles_day_and_month():
    regex, line = r"(?P<date>\S+) (?P<time>\S+) (?P<message>.*)", "05/03/2024 10:00:00 Up"
    assert parse([line], log_format=regex).totals.rejected == 1
    check(parse([line], log_format=regex, time_format="%d/%m/%Y %T"), {"time": "10:00:00"})


MAPPING = {"time": "at", "client": "who.ip", "path": "url", "status": "code", "duration_s": "took"}
OBJECT = {"at": 1709632800, "who": {"ip": "192.0.2.1", "id": 7}, "url": "/a?b=1", "code": 200}


@pytest.mark.parametrize("given", ["config", "file", "typed"])
def test_json_through_a_mapping(run, write_log, tmp_path, given):
    log = write_log([json.dumps(OBJECT | {"took": 0.5}), '{"at": 1709632800, "cut'])
    file = tmp_path / "fields.yaml"
    file.write_text(json.dumps({"json_fields": MAPPING} if given == "config" else MAPPING))
    flag = {"config": ["--config", file], "file": ["--json_fields", file]}
    result = run("parse", "--input", log, *flag.get(given, ["--json_fields", json.dumps(MAPPING)]))
    assert result.rows("hits", "ip", "path", "query", "status", "duration_ms", "extra") == [
        ("192.0.2.1", "/a", "b=1", 200, 500, '{"who.id": 7}')
    ]
    assert result.rows("rejects", "reason") == [("line does not fit --json_fields",)]


def test_a_field_named_end_time_keeps_its_column():
    fields = {"time": "at", "path": "url", "end_time": "until"}
    hits = parse(['{"at":1709632800,"url":"/a","until":"noon"}'], json_fields=fields).records[
        "hits"
    ]
    assert hits.select("end_time", "duration_ms").rows() == [("noon", None)]
