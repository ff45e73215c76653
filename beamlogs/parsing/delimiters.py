"""The delimiter scan: follow a template from delimiter to delimiter, in all lines at once.

A plain field holds no delimiter, so a stretch of such fields and their literals holds a known
number, and each field lies between two of them. One regex with no groups checks the whole stretch.

It accepts only lines that the layout's regex would cut in the same places. The rest are left
to the regex matcher.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from ..formats.field_types import escape
from ..formats.layouts import METHOD, PROTOCOL, Layout, Slot
from ..model.options import ParseOptions
from .fields import Fields
from .lines import LAST_DELIMITER, Lines, Numbers

_SPACE, _QUOTE, _BACKSLASH, _QUESTION = b' "\\?'
_WORD = rf"[^\x00-\x{LAST_DELIMITER:02x}]+"
_UNESCAPED_WORD = rf"[^\x00-\x{LAST_DELIMITER:02x}\\]+"


class _Place(NamedTuple):
    """A byte of each line, looked up only when it is needed."""

    # The index of a delimiter in each line, and how many delimiters and then bytes from there.
    base: Numbers
    delimiters: int
    bytes: int


class _Cursor:
    def __init__(self, lines: Lines, rows: Numbers) -> None:
        self._lines, self._line_end = lines, lines.ends.take(rows)
        self.fits = np.ones(len(rows), bool)
        self.spans: dict[str, tuple[_Place | Numbers, _Place | Numbers]] = {}
        # Regexes, and the spans that they must match.
        self.checks: list[tuple[str, Numbers, Numbers]] = []
        # The open stretch: where it starts, and its regex, or its text while it has no field.
        self._start = lines.starts.take(rows)
        self._pattern, self._text = "", b""
        self._has_fields = False
        self._at: _Place | Numbers = self._start
        # The next delimiter is so many after the base.
        self._base, self._passed = lines.first_delimiters.take(rows), 0
        self._quotes_passed = 0
        self._first_delimiters = self._base

    def find(self, place: _Place | Numbers) -> Numbers:
        if not isinstance(place, _Place):
            return place
        # A line that has gone astray may run off the block. It fails a check anyway.
        return self._lines.delimiters.take(place.base + place.delimiters, mode="clip") + place.bytes

    def _byte(self, at: Numbers) -> Numbers:
        return self._lines.bytes.take(at, mode="clip")

    def literal(self, text: str) -> None:
        data = text.encode()
        self._pattern += escape(text)
        self._text += data
        self._quotes_passed += data.count(_QUOTE)
        delimiters = [index for index, byte in enumerate(data) if byte <= LAST_DELIMITER]
        if delimiters:
            self._passed += len(delimiters)
            self._at = _Place(self._base, self._passed - 1, len(data) - delimiters[-1])
        elif data:
            self._at = self.find(self._at) + len(data)

    def _until_next_delimiter(self, name: str, lead: int) -> _Place:
        end = _Place(self._base, self._passed, -lead)
        self.spans[name], self._at = (self._at, end), end
        return end

    def plain(self, name: str, shape: str | None, lead: int = 0) -> None:
        self._until_next_delimiter(name, lead)
        self._pattern += f"(?:{shape or _WORD})"
        self._has_fields = True

    def request(self) -> None:
        start = self._at
        self.plain("request.method", METHOD)
        self.literal(" ")
        self.plain("request.target", _UNESCAPED_WORD)
        self.literal(" ")
        self.plain("request.protocol", PROTOCOL)
        self.spans["request"] = (start, self._at)

    def spaced(self, slot: Slot, lead: int) -> None:
        start = self._close_stretch()
        self._passed += slot.type.spaces
        end = self.find(self._until_next_delimiter(slot.name, lead))
        self.fits &= end > start
        self._resume(slot.name, start, end)

    @cached_property
    def _quotes(self) -> tuple[Numbers, Numbers]:
        """The delimiters that are quotes, and one more; and the first of them in each line."""
        quotes = np.append(
            np.flatnonzero(self._lines.delimiter_bytes == _QUOTE), len(self._lines.delimiters)
        )
        return quotes, np.searchsorted(quotes, self._first_delimiters)

    def quoted(self, slot: Slot) -> None:
        start, (quotes, first) = self._close_stretch(), self._quotes
        self._base, self._passed = quotes.take(first + self._quotes_passed, mode="clip"), 0
        end = self.find(_Place(self._base, 0, 0))
        self.fits &= (end >= start) & (self._byte(end - 1) != _BACKSLASH)
        self._resume(slot.name, start, end)

    def _resume(self, name: str, start: Numbers, end: Numbers) -> None:
        self.spans[name] = (start, end)
        self._start = self._at = end

    def _close_stretch(self) -> Numbers:
        if self._has_fields:
            end = self.find(self._at)
            self.checks.append((self._pattern, self._start, end))
        else:
            end = self._start + len(self._text)
            for index, byte in enumerate(self._text):
                self.fits &= self._byte(self._start + index) == byte
        self.fits &= (self._start <= end) & (end <= self._line_end)
        self._pattern, self._text, self._has_fields = "", b"", False
        return end

    def end(self, allow_trailing: bool) -> None:
        at = self._close_stretch()
        goes_on = self.fits & (at < self._line_end)
        if goes_on.any():
            self.fits &= ~goes_on | (allow_trailing & (self._byte(at) == _SPACE))
            if allow_trailing:
                self.spans["trailing"] = (at, self._line_end)


def _follow(lines: Lines, rows: Numbers, layout: Layout) -> _Cursor:
    cursor = _Cursor(lines, rows)
    cursor.literal(layout.opening)
    for slot in layout.slots:
        lead = len(slot.after.encode()) if slot.lead is None else slot.lead
        if slot.quoted and slot.name == "request":
            cursor.request()
        elif slot.quoted:
            cursor.quoted(slot)
        elif slot.type.spaces:
            cursor.spaced(slot, lead)
        else:
            cursor.plain(slot.name, slot.type.shape, lead)
        cursor.literal(slot.after)
    cursor.end("trailing" in layout.types)
    return cursor


def scan(lines: Lines, rows: Numbers, layout: Layout, options: ParseOptions) -> Fields:
    """The fields of those of the rows that follow the layout's template plainly."""
    cursor = _follow(lines, rows, layout)
    fitting = _index(cursor.fits)
    matches = pl.select(
        pl.all_horizontal(
            pl.repeat(True, int(cursor.fits.sum())),
            *(
                pl.lit(lines.slices(starts[fitting], ends[fitting])).str.contains(f"^{pattern}$")
                for pattern, starts, ends in cursor.checks
            ),
        )
    )
    cursor.fits[fitting] = matches.to_series().to_numpy()
    fitting = _index(cursor.fits)

    def cut(*span: _Place | Numbers) -> pl.Series:
        return lines.slices(*(cursor.find(place)[fitting] for place in span))

    def cut_path() -> pl.Series:
        starts, ends = (cursor.find(place)[fitting] for place in cursor.spans["request.target"])
        questions = np.append(lines.places_of(_QUESTION), len(lines.bytes))
        return lines.slices(starts, np.minimum(ends, questions[np.searchsorted(questions, starts)]))

    cutters: dict[str, Callable[[], pl.Series]] = {
        name: partial(cut, *span) for name, span in cursor.spans.items()
    }
    if "request.target" in cutters:
        cutters["request.path"] = cut_path
    fields = Fields(layout, rows[fitting], cutters, options)
    for slot in layout.slots:
        if slot.type.shape and (slot.quoted or slot.type.spaces) and len(fields.rows):
            fields = _keep_shaped(fields, slot.name, f"^(?:{slot.type.shape})$")
    return fields


def _index(mask: Numbers) -> slice | Numbers:
    return slice(None) if mask.all() else np.flatnonzero(mask)


def _keep_shaped(fields: Fields, name: str, pattern: str) -> Fields:
    logged = fields.logged(name)
    # These are mostly time stamps, which repeat from line to line.
    if logged.rle().struct[1].str.contains(pattern).all():
        return fields
    return fields.keep(logged.str.contains(pattern))
