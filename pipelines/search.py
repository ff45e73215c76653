"""Print the logged lines that pass the filters, in the order of time."""

import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

from beamlogs import UsageError

from .cli import terminal
from .cli.answers import answer_of, tell_totals
from .cli.asking import querying
from .cli.command import Command, from_flags
from .cli.flags import OUTPUT, OUTPUT_FORMATS, QUERYING, Flag, choice, to_column, to_count, to_top
from .cli.following import FOLLOW, LiveAnswer, farewell, following, live_query, start_of
from .cli.main import run_command
from .cli.tables import tell_of_more

if TYPE_CHECKING:
    import polars as pl

    from beamlogs import Following

_FLAGS = (
    Flag("text", "TEXT", "keep the records that have this text in their line or stack trace"),
    Flag("limit", "N", "print the first N matches only", to_top),
    Flag("last", "N", "print the newest N matches only", to_top),
    Flag("context", "N", "also print the N records before and after each match", to_count, "0"),
    Flag("related", "COLUMN", "also print the records that share a match's value", to_column),
    *QUERYING,
    *FOLLOW,
    Flag("output", "-", "standard output, which is the default", in_config=False),
    replace(
        choice("output_format", OUTPUT_FORMATS, "a table of time, source, offset and line", None),
        in_config=False,
    ),
    replace(OUTPUT[-1], in_config=False),
)
# An escape within a JSON string. A line end just before the closing quote stays as it is.
_ESCAPE = re.compile(r'\\r\\n(?!")|\\n(?!")|\\.')
_UNFOLDED = {"\\r\\n": "\n    ", "\\n": "\n    ", "\\t": "    "}


def _unfolded(line: str) -> str:
    """A JSON line with its stack trace on lines of their own, indented so that none is a record."""
    if "\\n" not in line or not re.search(r'\{\s*"', line):
        return line
    return _ESCAPE.sub(lambda escape: _UNFOLDED.get(escape[0], escape[0]), line)


def _show(found: "pl.DataFrame") -> None:
    lines, is_read = found["line"] + "\n", sys.stdout.isatty()
    terminal.show_text("".join(map(_unfolded, lines)) if is_read else lines.str.join("")[0])


def _launch(settings: Namespace, beam_args: list[str]) -> int:
    if (answer := answer_of(settings)) is None:
        raise UsageError("search writes no folder: redirect its lines, or use --output_file")
    with querying(settings, beam_args) as query:
        found = from_flags(settings, query.search)
        # The first batch comes when all is read, and the progress bar has to go before it.
        first = next(found)
    if answer.is_shown:
        for batch in chain([first], found):
            _show(batch)
    else:
        answer.give(chain([first], found), query.input)
    flag = "last" if settings.last else "limit"
    is_part = query.totals.filtered[flag] or (settings.last and query.totals.unread)
    tell_of_more(query.rows_cut, f"--{flag} leaves out{' of what was read' * bool(is_part)}")
    return tell_totals(query.totals.summary({}), query.totals.examples)


def _follow(settings: Namespace, beam_args: list[str]) -> int:
    """Lines are printed in the order in which they come."""
    if settings.context or settings.related:
        raise UsageError("--context and --related read the logs twice, which --follow cannot")
    out, query, left = LiveAnswer(settings), live_query(settings, beam_args), settings.limit
    start = start_of(query, "start" if settings.last else "end")
    with following(settings, query, {"hits": (), "events": ()}, start=start) as reader:
        for found in filter(len, _matches(reader, settings.text, settings.last)):
            (_show if out.is_shown else out.give)(found[:left])
            sys.stdout.flush()
            if left and (left := left - found.height) <= 0:
                break
    return farewell(reader, settings)


def _matches(reader: "Following", text: str | None, last: int | None) -> "Iterator[pl.DataFrame]":
    """Of those that are there at the start, only the `last`."""
    newest = None
    for block in reader:
        found = block.lines(text=text)
        if left_out := sum(map(len, block.records.values())) - found.height:
            reader.totals.filtered["text"] += left_out
        if last:
            found = found if newest is None else newest.vstack(found)
            newest = found = found.sort("time", "source", "offset").tail(last)
        if not (last and block.is_behind):
            last = None
            yield found


COMMAND = Command("search", __doc__, _FLAGS, launch=_launch, follow=_follow, prints=True)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
