"""Keep December before January in a log with no years that was copied long after its last line.

Each stamp takes the latest year that puts it before the file's last change. If the log runs across
the anniversary of that change, its end would come almost a year before its start.
"""

import datetime as dt
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from ..parsing import years
from ..parsing.parser import Parser
from ..parsing.segments import Segment
from .log_file import LogFile
from .storage import Storage
from .tasks import Piece

_TAIL_BYTES = 1 << 14
# An archive is unpacked to find its end, on the driver, so only so many bytes of them are.
_MOST_ARCHIVE_BYTES = 64 << 20
# A smaller step back is more likely two files that were joined in the wrong order.
_HALF_YEAR = dt.timedelta(days=183)


def redated(
    heads: Mapping[Piece, Sequence[Segment]], storage_for: Callable[[str], Storage], parser: Parser
) -> dict[Piece, Piece]:
    """The files that need it, each with a time of change that puts all its lines in order."""
    firsts = _times([segment for head in heads.values() for segment in head], parser, "first")
    files = [file for file in heads if file.source in firsts]
    allowance, tails = _MOST_ARCHIVE_BYTES, []
    for file in sorted(files, key=lambda file: file.size):
        tail, unpacked = _tail(file, storage_for, parser.options.encoding, allowance)
        allowance -= unpacked
        tails.append(Segment(file.source, 0, tail, modified=file.modified))
    lasts = _times(tails, parser, "last")
    return {
        file: replace(file, modified=(last + (first - last) / 2).timestamp())
        for file in files
        for first, last in [(firsts[file.source], lasts.get(file.source))]
        if last and first - last > _HALF_YEAR
    }


def _times(segments: Sequence[Segment], parser: Parser, which: str) -> dict[str, dt.datetime]:
    """The time of each source's first or last event, if any stamp lacks a year."""
    tables = [parser.table(name).select(["time", "source"]) for name in ("hits", "events")]
    parsed = parser.parse(segments, tables) if segments else None
    if not parsed or years.WARNING not in parsed.totals.warnings:
        return {}
    records = pl.concat(parsed.records.values())
    return dict(records.group_by("source").agg(getattr(pl.col("time"), which)()).iter_rows())


def _tail(
    file: Piece, storage_for: Callable[[str], Storage], encoding: str, allowance: int
) -> tuple[bytes, int]:
    """A file's last lines, and how many stored bytes had to be unpacked for them."""
    try:
        with LogFile(partial(file.open, storage_for), encoding, _TAIL_BYTES) as log:
            if not log.as_stored:
                if file.size > allowance:
                    return b"", 0
                ends = deque(iter(partial(log.file.read, _TAIL_BYTES), b""), 2)
                return b"".join(ends).partition(b"\n")[2], file.size
        with file.open(storage_for) as stored:
            stored.seek(max(0, file.size - _TAIL_BYTES))
            return stored.read().partition(b"\n")[2], 0
    except OSError:
        # The task that reads it will say so.
        return b"", 0
