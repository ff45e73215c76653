"""Account for the lines that are no records: blank, a comment, part of an event, or a reject."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from ..formats import times
from ..model.tables import REJECTS
from ..model.totals import EXAMPLES_KEPT, Totals
from . import partial_lines, wrappers
from .lines import Lines, Numbers
from .segments import MAX_CONTINUATION, MAX_LINE

TOO_LONG = "line is longer than 1 MiB"
BAD_TIME = "time stamp is no real time"
CUT = "line is cut short by damage to the file"
STAMPED = "line has a time stamp of its own, but is in no known format"
BELOW_STAMPED = "line follows one that is in no known format"
_LONG_TRACE = (
    "some events go on for more than 1 MiB, as a long stack trace does. Their messages are cut "
    "there, and the other lines are counted as continued."
)
# A stamp where a record would have it: near the start, as a key's value, or before a request.
_STAMP = (
    r"^ ?(?:\S.{0,39})?(?:[0-9]{2}:[0-9]{2}:[0-9]{2}|" + times.DATE + r"[T ][0-9]{2}:[0-9]{2})"
    r"|^\[?1[0-9]{9}(?:[0-9]{3}|\.[0-9]+)?\]?[ \t|,;]|^[0-9]{6,8}[ T-][0-9]{6}[^0-9]"
    r"|^\S.{0,19}[0-9] [0-9]:[0-9]{2}:[0-9]{2}"
    r"|^\[?[0-9]{1,2}[./][0-9]{1,2}[./][0-9]{2,4},? [0-9]{1,2}:[0-9]{2}"
    rf'|^\S.*(?:(?:time|ts|timestamp)(?:=|": ?)"?{times.DATE}[T ][0-9]|\[{times.CLF}\])'
)
# A MAC address, a header of a logged response, and a value in SQL or in a database's error.
NO_STAMP = (
    r"(?:[0-9A-Fa-f]{2}:){5}|^(?:< )?(?i:date|expires|last-modified|set-cookie): "
    rf"|^[^:]+(?:[=<>(,]|(?i:between|timestamp)) ?'{times.DATE}"
    r"|^(?:DETAIL|HINT|CONTEXT|LINE [0-9]+|\[SQL|\[parameters): "
)
# Also the banners of journalctl, glog, Django and MySQL, a container's empty line, the header of a
# CSV export and the end of its last cell, and Ctrl-Z, with which some Windows tools end a file.
BLANK = (
    r"^[\s\x00\x1a]*$|^-- (?:Boot|Reboot|Logs begin|Journal begins|No entries).* --$"
    r"|^(?:Log file created at|Running on machine|Running duration \(h:mm:ss\)|Log line format): "
    r"|^Binary: Built with |^[A-Z][a-z]+ [0-9]{2}, [0-9]{4} - [0-9:]{8}$"
    r"|^.+, Version: .* started with:$|^(?i:tcp port): [0-9]+, ? |^Tcp port: |^Time\s+Id Command"
    r'|^[0-9T:.-]{29}Z(?: std(?:out|err) F)? ?$|^\{"log":"(?:\\r)?\\n",'
    rf'|{wrappers.CSV_HEADER}|^"(?:,[^"]*)?$'
)
# The lines of the stack traces of Java, Python, Node, Go and PHP. rsyslog writes a tab as #011.
STACK_TRACE = (
    r"^(?:$|\t|  |#011|Caused by: |Traceback \(|During handling of |The above exception "
    r"|goroutine [0-9]|Stack trace:|#[0-9]+ |[A-Za-z0-9_.$]*(?:Error|Exception|Throwable)(?::|$))"
)

# What `rejects` keeps of a line that is too long, and a message of any line.
_KEPT_CHARACTERS, _EXAMPLE_CHARACTERS = 1000, 200

# What has become of each line of a block.
UNMATCHED, JOINED, HIT, MISDATED, EVENT, JSON_EVENT, WRAPPED_EVENT = range(7)
_NO_REJECTS = REJECTS.empty()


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
    joined = int((states == JOINED).sum())
    if not len(rows):
        return Unmatched(_NO_REJECTS.clone(), None, Totals(continued=joined))
    text = lines.text(rows)
    above = _events_above(lines, rows, states)
    inner, foreign = text, pl.Series(dtype=pl.String).clear(len(rows))
    if (above >= 0).any():
        inner, above, foreign = _as_continuations(text, above, states)
    reason = (
        pl.when(pl.col("line").str.len_bytes() > MAX_LINE)
        .then(pl.lit(TOO_LONG))
        .when("cut")
        .then(pl.lit(CUT))
        .when("misdated")
        .then(pl.lit(BAD_TIME))
    )
    blank = pl.col("inner").str.contains(BLANK)
    sound = pl.col("reason").is_null()
    left = (
        pl.DataFrame(
            {
                "source": lines.sources(rows),
                "offset": lines.offsets(rows),
                "line": text,
                "inner": inner,
                "foreign": foreign,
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
        pl.coalesce("reason", "foreign", pl.lit(no_match)),
        line=pl.when(pl.col("reason") == TOO_LONG)
        .then(pl.col("line").str.head(_KEPT_CHARACTERS))
        .otherwise("line"),
    )
    totals = count_rejects(REJECTS.conform(rejects))
    continued = left.filter("continued")
    totals.continued, totals.skipped = continued.height + joined, int(left["skipped"].sum())
    if continued.height:
        starts = pl.Series(lines.offsets(continued["row"].to_numpy()))
        if not (near := continued["offset"] - starts <= MAX_CONTINUATION).all():
            totals.warnings.add(_LONG_TRACE)
            continued = continued.filter(near)
    continuations = _join(continued) if continued.height else None
    return Unmatched(REJECTS.conform(rejects), continuations, totals)


def _join(continued: pl.DataFrame) -> pl.DataFrame:
    ends = pl.when(partial_lines.is_partial(continued["line"])).then(pl.lit(""))
    ended = continued.select("row", text=pl.col("inner") + ends.otherwise(pl.lit("\n")))
    return ended.group_by("row").agg(pl.col("text").str.join("").str.strip_suffix("\n"))


def count_rejects(rejects: pl.DataFrame) -> Totals:
    examples = rejects.bottom_k(EXAMPLES_KEPT, by=["source", "offset"])
    return Totals(
        reject_reasons=Counter(dict(rejects["reason"].value_counts().iter_rows())),
        rejects_by_source=Counter(dict(rejects["source"].value_counts().iter_rows())),
        examples=sorted(examples.with_columns(pl.col("line").str.head(_EXAMPLE_CHARACTERS)).rows()),
    )


def has_stamp(written: pl.Series, inner: pl.Series) -> pl.Series:
    """Whether each line, as its program wrote it, has a time stamp of its own."""
    stamped = written.str.contains(_STAMP)
    if stamped.any():
        stamped &= ~inner.str.contains(STACK_TRACE) & ~written.str.contains(NO_STAMP)
    return stamped


def _as_continuations(
    text: pl.Series, above: Numbers, states: Numbers
) -> tuple[pl.Series, Numbers, pl.Series]:
    """The lines as parts of messages, the events that they continue, and why some continue none."""
    kinds = np.where(above >= 0, states.take(above), UNMATCHED)
    inner = written = text
    # A stack trace is wrapped as its event is.
    in_container = (kinds >= EVENT) & text.str.contains(wrappers.CONTAINER).to_numpy()
    if len(wrapped := np.flatnonzero((kinds == WRAPPED_EVENT) | in_container)):
        inner = text.clone().scatter(wrapped, wrappers.innermost(text.gather(wrapped)))
        written = text.clone().scatter(wrapped, wrappers.opened(text.gather(wrapped))[1])
    stamped = has_stamp(written, inner) & pl.Series(above >= 0)
    # What follows a record in an unknown format belongs to that, and not to the event above it.
    below = pl.col("stamped").cum_max().over("above")
    why = pl.when("stamped").then(pl.lit(STAMPED)).when(below).then(pl.lit(BELOW_STAMPED))
    foreign = pl.DataFrame({"above": above, "stamped": stamped}).select(why).to_series()
    # An object below an object is no stack trace.
    stray = (kinds == JSON_EVENT) & text.str.starts_with("{").to_numpy()
    return inner, np.where(stray | foreign.is_not_null().to_numpy(), -1, above), foreign


def _events_above(lines: Lines, rows: Numbers, states: Numbers) -> Numbers:
    """For each row, the row of the event that it may continue, or -1."""
    if not (states >= EVENT).any():
        return np.full(len(rows), -1)
    matched = np.flatnonzero(states > JOINED)
    above = matched.take(np.searchsorted(matched, rows) - 1)
    belongs = (
        (above < rows)
        & (states.take(above) >= EVENT)
        & (lines.run_numbers.take(rows) == lines.run_numbers.take(above))
    )
    return np.where(belongs, above, -1)
