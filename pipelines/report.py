"""Read the logs once, and write report.html and summary.md with the tables behind them."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from . import log_types, page_edges, threats
from .cli import terminal
from .cli.command import Command, Job, Outcome, Published, from_flags
from .cli.flags import BOTS, NO_REDACT, NOTIFY, REQUESTS, SESSION, STEP, Flag, choice, top_flag
from .cli.main import run_command

if TYPE_CHECKING:
    from beamlogs import Results


def _borrowed(command: Command, *names: str) -> list[Flag]:
    return [flag for flag in command.own_flags if flag.name in names]


_FLAGS = (
    NO_REDACT,
    replace(STEP, required=False),
    choice("requests", REQUESTS, "what counts (default: all; in journeys, pages)", None),
    choice("bots", BOTS, "whether bots count (default: include; in journeys, exclude)", None),
    *(flag for flag in SESSION if flag.name not in ("requests", "bots")),
    *_borrowed(page_edges.COMMAND, "max_session_pages", "min_count"),
    top_flag("how many related pages, and next pages of dropouts", "10"),
    *_borrowed(log_types.COMMAND, "pattern"),
    *_borrowed(threats.COMMAND, "crawler_ranges", "allow", "threat_rules"),
    replace(NOTIFY, help="send summary.md to these, as Apprise spells them"),
)
# The page lists these even at their defaults, and the others only where they were changed.
_ALWAYS_LISTED = ("input", "timezone", "visitor", "gap")
_NEVER_LISTED = ("output", "config", "verbose", "runner")


def _build(job: Job) -> Outcome:
    from beamlogs import ReportOptions, ThreatOptions
    from beamlogs.report.step import ReportStep

    from .cli.digest import digest_of, sender

    send = sender(job.settings)
    settings, lookup = job.settings, job.databases.lookup()
    options = from_flags(settings, ReportOptions)
    report = ReportStep(
        options,
        lookup=lookup,
        settings=_listed(settings),
        threats=from_flags(settings, ThreatOptions),
        likely_sites=job.sites,
        earlier=job.earlier_hits(options.journeys),
    )
    logs = job.read(report.columns, report.event_columns, if_logged=report.OPTIONAL_COLUMNS)
    tables, page, logs = report.on(lookup.with_warnings(logs) if lookup else logs)
    files = [page, digest_of(job, options, page)]
    return Outcome(logs, tables, _show, files=files, farewell=partial(_farewell, send))


def _show(published: Published) -> None:
    published.show_rows("pages")


def _farewell(send: Callable[["Results"], None], published: Published) -> None:
    terminal.show(f"Open {published.results.path('report.html')} in a browser.")
    send(published.results)


def _listed(settings: Namespace) -> dict[str, str]:
    listed = {}
    for flag in (each for each in COMMAND.flags if not each.secret):
        value = _spelled(getattr(settings, flag.name))
        defaults = flag.default if isinstance(flag.default, tuple) else [flag.default]
        default = _spelled([flag.read(each) for each in defaults if each is not None])
        if flag.name in _ALWAYS_LISTED or (value != default and flag.name not in _NEVER_LISTED):
            listed[f"--{flag.name}"] = value or "none"
    return listed


def _spelled(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_spelled, value))
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
        return f"{seconds:g}s" if seconds % 60 else f"{seconds // 60:.0f}m"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)


# The job reads every request, and each section chooses its own.
COMMAND = Command("report", __doc__, _FLAGS, _build, unselected=("requests", "bots"))

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
