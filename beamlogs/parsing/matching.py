"""Find the layout of each line of a block, by the cheapest method that can tell."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np
import polars as pl

from ..formats.catalog import Format
from ..formats.layouts import Layout
from ..model.options import ParseOptions
from . import delimiters, json_lines, unmatched
from .fields import Fields
from .headed import Headers
from .lines import Lines, Numbers
from .regexes import RegexMatcher, any_of

# Lines tried to find the layouts that are worth a scan of the whole block.
_SAMPLED_LINES = 16


class Matcher:
    def __init__(self, formats: Sequence[Format], options: ParseOptions, quick: bool) -> None:
        self._options, self._quick = options, quick
        layouts = [layout for format in formats for layout in format.layouts]
        # Templates come first, so that a line which the delimiter scan takes is rightly theirs.
        self._templates = [layout for layout in layouts if layout.slots]
        self._layouts = self._templates + [layout for layout in layouts if not layout.slots]
        self._general = RegexMatcher(self._layouts, options)
        self._json = [format.json for format in formats if format.json]
        self._headers = Headers({f.name: (f.w3c, f.zone) for f in formats if f.w3c}, options)
        # The templates of the last block. They change the work, never the result.
        self._recent: list[Layout] = []

    def match(self, lines: Lines, free: Numbers | None = None) -> Iterator[Fields]:
        """The fields of the free lines that have a layout, which are then free no more."""
        free = np.ones(lines.count, bool) if free is None else free
        for method in (self._under_headers, self._by_template, self._by_columns, self._by_text):
            for fields in method(lines, free) if free.any() else ():
                free[fields.rows] = False
                if len(fields.rows):
                    yield _with_whole_time(fields)

    def _under_headers(self, lines: Lines, free: Numbers) -> Iterator[Fields]:
        for layouts, rows in self._headers.ruled(lines):
            yield from self._delimited(lines, free, layouts, rows)

    def _by_columns(self, lines: Lines, free: Numbers) -> Iterator[Fields]:
        for layouts, rows in self._headers.implied(lines, np.flatnonzero(free)):
            yield from self._delimited(lines, free, layouts, rows)

    def _delimited(
        self, lines: Lines, free: Numbers, layouts: list[Layout], rows: Numbers
    ) -> Iterator[Fields]:
        for layout in layouts:
            plain = rows[(free & lines.is_ordinary()).take(rows)]
            if self._quick and layout.slots and len(plain):
                yield delimiters.scan(lines, plain, layout, self._options)
            if len(rows := rows[free.take(rows)]):
                yield from RegexMatcher([layout], self._options).match(*_readable(lines, rows))

    def _by_template(self, lines: Lines, free: Numbers) -> Iterator[Fields]:
        if self._quick and self._templates:
            ordinary = lines.is_ordinary()
            for layout in self._likely_templates(lines):
                rows = np.flatnonzero(ordinary & free)
                yield _take_apart(delimiters.scan(lines, rows, layout, self._options))

    def _likely_templates(self, lines: Lines) -> list[Layout]:
        sample = lines.text(np.arange(0, lines.count, lines.count // _SAMPLED_LINES + 1))
        recent = self._recent
        if self._fit_recent(sample):
            return recent
        sample = sample.filter(sample.str.contains(any_of(self._templates)))
        if sample.is_empty() or self._fit_recent(sample):
            return recent
        likely = [layout for layout in self._templates if sample.str.contains(layout.test).any()]
        self._recent = likely
        return likely

    def _fit_recent(self, text: pl.Series) -> bool:
        """Asked first, as the regex of all layouts is slow to start, even on a few lines."""
        return bool(self._recent) and text.str.contains(any_of(self._recent)).all()

    def _by_text(self, lines: Lines, free: Numbers) -> Iterator[Fields]:
        text, rows = _readable(lines, np.flatnonzero(free))
        yield from self._general.match(text, rows)
        left = free.take(rows)
        yield from json_lines.match(text.filter(left), rows[left], self._json, self._options)

    def first_record(self, lines: Lines) -> int | None:
        """The row of the first line that has a layout."""
        text, rows = _readable(lines, np.arange(min(lines.count, 1)))
        if len(rows) and self._fit_recent(text):
            return int(rows[0])
        if self._layouts and text.str.contains(any_of(self._layouts)).any():
            return int(rows[0])
        return min((int(fields.rows[0]) for fields in self.match(lines)), default=None)


def _readable(lines: Lines, rows: Numbers) -> tuple[pl.Series, Numbers]:
    text = lines.text(rows)
    readable = ~unmatched.is_unreadable(lines, rows, text)
    return text.filter(readable), rows[readable]


def _take_apart(fields: Fields) -> Fields:
    """Add the fields that the scan cut out together, for want of a delimiter between them."""
    for slot in fields.layout.slots:
        if slot.name not in fields.layout.types:
            whole = partial(fields.logged, slot.name)
            groups = cache(partial(_groups, whole, f"^(?:{slot.type.shape})$"))
            for name in re.findall(r"\(\?P<(\w+)>", slot.type.shape or ""):
                fields = fields.with_field(name, partial(_group, groups, name))
    return fields


def _groups(whole: Callable[[], pl.Series], pattern: str) -> pl.Series:
    return whole().str.extract_groups(pattern)


def _group(groups: Callable[[], pl.Series], name: str) -> pl.Series:
    return groups().struct.field(name)


def _with_whole_time(fields: Fields) -> Fields:
    """A date that is logged apart is put before the time."""
    if "date" not in fields:
        return fields
    parts = (fields.logged("date"), fields.logged("time"))
    whole = pl.select(pl.concat_str(parts, separator=" ", ignore_nulls=True))
    return fields.with_field("time", whole.to_series)
