"""The report of the sample logs, against the single commands, in its tables and in a browser."""

from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.browser import PATIENCE_MS, chromium, opened
from tests.reports import charted, count, counts, narrow, rows, tile, values
from tests.support import SAMPLE, run_command

ZONE = "America/Los_Angeles"
INPUT = ["--input", SAMPLE / "access.log", SAMPLE / "app.log", "--timezone", ZONE]
GEO = ["--geo_db", SAMPLE / "geo.csv", "--asn_db", SAMPLE / "geo.csv"]
ROUTES = ["--routes", "/product/:id"]
STEPS = ["--step", "/cart", "POST /checkout", "/thank-you"]
PATTERN = ["--pattern", "[a-z]+ed"]
FIRST, LAST = date(2024, 3, 5), date(2024, 3, 7)


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    return lambda name, *args: run_command(tmp_path_factory.mktemp(name), name, *INPUT, *args)


@pytest.fixture(scope="module")
def report(command):
    result = command("report", *GEO, *ROUTES, *STEPS, *PATTERN)
    assert result.status == 0, result.err
    return result


@pytest.fixture(scope="module")
def hits(command):
    """Every hit, with its local `day`, and whether it is a `bot`'s."""
    every = command("parse", *GEO).table("hits")
    bots = command("parse", "--bots", "only").table("hits")["offset"].implode()
    day = pl.col("time").dt.convert_time_zone(ZONE).dt.date()
    return every.with_columns(day=day, bot=pl.col("offset").is_in(bots))


@pytest.fixture(scope="module")
def page(report):
    with chromium() as browser, opened(browser, report.folder / "report.html") as page:
        yield page


@pytest.mark.parametrize(
    "args",
    [
        ["sessions", *ROUTES],
        ["page_edges", *ROUTES],
        ["funnel", *ROUTES, *STEPS],
        ["geo", *GEO],
        ["log_types", *PATTERN],
    ],
    ids=lambda args: args[0],
)
def test_tables_equal_those_of_the_single_command(report, command, args):
    single = command(*args)
    for name in single.summary["tables"]:
        assert name == "rejects" or single.table(name).height
        assert_frame_equal(report.table(name), single.table(name))


def test_histogram_adds_up_to_that_of_the_single_command(report, command):
    summed = report.table("histogram").group_by("start", "status").agg(pl.sum("hits", "bytes"))
    single = command("histogram", "--by", "status").table("histogram")
    assert_frame_equal(summed, single, check_row_order=False)


@pytest.mark.parametrize(
    "tables",
    [["pages", "assets", "not_found", "other_requests"], ["browsers", "crawlers"], ["clients"]],
)
def test_every_hit_is_listed_once(report, hits, tables):
    listed = pl.concat(report.table(name).select("hits", "bytes") for name in tables)
    assert listed.sum().row(0) == (hits.height, hits["bytes"].sum())


def test_daily_totals(report, hits):
    visitors = pl.struct("client", "user_agent").n_unique()
    days = hits.group_by("day").agg(pl.len(), pl.sum("bot", "bytes"), visitors).sort("day")
    assert (
        report.rows("daily_totals", "day", "hits", "bot_hits", "bytes", "visitors") == days.rows()
    )
    assert report.table("daily_totals")["sessions"].sum() == report.table("sessions").height


def test_the_site_itself_is_no_referrer(report, hits, page):
    outside = hits.filter(~pl.col("referrer").str.contains("//shop.example.com/"))
    assert report.table("referrers")["hits"].sum() == outside.height
    assert page.title().startswith("shop.example.com")


@pytest.mark.parametrize(
    ("audience", "first", "last"),
    [
        ("Everyone", date(2024, 3, 3), date(2024, 3, 10)),
        ("Everyone", FIRST, LAST),
        ("Bots", FIRST, LAST),
        ("People", LAST, LAST),
    ],
)
def test_filters_give_the_right_figures(page, hits, audience, first, last):
    narrow(page, audience, first, last)
    kinds = {"Everyone": [True, False], "Bots": [True], "People": [False]}[audience]
    chosen = hits.filter(pl.col("day").is_between(first, last), pl.col("bot").is_in(kinds))
    assert count(page, "Hits") == sum(charted(page, "traffic").values()) == chosen.height
    assert count(page, "Visitors") == chosen.n_unique(["client", "user_agent"])
    assert count(page, "Server errors") == (chosen["status"] >= 500).sum()
    assert f"{chosen['bytes'].sum():,} bytes" in page.locator("#overview").inner_text()
    statuses = {int(name[:3]): hits for name, hits in counts(page, "status").items()}
    assert statuses == dict(chosen["status"].value_counts().rows())
    countries = chosen["country_code"].drop_nulls().value_counts(sort=True)["count"]
    assert list(counts(page, "country").values()) == countries.to_list()


def test_journeys_follow_the_filters_or_say_that_they_cannot(page, report):
    narrow(page, "People", FIRST, LAST)
    day = pl.col("start").dt.convert_time_zone(ZONE).dt.date()
    sessions = report.table("sessions").filter(day.is_between(FIRST, LAST))
    assert count(page, "Sessions") == sessions.height
    assert tile(page, "Bounce rate") == f"{(sessions['hits'] == 1).mean():.1%}"
    assert counts(page, "entry")["/"] == (sessions["entry_page"] == "/").sum()
    assert list(counts(page, "funnel").values()) == report.table("funnel")["sessions"].to_list()
    assert "cannot be narrowed" in page.locator("#funnel").inner_text()


def test_the_heat_map_is_of_local_hours(page, hits):
    narrow(page, "Everyone", "", "")
    local = pl.col("time").dt.convert_time_zone(ZONE).dt
    shown = {row["Day"]: row for row in values(page, "week")}
    # Each of these days is in the log once, and whole.
    cells = hits.filter(local.weekday() < 7).group_by(day=local.strftime("%a"), hour=local.hour())
    assert all(shown[day][f"{hour:02}:00"] == str(size) for day, hour, size in cells.len().rows())


def test_levels_equal_their_table(page, report):
    narrow(page, "Everyone", "", "")
    assert charted(page, "levels") == dict(report.rows("level_counts", "level", "count"))


def test_tables_are_searched_and_sorted_by_keyboard(page, report):
    narrow(page, "Everyone", "", "")
    page.get_by_label("Search Top pages").focus()
    page.keyboard.type("/CATEGORY/T")
    found = report.table("pages").filter(pl.col("path").str.starts_with("/category/t"))
    assert list(counts(page, "page").items()) == found.select("path", "hits").rows()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert [row[0] for row in rows(page, "page")] == sorted(found["path"])


def test_reload_back_and_a_link_keep_the_view(page, hits):
    days = date(2024, 3, 5), date(2024, 3, 6)
    wanted = hits.filter(pl.col("day").is_between(*days), ~pl.col("bot")).height

    def shown():
        controls = (page.get_by_label(name).input_value() for name in ("First day", "Last day"))
        return page.get_by_role("radio", name="People").is_checked(), *controls, count(page, "Hits")

    narrow(page, "People", *days)
    page.get_by_role("link", name="Journeys").click()
    link, expected = page.url, (True, *map(str, days), wanted)
    page.goto("about:blank")
    page.go_back()
    assert shown() == expected
    page.reload()
    assert shown() == expected
    page.get_by_role("button", name="All days").click()
    assert count(page, "Hits") == (~hits["bot"]).sum()
    page.go_back()
    assert shown() == expected
    page.goto("about:blank")
    page.goto(link)
    assert shown() == expected


def test_reversed_dates_are_not_swapped(page):
    narrow(page, "Everyone", LAST, FIRST)
    assert "The first day is after the last" in page.get_by_role("alert").inner_text()
    assert (count(page, "Hits"), page.get_by_label("First day").input_value()) == (0, str(LAST))


def test_it_fits_a_phone_in_the_dark(page):
    ink = "getComputedStyle(document.body).color"
    light = page.evaluate(ink)
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    expect = pytest.importorskip("playwright.sync_api").expect
    expect(page.locator("html")).to_have_js_property("scrollWidth", 360, timeout=PATIENCE_MS)
    assert page.evaluate(ink) != light
    narrow(page, "Bots", FIRST, LAST)
    page.locator("#client").scroll_into_view_if_needed()
    for control in (page.get_by_label("Last day"), page.get_by_role("radio", name="Bots")):
        expect(control).to_be_in_viewport(ratio=1)
    for heading in page.locator("#client th button").all():
        heading.focus()
        expect(heading).to_be_in_viewport()
