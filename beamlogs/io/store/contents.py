"""What a store holds of some files, as far as only its records can tell."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain

import numpy as np
import polars as pl

from ...model.options import ParseOptions
from ...model.tables import EVENTS, HITS, Table
from ...model.totals import Totals
from ...parsing.lines import Numbers
from ...parsing.parser import Parser
from ..found import FileGone
from ..new_text.known import Growth, KnownLog, Memory, Stretch
from ..new_text.resumption import NewPart
from ..new_text.texts import PROBE_BYTES, TextReader, start_of
from ..planning import with_datings
from ..storage import Storage
from ..tasks import Piece, TaskReader
from .alignment import PRINTS, PrintedText, Run, StoredPrints, prints
from .data_files import DataFiles
from .delta import schema_of
from .edits import is_edited
from .folder import Snapshot, name_of
from .ledger import DataFile, decode_options
from .recovery import MovedRejects, Rows
from .upkeep import may_hold
from .writer import Intake, Mask, to_store

# The digests of so much text are in memory at once, unless one file has more.
_BYTES_AT_ONCE = 1 << 28


class StoreContents(Memory):
    """A file is parsed as the store's runs have parsed theirs."""

    def __init__(
        self,
        snapshot: Snapshot,
        data: DataFiles,
        storage_for: Callable[[str], Storage],
        intake: Intake,
    ) -> None:
        self.snapshot, self.data, self._intake = snapshot, data, intake
        self._mask = mask = intake(snapshot.ledger, data, ())
        self.logs, self._storage_for = snapshot.ledger.logs, storage_for
        self.root, self._moved = data.folder.root, MovedRejects(snapshot, data, mask)
        self._reader = cache(self._new_reader)
        self._parts = [*snapshot.files[HITS.name], *snapshot.files[EVENTS.name]]
        self.records = sum(part.rows for part in self._parts)
        self._spans = np.array([_span(part) for part in self._parts], np.int64).reshape(-1, 2)

    def _new_reader(self, options: int) -> TextReader:
        given: ParseOptions = decode_options(self.snapshot.ledger.options[options])
        return TextReader(self._storage_for, Parser(given))

    def recognise(self, growths: Sequence[Growth], listed: Collection[tuple[int, int]]) -> None:
        for options in range(len(self.snapshot.ledger.options) if self.logs else 0):
            group, size = list[Growth](), 0
            for growth in self._in_stored_times(growths, self._reader(options)):
                group.append(growth)
                size += growth.text.length - growth.start
                if size > _BYTES_AT_ONCE:
                    self._compare(group, options, listed)
                    group, size = [], 0
            if group:
                self._compare(group, options, listed)

    def _in_stored_times(self, growths: Sequence[Growth], reader: TextReader) -> Iterator[Growth]:
        """The usual text starts after all that is stored, and is not parsed here."""
        probes = [
            (each.text.file, data)
            for each in growths
            for data in (each.onset, each.text.ending[-PROBE_BYTES:])
        ]
        moments = iter(reader.moments(probes))
        new = [each.text.file for each in growths if not each.before]
        # A few lines do not tell the time of stamps that take a guess.
        guessed = {f for f in with_datings(new, self._storage_for, reader.parser) if f.dating}
        for growth, onset, end in zip(growths, moments, moments, strict=True):
            if growth.longer or growth.text.file in guessed or not (onset and end):
                yield growth
                continue
            first, last = min(onset.first, end.first), max(onset.last, end.last)
            if ((self._spans[:, 0] <= last) & (self._spans[:, 1] >= first)).any():
                yield growth

    def _compare(
        self, growths: Sequence[Growth], options: int, listed: Collection[tuple[int, int]]
    ) -> None:
        tables = [self._table(name, options) for name in (HITS.name, EVENTS.name)]
        pieces = [
            replace(g.text.file, source=str(n), within=(0 if g.longer else g.start, g.text.length))
            for n, g in enumerate(growths)
        ]
        found = [pl.DataFrame(schema=PRINTS)]
        for rows, totals in self._parse(pieces, options, tables, self.sieve):
            for name in totals.damaged:
                raise FileGone(growths[int(name)].text.file.source)
            found += [prints(t.name, rows[t.name]) for t in tables if t.name in rows]
        # Older records may have been removed, and are not taken again.
        own = pl.concat(found).filter(pl.col("time") >= self.horizon).sort("offset")
        stored = StoredPrints(self._prints_at(own["time"], tables), self.logs)
        by_text = own.partition_by("source", as_dict=True)
        suspects = set(own["source"].filter(own["time"].is_in(stored.rows["time"].implode())))
        for number, growth in enumerate(growths):
            if str(number) in suspects:
                self._align(growth, by_text[str(number),], stored, listed)
            elif (str(number),) not in by_text and self.knows(growth.longer, options):
                growth.held.append(Stretch(0, growth.text.length))

    @cached_property
    def sieve(self) -> Mask:
        """For records to compare: one that `--where` or `forget` left out would break every run."""
        return self._intake(self.snapshot.ledger, self.data, self.snapshot.ledger.where)

    @property
    def paths(self) -> list[str]:
        files = chain.from_iterable(self.snapshot.files.values())
        return [self.data.folder.path(name_of(file)) for file in files]

    def knows(self, log: KnownLog | None, options: int | None = None) -> bool:
        return any(each is log and options in (None, each.options) for each in self.logs)

    @property
    def horizon(self) -> int:
        """In microseconds."""
        millis = self.snapshot.ledger.horizon
        return -(1 << 62) if millis is None else millis * 1000

    def _table(self, name: str, options: int) -> Table:
        ledger = self.snapshot.ledger
        table = self._reader(options).parser.table(name, ledger.totals.get("formats", ()))
        standard = {HITS.name: HITS, EVENTS.name: EVENTS}[name].schema
        stored = {**schema_of(ledger.tables[name]), **standard}
        return table.select(key for key, dtype in table.schema.items() if stored.get(key) == dtype)

    def _prints_at(self, times: pl.Series, tables: Sequence[Table]) -> pl.DataFrame:
        ordered, schemas = np.unique(times.to_numpy()), {t.name: t.schema for t in tables}
        found = [pl.DataFrame(schema=PRINTS)]
        for part, (first, last) in zip(self._parts, self._spans, strict=True):
            inside = ordered[np.searchsorted(ordered, first) : np.searchsorted(ordered, last + 1)]
            if len(inside):
                rows = self.data.read(part, schemas[part.table])
                is_wanted = pl.col("time").dt.epoch("us").is_in(pl.Series(inside).implode())
                found.append(prints(part.table, rows.filter(is_wanted)))
        return pl.concat(found)

    def _align(
        self,
        growth: Growth,
        rows: pl.DataFrame,
        stored: StoredPrints,
        listed: Collection[tuple[int, int]],
    ) -> None:
        text, before = growth.text, None if growth.longer else growth.before
        # A pipe's name says nothing.
        name = "" if text.file.modified is None else text.file.source

        def is_replaced(log: KnownLog | None) -> bool:
            return log is not None and log.source == name and log.end not in listed

        def is_enough(run: Run) -> bool:
            """A rotation may fall between two equal lines, which are then in two files."""
            is_expected = not run.first and bool(before or growth.longer)
            return not name or is_replaced(run.log) or is_expected

        inside = not before or before.is_continued
        start, body = growth.start if before else 0, (start_of(text.head) or [0])[0]
        records = PrintedText(rows, start, text.length, inside, text.is_cut, text.opening, body)

        def is_its_own(run: Run) -> bool:
            """A log that repeats its first lines finds its own earlier records."""
            at = rows["offset"][run.first]
            if not (before and run.shift and 0 <= at + run.shift < before.length):
                return False
            return self._line(text.file, at + run.shift) == self._line(text.file, at)

        runs = [run for run in stored.runs(records, is_enough) if not is_its_own(run)]
        is_held = np.zeros(rows.height, bool)
        for run in runs:
            is_held[run.first : run.stop] = True
            growth.held.append(_stretch(run, runs, rows["offset"], text.length))
        if not (growth.before or is_held.all()):
            alike = (log for log in self.logs if log.opening == text.opening and is_replaced(log))
            replaced = max((log.length for log in alike), default=0)
            growth.is_edited |= is_edited(rows, is_held, stored, name, replaced)

    def _line(self, file: Piece, at: int) -> bytes:
        with self._reader(0).open(file, at) as log:
            return log.file.readline(PROBE_BYTES)

    def _parse(
        self, pieces: Sequence[Piece], options: int, tables: Sequence[Table], mask: Mask
    ) -> Iterator[tuple[Rows, Totals]]:
        parser = self._reader(options).parser
        reader = TaskReader(self._storage_for, parser.options.encoding, parser.find_record)
        for block in reader.blocks(tuple(with_datings(pieces, self._storage_for, parser))):
            parsed = parser.parse(block.segments, tables)
            parsed.totals.damaged = block.damaged
            yield to_store(parsed.records, parsed, mask).records, parsed.totals

    def last_record(self, part: NewPart) -> Iterator[tuple[Rows, Totals]]:
        """The rows that were made of the bytes which a part reads again."""
        file, log, (start, end), _ = part
        if not log or start == end:
            return
        piece = replace(file, source=log.source, within=(start, end))
        shifted = pl.col("offset") + (log.length - end)
        for rows, totals in self._parse([piece], log.options, [HITS, EVENTS], self._mask):
            if totals.damaged:
                raise FileGone(file.source)
            rows = {name: each.with_columns(shifted) for name, each in rows.items()}
            yield self._moved.as_stored(rows, totals, file.modified)

    def find(self, last_record: Rows) -> Iterator[tuple[DataFile, Numbers]]:
        """The files that have these rows, and their numbers there."""
        for table, rows in last_record.items():
            keys = ["source", "offset", "time" if "time" in rows else "line"]
            for file in self.snapshot.files[table]:
                if rows.height and may_hold(file, rows):
                    stored = self.data.read(file, rows.select(keys).schema).with_row_index("row")
                    # A line may be several rows, which pair off one to one.
                    turn, pairs = pl.int_range(pl.len()).over(keys), [*keys, "turn"]
                    rows = rows.with_columns(turn=turn)
                    stored = stored.join(rows, on=keys, how="semi").with_columns(turn=turn)
                    found = stored.join(rows, on=pairs, how="semi")
                    rows = rows.join(found, on=pairs, how="anti").drop("turn")
                    yield file, found["row"].to_numpy()


def _stretch(run: Run, runs: Sequence[Run], offsets: pl.Series, length: int) -> Stretch:
    """With the lines around the records, as far as the stored log has them."""
    follows = any(other.stop == run.first for other in runs)
    above = offsets[run.first - 1] if run.first else 0
    start = above if follows else max(-run.shift, above)
    if run.first and start == above and not follows:
        # What the stored log has above its first record is a header of its own.
        start = offsets[run.first]
    if run.log:
        return Stretch(start, run.log.length - run.shift, run.log)
    return Stretch(start, offsets[run.stop] if run.stop < len(offsets) else length)


def _span(part: DataFile) -> tuple[int, int]:
    return (part.first or 0) * 1000, (part.last or 0) * 1000
