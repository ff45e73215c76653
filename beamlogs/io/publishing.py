"""The way out: tables as folders of parts, and `summary.json` last of all."""

import os
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any

import polars as pl

from ..engine.batches import BatchBuffer
from ..engine.flow import Flow, Output, Step, conformed, table_of
from ..engine.logs import LogFlows, as_logs
from ..engine.news import count_metrics
from ..engine.packing import QUICK, decode, encode
from ..model.budget import Budget
from ..model.errors import UsageError, sealed_failure, unknown_name
from ..model.options import OUTPUT_FORMATS
from ..model.tables import Table
from ..model.totals import Totals, add_up
from ..model.values import to_duration
from .access import Access
from .folder import SUMMARY, OutputFolder, Staged, first_part
from .parts import PART_BYTES, stage_parts
from .sql import DAY_COLUMN, SQL_FILES, sql_files, sql_warnings
from .storage import limited
from .storages import output_folder

# A table's name, and a batch's size and bytes. It passes several steps, and is packed only once.
_Remainder = tuple[str, int, bytes]


def note_access(run: Flow, access: Access) -> None:
    """A reader tells who may use its logs, for the steps that write."""
    run.notes[Access] = access & run.notes.get(Access, Access())


def as_closed_as_logs(folder: OutputFolder, run: Flow) -> OutputFolder:
    return replace(folder, storage=limited(folder.storage, run.notes.get(Access, Access())))


class WriteTablesStep(Step):
    def __init__(
        self,
        directory: str | os.PathLike[str],
        output_format: str = "csv",
        *,
        logs: Any = None,
        max_bad_records: int | None = None,
        files: Sequence[Any] = (),
        partition_by: str | None = None,
        sql: bool = False,
        budget_window: str | timedelta | None = None,
    ) -> None:
        if partition_by not in (None, "day"):
            raise UsageError(f"partition_by must be 'day' or None, not '{partition_by}'")
        if sql and output_format != "parquet":
            raise UsageError("sql declares Parquet tables only")
        if output_format not in OUTPUT_FORMATS:
            raise unknown_name("output format", output_format, OUTPUT_FORMATS)
        self._folder = output_folder(directory)
        self._format, self._budget = output_format, Budget(max_bad_records)
        self._logs, self._files = logs, list(files) if isinstance(files, Iterable) else [files]
        self._by_day, self._with_sql = partition_by == "day", sql
        self._budget_window = to_duration(budget_window) if budget_window else None

    def discard(self) -> None:
        """Remove what a run that has failed or was stopped had written, and free the folder."""
        self._folder.discard_staged()

    def describe(self, given: Mapping[str, Flow]) -> Flow:
        if not isinstance(given, Mapping) or not given:
            raise TypeError('WriteTables takes a dict of tables, such as {"hits": logs.hits}.')
        tables = {name: self._table(name, each) for name, each in given.items()}
        if not all(name.replace("-", "_").isidentifier() for name in tables):
            raise UsageError(f"table names take letters, digits, _ and - only: {list(tables)}")
        first, inputs = next(iter(given.values())), dict(given)
        if logs := self._logs and as_logs(first.adopt(self._logs), "WriteTables"):
            inputs = {"rejects": logs.rejects} | inputs
            tables = {"rejects": self._table("rejects", logs.rejects)} | tables
        self.tables = tables
        self._folder = as_closed_as_logs(self._folder, first)
        if not all(batches.is_bounded for batches in inputs.values()):
            if self._files:
                raise UsageError("a stream has no end at which to publish `files`")
            return self._write_stream(given, tables, logs)
        first_parts = [first_part(name, self._format) for name in tables]
        self._folder.check_usable([*first_parts, *(SQL_FILES if self._with_sql else ())])

        place = _Place(self._folder, tables, self._format)
        staged = _stage(inputs, place)
        staged += (each.map(place.stage_file, gives=Staged) for each in first.adopt(self._files))
        tallies = logs.tallies.unwindowed() if logs else first.start([Totals()], Totals)
        files, total = (
            staged[0].join(*staged[1:]).shared(),
            tallies.combine(add_up, Totals).single(),
        )
        # A step of the run, since a template's launcher does not wait for the job to end.
        return first.once().map(
            _publish, place, files, total, self._budget, self._with_sql, gives=Any
        )

    def _write_stream(
        self, given: Mapping[str, Flow], tables: Mapping[str, Table], logs: LogFlows | None
    ) -> Flow:
        raise NotImplementedError("only Beam's flows are unbounded")

    def _table(self, name: str, batches: Flow) -> Table:
        table = replace(table_of(batches, "WriteTables"), name=name)
        if not (self._by_day and table.time_column):
            return table
        if DAY_COLUMN in map(str.lower, table.schema):
            raise UsageError(
                f"--partition_by day names its folders {DAY_COLUMN}, and so is a field of the "
                "logs. Give the field another name."
            )
        return replace(table, day_partition=DAY_COLUMN)


@dataclass(frozen=True)
class _Place:
    folder: OutputFolder
    tables: Mapping[str, Table]
    format: str

    def part_bytes(self, name: str) -> int:
        return self.tables[name].part_bytes or PART_BYTES

    def choose_part(self, remainder: _Remainder, sizes: Counter[str]) -> tuple[Any, bytes]:
        name, _, batch = remainder
        parts = 1 if self.tables[name].ranked else sizes[name] // self.part_bytes(name) + 1
        return (name, random.randrange(parts)), batch

    def stage_remainders(self, group: tuple[tuple[str, int], Iterable[bytes]]) -> Iterator[Staged]:
        (name, _), batches = group
        return stage_parts(self.folder, self.tables[name], decode(*batches), self.format)

    def stage_file(self, file: tuple[str, bytes]) -> Staged:
        name, data = file
        if not re.fullmatch(r"\w[\w. -]*", name) or name == SUMMARY:
            raise sealed_failure(f"WriteTables cannot give a file the name '{name}'")
        return self.folder.stage(data, name)


def _stage(inputs: Mapping[str, Flow], place: _Place) -> list[Flow]:
    """Full parts are written where they arise. Only the remainders are shuffled."""
    gives = {"staged": Staged, "left": _Remainder}
    outputs = [
        batches.unwindowed().work(partial(_StageFullParts, place, name), gives=gives)
        for name, batches in inputs.items()
    ]
    left = outputs[0]["left"].join(*(each["left"] for each in outputs[1:]))
    sizes = left.map(_weigh, gives=Any).combine(_add_sizes).single()
    parts = left.map(place.choose_part, sizes, gives=tuple[tuple[str, int], bytes]).group()
    return [
        *(each["staged"] for each in outputs),
        parts.flat_map(place.stage_remainders, gives=Staged),
    ]


class _StageFullParts:
    def __init__(self, place: _Place, name: str) -> None:
        self._place, self._table = place, place.tables[name]
        self._buffer = BatchBuffer(place.part_bytes(name))

    def feed(self, batch: pl.DataFrame) -> Iterator[Output]:
        place, batch = self._place, conformed(batch, self._table, "WriteTables")
        count_metrics(rows_written=batch.height)
        if batch.height and self._buffer.add(batch) and not self._table.ranked:
            # One part of many is in no overall order anyway, and sorting text is slow.
            roughly = replace(self._table, order=self._table.order[:1])
            for part in stage_parts(place.folder, roughly, self._buffer.take(), place.format):
                yield "staged", part

    def finish(self) -> Iterator[Output]:
        if self._buffer:
            batch = self._buffer.take()
            yield "left", (self._table.name, int(batch.estimated_size()), encode(batch, QUICK))


def _weigh(remainder: _Remainder) -> Counter[str]:
    return Counter({remainder[0]: remainder[1]})


def _add_sizes(sizes: Iterable[Counter[str]]) -> Counter[str]:
    return sum(map(Counter, sizes), Counter())


def _publish(
    _: Any, place: _Place, staged: list[Staged], totals: Totals, budget: Budget, with_sql: bool
) -> dict[str, Any]:
    budget.check_whole(totals)
    folder, files = place.folder, list(staged)
    rows: Counter[str | None] = Counter()
    for file in files:
        rows[file.table] += file.rows
    for name, table in place.tables.items():
        # An empty table still tells its columns.
        if not rows[name] and not table.day_partition:
            files += stage_parts(folder, table, table.empty(), place.format)
    summary = totals.summary({name: rows[name] for name in place.tables})
    if with_sql:
        # A partitioned table with no rows has no folder.
        written = [t for t in place.tables.values() if rows[t.name] or not t.day_partition]
        scripts = sql_files(written, folder.root, "cloudfront" in totals.formats)
        files += (folder.stage(text, name) for name, text in scripts.items())
        summary["warnings"] += sql_warnings(written, folder.root)
    folder.publish(files, place.format, summary)
    return summary
