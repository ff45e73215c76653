"""Account for the lines that are no records: blank, a comment, part of an event, or a reject."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from ..formats import times
from ..model.tables import REJECTS
from ..model.totals import EXAMPLES_KEPT, Totals
from . import wrappers
from .lines import Lines, Numbers
from .segments import MAX_CONTINUATION, MAX_LINE

TOO_LONG = "line is longer than 1 MiB"
BAD_TIME = "time stamp is no real time"
CUT = "line is cut short by damage to the file"
_STAMPED_CONTINUATION = (
    "some lines have a time stamp but fit no layout, so each is counted as a part of the "
    "event above it: if they are records of their own, describe them with --log_format"
)
# A stamp where a record would have it: first, after a key or a level, or before a request.
_STAMP = (
    r"^\s*(?:(?:[\[0-9]|[A-Z][a-z]{2}\s).{0,20})?[0-9]{2}:[0-9]{2}:[0-9]{2}"
    rf"|^.{{0,16}}{times.DATE}[T ][0-9]{{2}}:[0-9]{{2}}|{times.BEFORE_REQUEST}"
)

# What `rejects` keeps of a line that is too long, and a message of any line.
_KEPT_CHARACTERS, _EXAMPLE_CHARACTERS = 1000, 200

# What has become of each line of a block.
UNMATCHED, HIT, MISDATED, EVENT, JSON_EVENT, WRAPPED_EVENT = range(6)


@dataclass(frozen=True)
class Unmatched:
    rejects: pl.DataFrame
    # For each event that has more lines: its `row`, and their `text`.
    continuations: pl.DataFrame | None
    totals: Totals


def is_unreadable(lines: Lines, rows: Numbers, text: pl.Series) -> Numbers:
    return (text.str.len_bytes() > MAX_LINE).to_numpy() | lines.cut.take(rows)


def settle(lines: Lines, states: Numbers, no_match: str) -> Unmatched:
    rows = np.flatnonzero((states == UNMATCHED) | (states == MISDATED))
    if not len(rows):
        return Unmatched(REJECTS.empty(), None, Totals())
    text = lines.text(rows)
    above = _events_above(lines, rows, states)
    if (above >= 0).any():
        text, above = _as_continuations(text, above, states)
    reason = (
        pl.when(pl.col("line").str.len_bytes() > MAX_LINE)
        .then(pl.lit(TOO_LONG))
        .when("cut")
        .then(pl.lit(CUT))
        .when("misdated")
        .then(pl.lit(BAD_TIME))
    )
    # Ctrl-Z is the end-of-file mark that some Windows tools append.
    blank = pl.col("line").str.contains(r"^[\s\x00\x1a]*$")
    sound = pl.col("reason").is_null()
    left = (
        pl.DataFrame(
            {
                "source": lines.sources(rows),
                "offset": lines.offsets(rows),
                "line": text,
                "cut": lines.cut.take(rows),
                "misdated": states.take(rows) == MISDATED,
                "row": above,
            }
        )
        .with_columns(reason=reason)
        .with_columns(continued=sound & ~blank & (pl.col("row") >= 0))
        .with_columns(
            skipped=sound & ~pl.col("continued") & (blank | pl.col("line").str.starts_with("#"))
        )
    )
    rejects = left.filter(~pl.col("continued") & ~pl.col("skipped")).with_columns(
        pl.col("reason").fill_null(no_match),
        line=pl.when(pl.col("reason") == TOO_LONG)
        .then(pl.col("line").str.head(_KEPT_CHARACTERS))
        .otherwise("line"),
    )
    totals = count_rejects(REJECTS.conform(rejects))
    totals.continued, totals.skipped = int(left["continued"].sum()), int(left["skipped"].sum())
    continued = left.filter("continued")
    if continued["line"].str.contains(_STAMP).any():
        totals.warnings.add(_STAMPED_CONTINUATION)
    continuations = continued.group_by("row").agg(text=pl.col("line").str.join("\n"))
    return Unmatched(REJECTS.conform(rejects), continuations if totals.continued else None, totals)


def count_rejects(rejects: pl.DataFrame) -> Totals:
    examples = rejects.bottom_k(EXAMPLES_KEPT, by=["source", "offset"])
    return Totals(
        reject_reasons=Counter(dict(rejects["reason"].value_counts().iter_rows())),
        rejects_by_source=Counter(dict(rejects["source"].value_counts().iter_rows())),
        examples=sorted(examples.with_columns(pl.col("line").str.head(_EXAMPLE_CHARACTERS)).rows()),
    )


def _as_continuations(
    text: pl.Series, above: Numbers, states: Numbers
) -> tuple[pl.Series, Numbers]:
    """A stack trace is wrapped as its event is. An object below an object is no stack trace."""
    kinds = np.where(above >= 0, states.take(above), UNMATCHED)
    if len(wrapped := np.flatnonzero(kinds == WRAPPED_EVENT)):
        inner = text.gather(wrapped)
        for _ in range(wrappers.MOST_LAYERS):
            inner = wrappers.unwrap(inner)[1]
        text = text.clone().scatter(wrapped, inner)
    stray = (kinds == JSON_EVENT) & text.str.starts_with("{").to_numpy()
    return text, np.where(stray, -1, above)


def _events_above(lines: Lines, rows: Numbers, states: Numbers) -> Numbers:
    """For each row, the row of the event that it may continue, or -1."""
    if not (states >= EVENT).any():
        return np.full(len(rows), -1)
    matched = np.flatnonzero(states != UNMATCHED)
    above = matched.take(np.searchsorted(matched, rows) - 1)
    belongs = (
        (above < rows)
        & (states.take(above) >= EVENT)
        & (lines.offsets(rows) - lines.offsets(above) <= MAX_CONTINUATION)
        & (lines.run_numbers.take(rows) == lines.run_numbers.take(above))
    )
    return np.where(belongs, above, -1)
