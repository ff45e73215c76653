"""A block as one buffer of valid UTF-8, with the places of its lines."""

import codecs
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from .native import HAS_SCANNER, scanner
from .segments import MAX_LINE, Segment, has_ascii_lines

Numbers = np.ndarray[Any, np.dtype[Any]]

_RETURN = ord("\r")
# Arrow's string views count their places in 31 bits.
_SCANNABLE_BYTES = 1 << 31


class Lines:
    def __init__(self, segments: Sequence[Segment], encoding: str) -> None:
        self.segments = segments
        chunks = [s.data if s.data.endswith(b"\n") else s.data + b"\n" for s in segments]
        self._segment_starts = np.cumsum([0, *map(len, chunks)])[:-1]
        self.data = b"".join(chunks)
        feeds, is_ascii = _line_feeds(self.data)
        self._stored_starts = _starts_after(feeds)
        if not is_ascii:
            # Encodings such as UTF-16 were turned into UTF-8 when the file was opened.
            text = self.data.decode(encoding if has_ascii_lines(encoding) else "utf-8", "replace")
            self.data = text.encode()
            feeds = _line_feeds(self.data)[0]
        self.count = len(feeds)
        self._bytes = np.frombuffer(self.data, np.uint8)
        # For each line: its first byte, and the byte after its last.
        self.starts, self.ends = self._stored_starts if is_ascii else _starts_after(feeds), feeds
        # Copying a Windows file as text once more doubles its returns.
        for _ in range(2):
            if not (returns := self._bytes.take(self.ends - 1) == _RETURN).any():
                break
            self.ends = self.ends - returns

    @cached_property
    def first_bytes(self) -> Numbers:
        return self._bytes.take(self.starts)

    @cached_property
    def spans(self) -> Numbers:
        """The lines, as the scanner takes them."""
        return (self.starts | self.ends << 32).view(np.uint64)

    @cached_property
    def is_padded(self) -> Numbers:
        """Whether copying may have left a byte order mark or a hole of NULs before each line."""
        return (self.first_bytes == 0) | (self.first_bytes == codecs.BOM_UTF8[0])

    @cached_property
    def is_plain(self) -> Numbers:
        """Whether each line may go to the scanner."""
        short = (self.ends - self.starts <= MAX_LINE) & (len(self.data) < _SCANNABLE_BYTES)
        return short & ~self.is_padded & ~self.cut

    @cached_property
    def _pieces(self) -> pl.Series:
        """Each line, and then its line end. They view the buffer."""
        offsets = np.append(np.column_stack([self.starts, self.ends]), len(self.data))
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.data)]
        return pl.Series(pa.Array.from_buffers(pa.large_string(), 2 * self.count, buffers))

    def text(self, rows: Numbers) -> pl.Series:
        """Whole lines, less what copying leaves before them."""
        if not len(rows):
            return pl.Series(dtype=pl.String)
        text = self._pieces.gather(2 * rows)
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
        return np.array([s.cut for s in self.segments], bool).take(self.segment_numbers)

    def offsets(self, rows: Numbers) -> Numbers:
        shifts = np.array([s.offset for s in self.segments], np.int64) - self._segment_starts
        return self._stored_starts.take(rows) + shifts.take(self.segment_numbers.take(rows))

    def sources(self, rows: Numbers) -> pl.Series:
        names = pl.Series([segment.source for segment in self.segments], dtype=pl.String)
        return names.gather(self.segment_numbers.take(rows))


def _line_feeds(data: bytes) -> tuple[Numbers, bool]:
    """Their places, and whether the data is all ASCII."""
    if not HAS_SCANNER:
        return np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")), data.isascii()
    feeds, is_ascii = scanner.line_feeds(data)
    return np.frombuffer(feeds, np.int64), is_ascii


def _starts_after(ends: Numbers) -> Numbers:
    return np.concatenate([[0], ends + 1])[:-1]
