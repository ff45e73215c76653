"""Answer any question in DuckDB's SQL, over the tables hits, events, sessions and rejects."""

from argparse import Namespace
from dataclasses import replace
from itertools import chain

from beamlogs import UsageError

from .cli.answers import answer_of, tell_totals
from .cli.asking import querying
from .cli.command import Command, from_flags
from .cli.flags import OUTPUT, QUERYING, SESSION, Flag
from .cli.main import run_command
from .cli.tables import show_table, tell_of_more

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
        first = next(rest)
    try:
        if answer.is_shown:
            show_table(shown := first.head(_ROWS_SHOWN))
            rows = sum(batch.height for batch in chain([first], rest))
            tell_of_more(rows - shown.height, "--output - prints")
        else:
            answer.give(chain([first], rest), query.input)
    finally:
        rest.close()
    return tell_totals(query.totals.summary({}), query.totals.examples)


COMMAND = Command("sql", __doc__, _FLAGS, launch=_launch, prints=True)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
