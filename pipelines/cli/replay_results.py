"""A replay's plan and results in the terminal."""

from datetime import timedelta
from typing import Any

import polars as pl

from beamlogs.model.totals import Totals
from beamlogs.replay.options import ReplayOptions
from beamlogs.replay.page import PAGE
from beamlogs.replay.schedule import Outline
from beamlogs.replay.summary import ERRORS, MISMATCHES, PERCENTILES, SUMMARY

from .job import Job
from .terminal import say, show, show_lines, show_rows

_ROUTES_SHOWN = 10
_ROUTE_COLUMNS = ("route", "requests", "rate", *PERCENTILES, "max_ms", "errors", "mismatches")
# A busy machine alone can make a request a little late.
_NOTABLE_LAG_MS = 250


def describe(outline: Outline, options: ReplayOptions) -> str:
    seconds = outline.last_due
    length = f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(seconds)))
    return f"{outline.requests:,} requests to {options.target} over {length}"


def show_plan(outline: Outline, totals: Totals, options: ReplayOptions) -> None:
    show(f"Would send {describe(outline, options)}.")
    for method, count in sorted(outline.methods.items()):
        show(f"  {count:,} {method}")
    if outline.last_due:
        rate = options.rate or outline.requests / outline.last_due
        show(f"  {_figure(rate)} a second on average, at most {options.concurrency:,} at once")
    summary = totals.summary({})
    show_lines(summary)
    show("Nothing was sent.")
    for warning in summary["warnings"]:
        say(f"warning: {warning}")


def show_results(job: Job) -> None:
    summary = job.first_rows(SUMMARY.name, 1 + _ROUTES_SHOWN)
    if summary.is_empty():
        show("No request was sent.")
        return
    # Read back from text, the columns have lost their types.
    summary = summary.cast(pl.Schema(SUMMARY.schema))
    totals = summary.row(0, named=True)
    _show_totals(totals)
    show()
    show_rows(_ROUTE_COLUMNS, summary.select(_ROUTE_COLUMNS).slice(1).rows())
    show()
    if totals["mismatches"]:
        job.show_rows(MISMATCHES.name)
    show(f"Latency and rate over time: {job.folder.path(PAGE)}")


def _show_totals(totals: dict[str, Any]) -> None:
    rate = f", {_figure(totals['rate'])} a second" if totals["rate"] else ""
    show(f"Sent {totals['requests']:,} requests{rate}")
    if totals["max_ms"] is not None:
        times = (f"{name[:-3]} {_figure(totals[name])}" for name in (*PERCENTILES, "max_ms"))
        show(f"Latency in ms, from when each was due: {', '.join(times)}")
    if totals["lag_max_ms"] > _NOTABLE_LAG_MS:
        show(
            f"  Sending fell up to {totals['lag_max_ms']:,.0f} ms behind: all --concurrency slots "
            "were taken, or the sender had too little CPU."
        )
    kinds = [f"{count:,} {kind}" for kind in ERRORS if (count := totals[f"errors_{kind}"])]
    show(f"Errors: {', '.join(kinds) or 'none'}")
    expected = totals["expected_mismatches"]
    cause = f" ({expected:,} expected: logged as 304 or 206, now 200)" if expected else ""
    show(f"Statuses that differ from the log's: {totals['mismatches']:,}{cause}")


def _figure(value: float) -> str:
    return f"{value:,.1f}" if value >= 1 else f"{value:.2g}"
