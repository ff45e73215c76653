"""Parse a block. Every line is judged by itself, so a file may mix formats and be cut anywhere."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl

from ..formats import custom, times
from ..formats.catalog import choose_formats
from ..formats.layouts import SENDER
from ..model.options import FormatFile, ParseOptions
from ..model.tables import Schema, Table
from ..model.totals import Totals
from . import dating, samples, unmatched
from .assembly import RECORDS, assemble
from .cdns import count_by_cdn
from .fields import Fields
from .hits import Hits
from .layers import Layers
from .lines import Lines, Numbers
from .segments import Segment, size_of
from .warnings import warnings_of

# Cloudflare's name for a visitor, and its number.
_VISITORS = ["eyeball", "1"]
_REMEMBERED_BYTES = 1 << 16
# The sets of format files whose samples have held.
_checked: set[tuple[FormatFile, ...]] = set()


@dataclass(frozen=True)
class Parsed:
    # By table name; only those that were asked for and have rows.
    records: dict[str, pl.DataFrame]
    rejects: pl.DataFrame
    totals: Totals


class Parser:
    def __init__(self, options: ParseOptions, *, quick: bool = True) -> None:
        self.options = options
        self.formats = {format.name: format for format in choose_formats(options)}
        self._matcher = Layers(list(self.formats.values()), options, quick)
        self._no_match = "line is in no known format"
        if options.log_format or (options.json_fields and custom.NAME in self.formats):
            flag = "--log_format" if options.log_format else "--json_fields"
            self._no_match = f"line does not fit {flag}"
        elif len(self.formats) == 1:
            self._no_match = f"line does not fit --format {options.format}"
        if options.format_files and options.format_files not in _checked:
            # Other options may change what a sample gives.
            plain = ParseOptions(format_files=options.format_files, log_timezone="UTC")
            if options == plain:
                samples.check(self)
            else:
                Parser(plain)
            _checked.add(options.format_files)

    def table(self, name: str, formats: Collection[str] = ()) -> Table:
        """`hits` or `events`, with a column for each field that is particular to the formats."""
        records = RECORDS[name]
        own: Schema = {
            field: types[field].dtype
            for format in self.formats.values()
            if format.table == name and (format.name in formats or len(self.formats) == 1)
            for types in [format.types]
            for field in records.own_fields(types)
        }
        return records.table.with_columns(own)

    def parse(self, segments: Sequence[Segment], tables: Sequence[Table] = ()) -> Parsed:
        """The block's records, with the columns of `tables`, which decide no line's fate."""
        given = [each for segment in segments for each in (segment.above, segment) if each]
        lines = Lines(given, self.options.encoding)
        states = np.zeros(lines.count, np.int8)
        found = list(self._match(lines, states))
        if repeated := len(given) - len(segments):
            found = _without_repeats(found, lines, states)
        left = unmatched.settle(lines, states, self._no_match)
        totals, wanted = left.totals, {table.name: table for table in tables}
        totals.lines = lines.count - repeated
        totals.bytes = size_of(segments)
        _count_lines(found, lines, totals)
        found = list(_of_visitors(found, totals))
        for fields in found:
            if fields.layout.table not in wanted:
                totals.filtered[fields.layout.table] += len(fields.rows)
            else:
                totals.warnings.update(warnings_of(fields, lines))
        records = {
            name: assemble(lines, parts, table, left.continuations, totals)
            for name, table in wanted.items()
            if (parts := [fields for fields in found if fields.layout.table == name])
        }
        totals.by_cdn = count_by_cdn(records.get("hits"), self.options, lambda: _forwards(found))
        return Parsed(records, left.rejects, totals)

    def survey(self, segments: Sequence[Segment]) -> tuple[Counter[str], set[str]]:
        """The records by format, and the sources that have any."""
        lines = Lines(segments, self.options.encoding)
        formats: Counter[str] = Counter()
        sources: set[str] = set()
        for fields in self._match(lines, np.zeros(lines.count, np.int8)):
            formats[fields.layout.format] += len(fields.rows)
            sources.update(lines.sources(fields.rows).unique())
        return formats, sources

    def stamps(self, segments: Sequence[Segment]) -> pl.DataFrame:
        """The records' stamps before they are completed, as `dating.stamps_of` gives them."""
        lines = Lines(segments, self.options.encoding)
        matched = self._matcher.match(lines, np.zeros(lines.count, np.int8))
        found = [dating.stamps_of(fields, lines) for fields in matched if "time" in fields]
        return pl.concat(found) if found else pl.DataFrame()

    def find_record(self, candidates: list[bytes]) -> int | None:
        """The index of the first of the lines that starts a record."""
        text = b"".join(candidates)
        ask = _first_record if len(text) <= _REMEMBERED_BYTES else _first_record.__wrapped__
        return ask(self._matcher, text, self.options.encoding)

    def sure_starts(self, segments: Sequence[Segment]) -> Numbers | None:
        """The offsets at which lines can be cut out with no change to their records, if known."""
        lines = Lines(segments, self.options.encoding)
        rows = self._matcher.sure_starts(lines)
        return None if rows is None else lines.offsets(rows)

    def _match(self, lines: Lines, states: Numbers) -> Iterator[Fields]:
        """The records, layout by layout. `states` is told what became of their lines."""
        matched = self._matcher.match(lines, states)
        for fields in (part for each in matched for part in dating.dated(each, lines)):
            states[fields.rows] = unmatched.MISDATED
            dated = fields.keep(times.is_real(fields.value("time")))
            states[dated.rows] = _state(fields)
            if len(dated.rows):
                yield dated


@lru_cache(16)
def _first_record(matcher: Layers, text: bytes, encoding: str) -> int | None:
    """One range of a file ends where the next starts, and both ask about that place."""
    return matcher.first_record(Lines([Segment("", 0, text)], encoding))


def _without_repeats(found: list[Fields], lines: Lines, states: Numbers) -> list[Fields]:
    """A segment's `above` only tells what the lines below it continue."""
    is_above = [segment.above is not None for segment in lines.segments[1:]]
    repeats = np.array([*is_above, False]).take(lines.segment_numbers)
    states[repeats & (states < unmatched.EVENT)] = unmatched.HIT
    kept = (fields.keep(pl.Series(~repeats.take(fields.rows))) for fields in found)
    return [fields for fields in kept if len(fields.rows)]


def _count_lines(found: list[Fields], lines: Lines, totals: Totals) -> None:
    """A line counts once, in its first record's format. A bundle's others are counted apart."""
    counted = np.zeros(lines.count, bool)
    for fields in found:
        before = np.count_nonzero(counted)
        counted[fields.rows] = True
        new = int(np.count_nonzero(counted) - before)
        totals.formats[fields.layout.format] += new
        totals.counts += Counter(bundled=len(fields.rows) - new)


def _of_visitors(found: list[Fields], totals: Totals) -> Iterator[Fields]:
    """Less the requests that a CDN made by itself, as for a worker or an early hint."""
    for fields in found:
        if SENDER in fields:
            kept = fields.keep(fields.logged(SENDER).is_in(_VISITORS).fill_null(True))
            totals.filtered += Counter(subrequests=len(fields.rows) - len(kept.rows))
            fields = kept
        if len(fields.rows):
            yield fields


def _forwards(found: list[Fields]) -> bool:
    return any(Hits(fields, ()).forwards() for fields in found if fields.layout.table == "hits")


def _state(fields: Fields) -> int:
    if fields.layout.table == "hits":
        return unmatched.HIT
    if "prefix" in fields:
        return unmatched.WRAPPED_EVENT
    return unmatched.JSON_EVENT if "other_members" in fields else unmatched.EVENT
