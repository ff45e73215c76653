"""Find the layout of each line of a block, by the cheapest method that can tell."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np
import polars as pl

from ..formats.catalog import Format
from ..formats.layouts import Layout
from ..model.options import ParseOptions
from . import delimiters, json_lines, unmatched, wrappers
from .fields import Fields
from .headed import Headers
from .lines import Lines, Numbers
from .regexes import RegexMatcher, any_of
from .segments import Segment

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

    def match(self, lines: Lines, layers: int = wrappers.MOST_LAYERS) -> Iterator[Fields]:
        """The fields of the lines that have a layout, one layout at a time."""
        free = np.ones(lines.count, bool)
        methods = (self._under_headers, self._by_template, self._by_columns, self._by_text)
        for method in (*methods, partial(self._unwrapped, layers - 1)) if layers else methods:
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

    def _unwrapped(self, layers: int, lines: Lines, free: Numbers) -> Iterator[Fields]:
        """Lines that are in a format once their wrapping is off. They are parsed as a new block."""
        text, rows = _readable(lines, np.flatnonzero(free))
        wrapped = wrappers.is_wrapped(text)
        if not wrapped.any():
            return
        prefixes, inner = wrappers.unwrap(text.filter(wrapped))
        # A header among these would rule lines of other files.
        kept = ~inner.str.contains(r"^[\x00\x{FEFF}]*#")
        prefixes, rows = prefixes.filter(kept), rows[wrapped.to_numpy()][kept.to_numpy()]
        if not len(rows):
            return
        block = Segment("", 0, (inner.filter(kept) + "\n").str.join("").item().encode())
        for fields in self.match(Lines([block], "utf-8"), layers):
            prefixed = fields.with_field("prefix", partial(_prefixes, prefixes, fields))
            prefixed.rows = rows.take(fields.rows)
            yield prefixed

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


def _prefixes(outer: pl.Series, inner: Fields) -> pl.Series:
    parts = (outer.gather(inner.rows), inner.logged("prefix"))
    return (
        pl.select(pl.concat_str(parts, separator=" ", ignore_nulls=True))
        .to_series()
        .str.strip_chars()
    )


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
    if "date" not in fields or "prefix" in fields:
        return fields
    parts = (fields.logged("date"), fields.logged("time"))
    whole = pl.select(pl.concat_str(parts, separator=" ", ignore_nulls=True))
    return fields.with_field("time", whole.to_series)
