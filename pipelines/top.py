"""Rank the values of any columns by hits, visitors, errors, latency or any measure."""

from dataclasses import astuple
from functools import partial
from typing import TYPE_CHECKING

from beamlogs.model.values import spell_span, to_period

from .cli import terminal
from .cli.asking import table_to_measure
from .cli.command import Command, Job, Outcome, Published, from_flags
from .cli.flags import HAVING, VISITOR, Flag, by_flag, measure_flag, request_flags, top_flag
from .cli.following import FOLLOW
from .cli.live_top import follow_top
from .cli.main import run_command
from .cli.tables import show_measures, tell_of_more

if TYPE_CHECKING:
    from beamlogs.analysis.top import TopStep

_ROWS_SHOWN = 20
_FLAGS = (
    by_flag("the columns to rank, or none for the totals (default: path, or for events level)"),
    measure_flag("what to measure (default: hits bytes, or for events count)"),
    Flag("sort", "NAME", "a measure, or a --by column (default: the first measure)"),
    HAVING,
    Flag(
        "against",
        "previous|DURATION",
        "compare with the period before --since, or with the one so much earlier",
        lambda text: "previous" if text.lower() == "previous" else to_period(text),
        in_config=False,
    ),
    top_flag(f"how many rows to keep (default: all; in a table to read, {_ROWS_SHOWN})", None),
    VISITOR,
    *request_flags(),
    *FOLLOW,
)


def _new_step(job: Job) -> "TopStep":
    from beamlogs.analysis.top import TopStep

    settings = job.settings
    by = [name for name in settings.by if name != "none"]
    table = table_to_measure(job, by)
    is_shown = settings.answer and settings.answer.is_shown
    return from_flags(
        settings,
        TopStep,
        by=by if settings.by else ["level" if table == "events" else "path"],
        measures=settings.measure,
        top=settings.top or (_ROWS_SHOWN if is_shown else None),
        table=table,
        count_cut=True,
        options=job.question.options,
        selection=job.selection,
    )


def _build(job: Job) -> Outcome:
    top = _new_step(job)
    table = top.measures.table
    if top.periods:
        job = job.over(top.periods.widen(job.selection))
    logs = job.read(events=top.columns) if table == "events" else job.read_routed(top.columns)
    rows, cut = top.on(logs)
    return Outcome(
        top.account(logs, job.selection).with_totals(cut), {"top": rows}, partial(_show, top)
    )


def _show(top: "TopStep", published: Published) -> None:
    settings = published.settings
    table = published.table("top", settings.top or _ROWS_SHOWN)
    if table.height:
        show_measures(table, top.measures, top.sort)
    rows = published.count("top") + published.summary["counts"].get("rows_cut", 0)
    tell_of_more(rows - table.height, "--top all shows")
    if top.periods:
        now, before = (spell_span(a, b, settings.timezone) for a, b in astuple(top.periods))
        terminal.say(f"This is {now}, against {before}.")


COMMAND = Command(
    "top", __doc__, _FLAGS, _build, follow=partial(follow_top, _new_step), prints=True
)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
