"""Make a report's page without Beam, and read one in a browser."""

import polars as pl

from beamlogs.model.totals import Totals
from beamlogs.report import aggregates, shortlist, sites
from beamlogs.report.options import ReportOptions
from beamlogs.report.page import ReportPage
from beamlogs.report.traffic import TrafficRules


def aggregate_hits(hits, **options):
    rules = TrafficRules(ReportOptions(**options))
    return aggregates.merge(rules.aggregates(rules.classify(hits)))


def page_of(found, buckets=1):
    parts = found.with_columns(bucket=pl.col("name").hash() % buckets)
    parts = parts.partition_by("bucket", include_key=False)
    listed = shortlist.join_shortlists(map(shortlist.shortlist, parts))
    page = ReportPage(ReportOptions(), {}, located=True)
    return page.render(listed, sites.guess_sites(listed, ()), Totals())[1]


def tile(page, label):
    return page.locator(f'.tile[data-label="{label}"] b').inner_text()


def count(page, label):
    return int(tile(page, label).replace(",", ""))


def rows(page, card):
    """The cells of a card's table, without the remarks below its names."""
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.firstChild.textContent))"
    return page.locator(f"#{card} tbody tr").evaluate_all(cells)


def counts(page, card):
    return {name: int(number.replace(",", "")) for name, number, *_ in rows(page, card)}


def charted(page, card):
    """The sum of each trace of a card's chart."""
    sums = "plot => plot.data.map(trace => [trace.name, trace.y.reduce((a, b) => a + b)])"
    return dict(page.locator(f"#{card} .js-plotly-plot").evaluate(sums))


def narrow(page, audience, first, last):
    page.get_by_role("radio", name=audience, exact=True).check()
    page.get_by_label("First day").fill(str(first))
    page.get_by_label("Last day").fill(str(last))
