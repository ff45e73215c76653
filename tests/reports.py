"""Make a report's page without Beam, and read one in a browser."""

import polars as pl

from beamlogs.analysis.patterns.tables import Templates
from beamlogs.model.totals import Totals
from beamlogs.report import aggregates, derived, errors, shortlist, sites
from beamlogs.report.options import ReportOptions
from beamlogs.report.page import ReportPage
from beamlogs.report.traffic import TrafficRules


def aggregate_hits(hits, **options):
    rules = TrafficRules(ReportOptions(**options))
    return aggregates.merge(rules.aggregates(rules.classify(hits)))


def aggregate_events(events):
    counts = errors.count_errors(events)
    found = errors.error_aggregates(counts, Templates.mined(counts), "UTC")
    minutes = events.group_by("level", start=pl.col("time").dt.truncate("1m")).len("count")
    return aggregates.merge(pl.concat([found, derived.level_aggregates(minutes, "UTC")]))


def page_of(found, buckets=1, **options):
    parts = found.with_columns(bucket=pl.col("name").hash() % buckets)
    parts = parts.partition_by("bucket", include_key=False)
    listed = shortlist.join_shortlists(map(shortlist.shortlist, parts))
    page = ReportPage(ReportOptions(**options), {}, located=True)
    return page.render(listed, sites.guess_sites(listed, ()), Totals())[1]


def tile(page, label):
    return page.locator(f'main .tile[data-label="{label}"] b').inner_text()


def count(page, label):
    return int(tile(page, label).replace(",", ""))


def rows(page, card):
    """The cells of a card's table, without the remarks below its names."""
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.firstChild.textContent))"
    return page.locator(f"#{card} tbody tr").evaluate_all(cells)


def counts(page, card):
    return {name: int(number.replace(",", "")) for name, number, *_ in rows(page, card)}


def values(page, card):
    """A chart's values, as its table has them: each row by the titles of the columns."""
    table = page.locator(f"#{card} details")
    if table.get_attribute("open") is None:
        table.locator("summary").press("Enter")
    table.locator("tbody tr").first.wait_for()
    while (more := table.locator(".more").first).is_visible():
        more.press("Enter")
    titles = table.locator("th").all_text_contents()
    return [dict(zip(titles, row, strict=True)) for row in rows(page, f"{card} details")]


def charted(page, card):
    """The sum of each series of a card's chart."""
    found = values(page, card)
    return {n: sum(int(row[n].replace(",", "")) for row in found) for n in list(found[0])[1:]}


def sort_by(page, card, title):
    page.locator(f"#{card} th").get_by_role("button", name=title).click()


def narrow(page, audience, first, last):
    page.get_by_role("radio", name=audience, exact=True).check()
    page.get_by_label("First day").fill(str(first))
    page.get_by_label("Last day").fill(str(last))
