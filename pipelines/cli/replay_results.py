"""A replay's plan and results in the terminal."""

from argparse import Namespace
from datetime import timedelta
from typing import Any

from beamlogs import Totals
from beamlogs.replay.scheduling import ReplayPlan

from .command import Published
from .terminal import show, show_lines, show_rows, warn

_ROUTES_SHOWN = 10
_LATENCIES = ("p50_ms", "p95_ms", "p99_ms", "max_ms")
_ROUTE_COLUMNS = ("route", "requests", "rate", *_LATENCIES, "errors", "status_5xx", "mismatches")
# A busy machine alone can make a request a little late.
_NOTABLE_LAG_MS = 250


def describe(plan: ReplayPlan, target: str) -> str:
    seconds = plan.seconds
    length = f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(seconds)))
    return f"{sum(plan.methods.values()):,} requests to {target} over {length}"


def show_plan(plan: ReplayPlan, totals: Totals, target: str, settings: Namespace) -> None:
    show(f"Would send {describe(plan, target)}.")
    for method, count in sorted(plan.methods.items()):
        show(f"  {count:,} {method}")
    if plan.seconds:
        rate = settings.rate or sum(plan.methods.values()) / plan.seconds
        show(f"  {_figure(rate)} a second on average, at most {settings.concurrency:,} at once")
    summary = totals.summary({})
    show_lines(summary)
    show("Nothing was sent.")
    warn(*summary["warnings"])


def show_results(published: Published) -> None:
    run = published.summary
    summary = published.head("replay_summary", published.count("replay_summary"))
    if summary.is_empty():
        show("No request was sent.")
        return
    totals = summary.row(0, named=True)
    unsent = run["filtered"].get("interrupted", 0)
    if unsent or totals["errors_interrupted"]:
        show(f"Stopped early, with {unsent:,} of the planned requests not sent.")
    _show_totals(totals)
    show()
    routes = summary.slice(1).sort("status_5xx", "errors", descending=True, maintain_order=True)
    show_rows(_ROUTE_COLUMNS, routes.select(_ROUTE_COLUMNS).head(_ROUTES_SHOWN).rows())
    show()
    if totals["mismatches"]:
        published.show_rows("replay_mismatches")
    show(f"The verdict, the worst routes and the charts: {published.results.path('replay.html')}")


def _show_totals(totals: dict[str, Any]) -> None:
    rate = f", {_figure(totals['rate'])} a second" if totals["rate"] else ""
    show(f"Sent {totals['requests']:,} requests{rate}")
    if totals["max_ms"] is not None:
        times = (f"{name[:-3]} {_figure(totals[name])}" for name in _LATENCIES)
        show(f"Latency in ms, from when each was due: {', '.join(times)}")
    if totals["lag_max_ms"] > _NOTABLE_LAG_MS:
        show(
            f"  Sending fell up to {totals['lag_max_ms']:,.0f} ms behind: all --concurrency slots "
            "were taken, or the sender had too little CPU."
        )
    kinds = [
        f"{count:,} {name.removeprefix('errors_')}"
        for name, count in totals.items()
        if name.startswith("errors_") and count
    ]
    if replies := totals["status_5xx"]:
        logged = totals["status_5xx_as_logged"]
        kinds.insert(
            0, f"{replies:,} with status 5xx" + f" ({logged:,} as in the log)" * (logged > 0)
        )
    show(f"Errors: {', '.join(kinds) or 'none'}")
    expected = totals["expected_mismatches"]
    cause = f" ({expected:,} expected: logged as 304 or 206, now 200)" if expected else ""
    show(f"Statuses that differ from the log's: {totals['mismatches']:,}{cause}")


def _figure(value: float) -> str:
    return f"{value:,.1f}" if value >= 1 else f"{value:.2g}"
