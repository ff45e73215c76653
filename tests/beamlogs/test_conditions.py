"""SQL conditions and expressions give what DuckDB gives, and anything else is refused."""

import datetime as dt
import pickle

import duckdb
import polars as pl
import pytest

from beamlogs import UsageError
from beamlogs.columns.plan import ColumnPlan
from beamlogs.model.options import ColumnOptions
from beamlogs.model.tables import EVENTS, HITS
from tests.support import hit, parse

LINES = [
    hit(0, "/a_b/Cart?q=red+tent&n=12", status=500, size=1500, user="ann"),
    hit(3600, "/aXb/100%25", status=404, size="-", referrer="https://www.google.de/"),
    hit(14 * 3600, "/é/it's?n=x&q=%C3%A9", "2001:db8::1", method="POST", agent="GPTBot/1.2"),
    hit(5, "/").replace("GET / HTTP/1.1", "-"),
]
BATCH = parse(LINES).records["hits"].select(*HITS.schema)


def values(expression, batch=BATCH, table=HITS, **options):
    plan = ColumnPlan(table, columns={"x": expression}, options=ColumnOptions(**options))
    result = pickle.loads(pickle.dumps(plan)).apply(batch.select("time", *plan.needs - {"time"}))
    assert result.schema["x"] == plan.table().schema["x"]
    return result["x"].to_list()


@pytest.mark.parametrize(
    "sql",
    [
        *("status >= 500", "STATUS = '404'", "status <> 200 AND NOT bytes > 100", "1 = 1"),
        *("bytes > 100 OR status = 404", "bytes IS NULL", "user IS NOT NULL", "user = 'ann'"),
        *("status IN (404, 500)", "method NOT IN ('GET')", "status NOT IN (200, NULL)"),
        *("bytes NOT BETWEEN 10 AND 20", "user IS DISTINCT FROM 'ann'", "(bytes > 10) IS TRUE"),
        *("path LIKE '/a_b%'", "path LIKE '/a!_b%' ESCAPE '!'", "path NOT LIKE '%.%'"),
        *("path ILIKE '%cart'", "path NOT ILIKE '%CART'", "path LIKE '/_/it''s'"),
        *("regexp_matches(path, '[0-9]+')", "starts_with(path, '/a')", "contains(path, '%')"),
        *("bytes / 1000", "-status % 7", "status * 2 - 1 + 0.5", "round(bytes / 1000)"),
        *("floor(bytes / 7)", "abs(-status)", "CAST(bytes / 1000 AS INT)", "status::text"),
        *("lower(method) || ' ' || path", "concat(user, '@', status)", "length(path)"),
        *("split_part(path, '/', 3)", "substring(path, 2, 3)", "left(path, 2)", "right(path, 2)"),
        *("replace(path, '/', '$1')", "regexp_replace(path, '(a)(.)', '\\2\\1$', 'g')"),
        *("trim(path, '/')", "ltrim(path, '/a')", "strpos(path, '/i')", "upper(path)"),
        *("coalesce(user, referrer, 'nobody')", "nullif(status, 200)", "if(bytes > 10, 'a', 'b')"),
        "CASE WHEN status >= 500 THEN 'bad' WHEN status >= 400 THEN 'odd' END",
        "CASE method WHEN 'GET' THEN 1 ELSE 0.5 END",
        *("time > '2024-03-05 10:30'", "time BETWEEN '2024-03-05' AND '2024-03-06'"),
        *("time >= TIMESTAMP '2024-03-05 11:00:00'", "time::date = '2024-03-06'"),
        *("time + INTERVAL 30 MINUTE > '2024-03-05 11:00'", "extract(hour FROM time)"),
        *("strftime(date_trunc('day', time), '%d %H')", "time > DATE '2024-03-06'"),
    ],
)
def test_the_same_as_duckdb(sql):
    with duckdb.connect() as database:
        database.register("hits", BATCH.with_columns(pl.col("time").dt.replace_time_zone(None)))
        expected = [value for (value,) in database.sql(f"SELECT {sql} FROM hits").fetchall()]
    assert values(sql) == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("offset = 0", [True, False, False, False]),
        ("path ~ 'b/[0-9]'", [False, True, False, None]),
        ("path !~* 'CART'", [False, True, True, None]),
        ("time >= '11:00'", [False, True, False, False]),
        ("param_q", ["red tent", None, "é", None]),
        ("param_n > 9", [True, None, None, None]),
        ("CAST(path AS INT)", [None] * 4),
        ("status / 0", [None] * 4),
        ("extra.request IS NULL AND extra->>'a' IS NULL AND extra['b'] IS NULL", [True] * 4),
        ("status_class", ["5xx", "4xx", "2xx", "2xx"]),
        ("device = 'desktop'", [True, True, None, True]),
        ("browser || system", ["FirefoxLinux", "FirefoxLinux", None, "FirefoxLinux"]),
        ("crawler || crawler_kind || bot", [None, None, "GPTBotaitrue", None]),
        ("channel", ["direct", "search", "direct", "direct"]),
        ("referrer_site", [None, "google.de", None, None]),
        ("network", ["192.0.2.0/24", "192.0.2.0/24", "2001:db8::/48", "192.0.2.0/24"]),
        ("weekday IN ('tuesday') AND day = '2024-03-05'", [True, True, False, True]),
        (pl.col("bot") | (pl.col("status") == 500), [True, False, True, False]),
        (pl.col("status").map_elements(hex, pl.String), ["0x1f4", "0x194", "0xc8", "0xc8"]),
        (pl.lit(1), [1] * 4),
    ],
    ids=str,
)
def test_what_is_our_own(sql, expected):
    assert values(sql) == expected


def test_times_are_in_the_zone():
    zone = {"timezone": "America/New_York"}
    assert values("hour", **zone) == [5, 6, 19, 5]
    assert values("day", **zone) == [dt.date(2024, 3, 5)] * 4
    assert values("time >= '2024-03-05 06:00'", **zone) == [False, True, True, False]
    assert values("time >= '2024-03-05T11:00Z'", **zone) == [False, True, True, False]


def test_keys_of_extra():
    extra = ['{"a":{"b":7},"it\'s":"x"}', '{"a.b":"12"}', '{"a":null}', None]
    batch = BATCH.with_columns(extra=pl.Series(extra))
    assert values("extra.a.b > 8", batch) == [False, True, None, None]
    assert values("extra->'a'->>'b'", batch) == ["7", "12", None, None]
    assert values("extra['it''s']", batch) == ["x", None, None, None]


@pytest.mark.parametrize(
    ("path", "route"),
    [
        ("/user/12/34/56/edit", "/user/:id/:id/:id/edit"),
        ("/o/123e4567-e89b-12d3-a456-426614174000/", "/o/:id/"),
        ("/blob/9fceb02d0ae598e95dc970b74767f19372d61af8", "/blob/:id"),
        ("/static/app.3f9a2b1c.js", "/static/app.:id.js"),
        ("/img/42.jpg", "/img/:id.jpg"),
        *((same, same) for same in ("/v2/feed", "/jquery-1.4.2.js", "/docs/3.11/", "/facade")),
    ],
)
def test_route_folds_ids(path, route):
    assert values("route", BATCH.head(1).with_columns(path=pl.lit(path))) == [route]


def test_given_routes_replace_the_folding():
    batch = BATCH.head(2).with_columns(path=pl.Series(["/p/tent", "/q/12"]))
    assert values("route", batch, routes="/p/:name") == ["/p/:name", "/q/12"]


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("statsu = 500", "nearest is 'status'"),
        ("browsr = 'x'", "nearest is 'browser'"),
        ('path = "/cart"', "single quotes"),
        ("path = /cart", "single quotes"),
        ("status = 500 foo", "near 'foo'"),
        ("path = 'x", "not closed"),
        ("status = 'five'", "status is a number, but 'five' is text"),
        ("path > 5", "path is text"),
        ("status LIKE '5%'", "status is a number"),
        ("status", "true or false is needed"),
        ("user = NULL", "IS NULL"),
        ("time > 'soon'", "is no time"),
        ("device = 'phon'", "nearest is 'Phone'"),
        ("path ~ '('", "unclosed group"),
        ("lowr(path) = 'a'", "nearest is 'lower'"),
        ("count(*) > 1", "one record at a time"),
        ("bytes > avg(bytes)", "one record at a time"),
        ("row_number() OVER () = 1", "one record at a time"),
        ("status IN (SELECT 1 FROM read_csv('x.csv'))", "a query"),
        ("status = 1; DROP TABLE hits", "a query"),
        ("read_text('x.txt') = 'a'", "unknown function"),
        ("", "empty"),
        ("(" * 500 + "bot" + ")" * 500, "too deeply|no valid SQL"),
        (pl.col("bytes") > pl.col("bytes").mean(), "other rows"),
        (pl.col("path").is_first_distinct(), "other rows"),
        (pl.col("statsu") == 1, "nearest is 'status'"),
        (pl.col("path").map_elements(lambda path: object(), pl.Object), "Python objects"),
    ],
    ids=lambda given: str(given)[:30],
)
def test_refusals(condition, message):
    with pytest.raises(UsageError, match=message):
        ColumnPlan(HITS, where=[condition])


def test_only_what_is_named_is_needed_and_only_what_is_asked_for_is_kept():
    plan = ColumnPlan(
        HITS, columns={"kb": "bytes / 1000"}, where=["kb > 1", "NOT bot"], names=["route"]
    )
    assert plan.needs == {"bytes", "user_agent", "path"}
    assert plan.added == {"kb": pl.Float64, "route": pl.String}
    assert plan.apply(BATCH).columns == [*HITS.schema, "kb", "route"]
    assert plan.apply(BATCH)["route"].to_list() == ["/a_b/Cart"]


def test_a_logged_field_beats_a_derived_column():
    table = HITS.with_columns({"device": pl.String})
    assert values("device = 'tv'", BATCH.with_columns(device=pl.lit("tv")), table) == [True] * 4


def test_a_column_of_the_other_table_is_null_but_an_unread_one_is_refused():
    events = parse(["2024-03-05 10:00:00,000 ERROR a.B - broke"]).records["events"]
    either = ColumnPlan(EVENTS, where=["status_class = '5xx' OR level = 'error'"], beside=HITS)
    assert either.apply(events).height == 1
    assert ColumnPlan(EVENTS, where=["level >= 'warn'"]).apply(events).height == 1
    assert ColumnPlan(EVENTS, where=["status >= 500"], beside=HITS).apply(events).height == 0
    with pytest.raises(UsageError, match="do not have"):
        ColumnPlan(HITS.select(["time"]), where=["status >= 500"], beside=EVENTS)
