"""A block as one buffer of valid UTF-8, with the places of its lines."""

import codecs
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from ..engine.distinct import from_arrow
from ..engine.native import HAS_SCANNER, scanner
from ..model.errors import RunFailed
from .segments import MAX_LINE, Segment, has_ascii_lines

Numbers = np.ndarray[Any, np.dtype[Any]]

_LOW_HALF = (1 << 32) - 1
# Arrow's string views count their places in 31 bits.
_MOST_BYTES = 1 << 31


class Lines:
    def __init__(self, segments: Sequence[Segment], encoding: str) -> None:
        self.segments = segments
        chunks = [s.data if s.data.endswith(b"\n") else s.data + b"\n" for s in segments]
        self._segment_starts = np.cumsum([0, *map(len, chunks)])[:-1]
        self.data = b"".join(chunks)
        spans, self.first_bytes, is_ascii = _find_lines(self.data)
        self._stored_starts = spans & _LOW_HALF
        if not is_ascii:
            # Encodings such as UTF-16 were turned into UTF-8 when the file was opened.
            text = self.data.decode(encoding if has_ascii_lines(encoding) else "utf-8", "replace")
            self.data = text.encode()
            spans, self.first_bytes, _ = _find_lines(self.data)
        self.count = len(spans)
        # For each line: its first byte, the byte after its last, and both as the scanner's span.
        self.starts, self.ends, self.spans = spans & _LOW_HALF, spans >> 32, spans.view(np.uint64)

    @cached_property
    def is_padded(self) -> Numbers:
        """Whether copying may have left a byte order mark or a hole of NULs before each line."""
        return (self.first_bytes == 0) | (self.first_bytes == codecs.BOM_UTF8[0])

    @cached_property
    def is_plain(self) -> Numbers:
        """Whether each line may go to the scanner."""
        return (self.ends - self.starts <= MAX_LINE) & ~self.is_padded & ~self.cut

    def text(self, rows: Numbers) -> pl.Series:
        """Whole lines, less what copying leaves before them. `rows` must be in order."""
        if not len(rows):
            return pl.Series(dtype=pl.String)
        assert (np.diff(rows) > 0).all()
        # Each line, and then what lies before the next. They view the buffer.
        offsets = np.column_stack([self.starts.take(rows), self.ends.take(rows)])
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.data)]
        pieces = pa.Array.from_buffers(pa.large_string(), offsets.size - 1, buffers)
        text = from_arrow(pieces).gather_every(2)
        return text.str.strip_chars_start("\0\ufeff") if self.is_padded.take(rows).any() else text

    @cached_property
    def segment_numbers(self) -> Numbers:
        firsts = np.searchsorted(self._stored_starts, self._segment_starts)
        return np.repeat(np.arange(len(self.segments)), np.diff(firsts, append=self.count))

    @cached_property
    def run_numbers(self) -> Numbers:
        """Equal for lines that follow each other in one file."""
        breaks = [a.source != b.source or a.offset >= b.offset for a, b in pairwise(self.segments)]
        return np.cumsum([0, *breaks]).take(self.segment_numbers)

    @cached_property
    def cut(self) -> Numbers:
        cut = np.array([s.cut for s in self.segments], bool)
        return cut.take(self.segment_numbers) if cut.any() else np.zeros(self.count, bool)

    def offsets(self, rows: Numbers) -> Numbers:
        shifts = np.array([s.offset for s in self.segments], np.int64) - self._segment_starts
        return self._stored_starts.take(rows) + shifts.take(self.segment_numbers.take(rows))

    def sources(self, rows: Numbers) -> pl.Series:
        names = pl.Series([segment.source for segment in self.segments], dtype=pl.String)
        return names[self.segment_numbers.take(rows)]


def pick(values: Numbers, rows: Numbers) -> Numbers:
    """The values of some rows, which are in order. Mostly they are all."""
    return values if len(rows) == len(values) else values.take(rows)


def _find_lines(data: bytes) -> tuple[Numbers, Numbers, bool]:
    """Their spans, their first bytes, and whether the data is all ASCII."""
    if len(data) >= _MOST_BYTES:
        raise RunFailed("a block of lines is larger than 2 GiB")
    if HAS_SCANNER:
        spans, first_bytes, is_ascii = scanner.lines(data)
        return spans.view(np.int64), first_bytes, is_ascii
    each = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(each == ord("\n"))
    starts = np.concatenate([[0], ends + 1])[:-1]
    # Copying a Windows file as text once more doubles its returns.
    for _ in range(2):
        ends -= each.take(ends - 1) == ord("\r")
    return starts | ends << 32, each.take(starts), data.isascii()
