"""`top --follow`: a table that is drawn again as its window slides."""

import shutil
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from beamlogs import UsageError
from beamlogs.model.values import is_relative, to_instant

from . import terminal
from .following import LiveAnswer, farewell, following, live_query
from .tables import show_measures

if TYPE_CHECKING:
    from beamlogs import Following
    from beamlogs.analysis.top import TopStep

_WINDOW = "5m"
# The least time between two tables: on a screen, and in a pipe, where each one stays.
_REDRAW_SECONDS, _REPRINT_SECONDS = 0.3, 2.0
# The heading, the columns' names, what was cut, the totals, and the cursor's line.
_OTHER_LINES = 5
_HOME_AND_CLEAR = "\x1b[H\x1b[J"


def follow_top(new_step: Callable[[Any], Any], settings: Namespace, beam_args: list[str]) -> int:
    """`new_step` makes the `Top` from what a query has in common with a job."""
    from beamlogs.api.live_top import LiveTop

    if settings.until or settings.against:
        raise UsageError("with --follow, the window ends now: leave out --until and --against")
    out = LiveAnswer(settings)
    settings = Namespace(**vars(settings) | {"since": settings.since or _WINDOW, "answer": out})
    query = live_query(settings, beam_args)
    if not isinstance(first := query.selection.since, datetime):
        raise UsageError("with --follow, --since takes a duration such as 5m, or a date")

    def since(now: datetime) -> datetime:
        slides = is_relative(settings.since)
        return to_instant(settings.since, settings.timezone, now) if slides else first

    step = new_step(Namespace(settings=settings, **vars(query)))
    top, due = LiveTop(step, query.question.options, since), 0.0
    is_screen = out.is_shown and sys.stdout.isatty()
    with following(settings, query, top.wanted, start=first) as reader:
        top.begin(reader.tables)
        lines = -1
        for block in reader:
            top.add(block)
            has_changed = top.window.has_changed or (is_screen and lines != reader.totals.lines)
            # A window that is half read would show figures that were never true.
            is_whole = not block.is_behind or (due and time.monotonic() > due + _REPRINT_SECONDS)
            if has_changed and is_whole and (began := time.monotonic()) >= due:
                _draw(top, step, reader, out, settings.timezone)
                pause = _REDRAW_SECONDS if is_screen else _REPRINT_SECONDS
                # However large the table, most of the time is left for reading.
                due, lines = began + max(pause, 4 * (time.monotonic() - began)), reader.totals.lines
    if due and top.window.has_changed:
        _draw(top, step, reader, out, settings.timezone)
    return farewell(reader, settings)


def _draw(top: Any, step: "TopStep", reader: "Following", out: LiveAnswer, zone: str) -> None:
    import polars as pl

    (rows, cut), is_screen = top.rows(), sys.stdout.isatty()
    if not out.is_shown:
        out.give(rows.select(pl.lit(top.now.replace(microsecond=0)).alias("as_of"), pl.all()))
        return
    if is_screen:
        room = max(shutil.get_terminal_size().lines - _OTHER_LINES, 1)
        rows, cut = rows[:room], cut + max(rows.height - room, 0)
        sys.stdout.write(_HOME_AND_CLEAR)
    since, now = (each.astimezone(ZoneInfo(zone)) for each in (top.since, top.now))
    terminal.show(f"{since:%Y-%m-%d %H:%M:%S} to {now:%H:%M:%S %Z}")
    if rows.height:
        show_measures(rows, step.measures, step.sort)
    else:
        terminal.show("No record counts in this window.")
    if cut:
        terminal.show(f"... and {cut:,} more")
    totals = reader.totals
    older = f", {count:,} before the window" if (count := totals.filtered["since"]) else ""
    terminal.show(f"Read {totals.lines:,} lines: {totals.rejected:,} rejected{older}.")
    if not is_screen:
        terminal.show()
    sys.stdout.flush()
