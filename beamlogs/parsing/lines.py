"""A block as one buffer of valid UTF-8, with the places of its lines."""

import codecs
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from ..formats.layouts import LAST_DELIMITER
from .segments import MAX_LINE, Segment, has_ascii_lines

Numbers = np.ndarray[Any, np.dtype[Any]]

_NEWLINE, _RETURN = ord("\n"), ord("\r")
# An Arrow string view is 16 bytes: a length, then a text of up to 12 bytes or else its first four
# and its place. With margins around the block, all but the length and place can be copied at once.
_VIEW, _INLINE = np.dtype("V16"), 12
_BEFORE, _AFTER = b"." * 4, b"." * _INLINE
_VIEW_MASKS = np.array(
    [(b"\0" * 4 + b"\xff" * kept).ljust(16, b"\0") for kept in (*range(_INLINE + 1), 4)], _VIEW
)
# The blocks that repay keeping a list of every place.
_FILTERED_SIZES = range(1 << 20, 10 << 20)


class Lines:
    def __init__(self, segments: Sequence[Segment], encoding: str) -> None:
        self.segments = segments
        chunks = [s.data if s.data.endswith(b"\n") else s.data + b"\n" for s in segments]
        self._stored = b"".join([_BEFORE, *chunks, _AFTER])
        self._segment_starts = np.cumsum([0, *map(len, chunks)])[:-1]
        self._data = _as_utf8(self._stored, encoding)
        self.bytes = _within_margins(self._data)
        self._windows = np.ndarray(len(self.bytes) + 1, _VIEW, self._data, strides=(1,))
        self._series = pl.Series(self.bytes)
        is_delimiter = self._series <= LAST_DELIMITER
        self.delimiters = _where(is_delimiter)
        self.delimiter_bytes = self._series.filter(is_delimiter).to_numpy()
        last_delimiters = np.flatnonzero(self.delimiter_bytes == _NEWLINE)
        newlines = self.delimiters.take(last_delimiters)
        self.count = len(newlines)
        # For each line: its first delimiter, its first byte, and the byte after its last.
        self.first_delimiters = _starts_after(last_delimiters)
        self.starts = _starts_after(newlines)
        self.ends = newlines - (self.bytes.take(newlines - 1) == _RETURN)
        # Copying a Windows file as text once more doubles its returns.
        self.ends -= self.bytes.take(self.ends - 1) == _RETURN

    def places_of(self, byte: int) -> Numbers:
        return _where(self._series == byte)

    def slices(self, starts: Numbers, ends: Numbers) -> pl.Series:
        """Strings that view the buffer."""
        if not len(starts):
            return pl.Series(dtype=pl.String)
        lengths = np.maximum(ends - starts, 0)
        views = self._windows[starts].view("<u4")
        views &= _VIEW_MASKS.take(lengths, mode="clip").view("<u4")
        views[0::4] = lengths
        np.copyto(views[3::4], starts, "unsafe", lengths > _INLINE)
        buffers = [None, pa.py_buffer(views), pa.py_buffer(self.bytes)]
        return pl.Series(pa.Array.from_buffers(pa.string_view(), len(starts), buffers))

    def text(self, rows: Numbers) -> pl.Series:
        """Whole lines, less what copying leaves before them: byte order marks and NUL holes."""
        starts = self.starts.take(rows)
        text = self.slices(starts, self.ends.take(rows))
        if np.isin(self.bytes.take(starts), (0, codecs.BOM_UTF8[0])).any():
            return text.str.strip_chars_start("\0\ufeff")
        return text

    def is_ordinary(self) -> Numbers:
        """Whether each line may take the delimiter scan."""
        short = self.ends - self.starts <= MAX_LINE
        return short & (self.bytes.take(self.starts) != codecs.BOM_UTF8[0]) & ~self.cut

    @cached_property
    def _stored_starts(self) -> Numbers:
        if self._data is self._stored:
            return self.starts
        return _starts_after(np.flatnonzero(_within_margins(self._stored) == _NEWLINE))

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


def _where(mask: pl.Series) -> Numbers:
    """As `np.flatnonzero`, in half the time: Polars filters many values in one instruction."""
    if len(mask) not in _FILTERED_SIZES:
        return np.flatnonzero(mask.to_numpy())
    return _all_places().head(len(mask)).filter(mask).to_numpy()


@cache
def _all_places() -> pl.Series:
    return pl.Series(np.arange(_FILTERED_SIZES.stop, dtype=np.int32))


def _within_margins(data: bytes) -> Numbers:
    return np.frombuffer(data, np.uint8)[len(_BEFORE) : -len(_AFTER)]


def _starts_after(ends: Numbers) -> Numbers:
    return np.concatenate([[0], ends + 1])[:-1]


def _as_utf8(data: bytes, encoding: str) -> bytes:
    if data.isascii():
        return data
    # Encodings such as UTF-16 were turned into UTF-8 when the file was opened.
    return data.decode(encoding if has_ascii_lines(encoding) else "utf-8", "replace").encode()
