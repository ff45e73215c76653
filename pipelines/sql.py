"""Answer any question in DuckDB's SQL, over the tables hits, events, sessions and rejects."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

from beamlogs import UsageError

from .cli.answers import answer_of, tell_totals
from .cli.asking import querying
from .cli.command import Command, from_flags
from .cli.flags import OUTPUT, QUERYING, SESSION, Flag
from .cli.main import run_command
from .cli.tables import show_table, tell_of_more

if TYPE_CHECKING:
    import polars as pl

_ROWS_SHOWN = 1000
# Unless they are given: their defaults for the records, and for sessions.
_COUNTED = {"requests": ("all", "pages"), "bots": ("include", "exclude")}
_FLAGS = (
    Flag("query", "SQL", "one SELECT, which may also read your files", required=True),
    Flag("max_memory", "SIZE", "what DuckDB may use before it spills to disk", default="500MB"),
    *(replace(flag, default=None) if flag.name in _COUNTED else flag for flag in QUERYING),
    *(flag for flag in SESSION if flag.name in ("visitor", "gap") and flag not in QUERYING),
    Flag("output", "-", "print the rows in --output_format", in_config=False),
    *(replace(flag, in_config=False) for flag in OUTPUT[1:]),
)


def _show(batches: "Iterator[pl.DataFrame]") -> None:
    """DuckDB may give even a few rows in several batches."""
    shown = next(batches)
    rows = shown.height
    for batch in batches:
        rows += batch.height
        if shown.height < _ROWS_SHOWN:
            shown = shown.vstack(batch)
    show_table(shown.head(_ROWS_SHOWN))
    tell_of_more(rows - _ROWS_SHOWN, "--output - prints")


def _launch(settings: Namespace, beam_args: list[str]) -> int:
    if (answer := answer_of(settings)) is None:
        raise UsageError("sql writes no folder: use --output_file FILE, or --output -")
    records, sessions = (
        {name: getattr(settings, name) or usual[at] for name, usual in _COUNTED.items()}
        for at in (0, 1)
    )
    with querying(Namespace(**vars(settings) | records), beam_args) as query:
        rest = from_flags(settings, query.sql, settings.query, **sessions)
        # The first batch comes when all is read, and the progress bar has to go before it.
        batches = chain([next(rest)], rest)
    try:
        if answer.is_shown:
            _show(batches)
        else:
            answer.give(batches, query.input)
    finally:
        rest.close()
    return tell_totals(query.totals.summary({}), query.totals.examples)


COMMAND = Command("sql", __doc__, _FLAGS, launch=_launch, prints=True)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
