"""The ways in: files, or any collection of lines."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PBegin, PCollection, TaggedOutput
from apache_beam.transforms.window import GlobalWindows, TimestampCombiner
from apache_beam.typehints.typehints import is_consistent_with

from beamlogs.io.ahead import WorkAhead
from beamlogs.io.listing import list_files
from beamlogs.io.planning import Plan, plan_reading
from beamlogs.io.tasks import BLOCK_BYTES, Block, Piece, Task, TaskReader
from beamlogs.model.budget import Budget
from beamlogs.model.options import ParseOptions
from beamlogs.model.tables import REJECTS, Table
from beamlogs.model.totals import Totals
from beamlogs.model.values import to_duration, to_names
from beamlogs.parsing.parser import Parsed, Parser
from beamlogs.parsing.segments import Segment

from .gather import Gather, ListBuffer
from .logs import Logs, as_totals
from .progress import report_read
from .storage import Storages
from .typed import Transform, kind_of, typed

# True: every column. False: leave the table out, and count its records as filtered.
Columns = bool | Iterable[str]
Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_EARLIEST = TimestampCombiner.OUTPUT_AT_EARLIEST


class ReadLogs(Transform):
    """Files, folders and globs in; `Logs` out, in the global window.

    The files are listed, and their first lines checked, when the transform is made. `hits` and
    `events` name the columns to parse: fewer are faster, and never change which lines count.
    """

    def __init__(
        self,
        paths: Paths,
        options: ParseOptions | None = None,
        *,
        hits: Columns = True,
        events: Columns = True,
        exclude: Sequence[str] = (),
        max_bad_records: int | None = None,
        split_bytes: int | None = None,
    ) -> None:
        super().__init__()
        self._parser = Parser(options or ParseOptions())
        patterns = [paths] if isinstance(paths, str | os.PathLike) else paths
        self._storages = Storages()
        files = list_files(
            [os.fspath(path) for path in patterns], self._storages, to_names(exclude)
        )
        self._plan: Plan = plan_reading(files, self._storages, self._parser, split_bytes)
        self._budget = Budget(max_bad_records, self._plan.most_lines)
        self._block_bytes = min(split_bytes or BLOCK_BYTES, BLOCK_BYTES)
        self._tables = [
            replace(table, input_bytes=self._plan.text_bytes)
            for table in _choose_tables(self._parser, self._plan.formats, hits, events)
        ]

    def _also_read(self, name: str, columns: Iterable[str]) -> None:
        """Add those of the columns that the files' formats have to a table."""
        logged = self._parser.table(name, set(self._plan.formats)).schema
        added = {column: logged[column] for column in columns if column in logged}
        self._tables = [t.with_columns(added) if t.name == name else t for t in self._tables]

    def expand(self, begin: PBegin) -> Logs:
        if not isinstance(begin, PBegin):
            raise TypeError(
                "ReadLogs starts a pipeline. For a collection of lines, use ParseLines."
            )
        read = _ReadTasks(
            self._storages,
            self._parser.options,
            self._tables,
            self._budget,
            self._block_bytes,
            self._plan.warnings,
        )
        return _parse(_spread(begin, self._plan), read, self._tables)


class ParseLines(Transform):
    """Strings in; `Logs` out, in the windows of the input.

    An element is a line, or an event with its stack trace. A collection has no order, so `source`
    is the given name, and `offset` counts within the element. On a stream, later windows wait for
    `max_delay`, and a line that is more than that older than its element goes to `rejects`.
    """

    def __init__(
        self,
        options: ParseOptions | None = None,
        *,
        hits: Columns = True,
        events: Columns = True,
        source: str = "lines",
        max_delay: str | timedelta = "5m",
    ) -> None:
        super().__init__()
        # The strings are decoded already.
        self._options = replace(options or ParseOptions(), encoding="utf-8")
        self._source, self._max_delay = source, to_duration(max_delay)
        self._tables = _choose_tables(Parser(self._options), (), hits, events)

    def expand(self, lines: PCollection) -> Logs:
        given = getattr(lines, "element_type", type(lines))
        if not isinstance(lines, PCollection) or not is_consistent_with(given or Any, str | bytes):
            raise TypeError(f"ParseLines takes strings, but was given {kind_of(lines)}.")
        if not lines.is_bounded:
            # That module builds on this one.
            from .streaming.lines import GatherSeconds, parse_live

            lists = lines | beam.ParDo(GatherSeconds())
            return parse_live(lists, self._options, self._tables, self._source, self._max_delay)
        gathered = lines | beam.ParDo(Gather(partial(ListBuffer, BLOCK_BYTES, len)))
        return _parse(
            gathered, _ParseLists(self._options, self._tables, self._source), self._tables
        )


def _choose_tables(
    parser: Parser, formats: Iterable[str], hits: Columns, events: Columns
) -> list[Table]:
    tables = []
    for name, columns in (("hits", hits), ("events", events)):
        if columns is not False:
            table = parser.table(name, set(formats))
            tables.append(table if columns is True else table.select({"time", *to_names(columns)}))
    return tables


def _spread(begin: PBegin, plan: Plan) -> PCollection:
    # Grouping spreads the tasks on every runner. Spark's Reshuffle would leave them in one.
    numbered = beam.Create(list(enumerate(plan.tasks)), reshuffle=False)
    return (
        begin
        | "Tasks" >> numbered.with_output_types(tuple[int, Any])
        # Else the groups would stand at the end of time, and Prism would drop every hit as late.
        | "HoldTime" >> beam.WindowInto(GlobalWindows(), timestamp_combiner=_EARLIEST)
        | beam.GroupByKey()
        | "Plain" >> beam.WindowInto(GlobalWindows())
    )


def _parse(inputs: PCollection, parse: beam.DoFn, tables: list[Table]) -> Logs:
    declared = {name: Table(name, {}) for name in ("hits", "events")}
    declared |= {table.name: table for table in (*tables, REJECTS)}
    outputs = inputs | "Parse" >> beam.ParDo(parse).with_outputs(*declared, main="tallies")
    batches = {name: typed(outputs[name], table) for name, table in declared.items()}
    return Logs(**batches, tallies=as_totals(outputs.tallies))


def _outputs(parsed: Parsed, wrap: Callable[[Any], Any] = lambda value: value) -> Iterator[Any]:
    yield wrap(parsed.totals)
    for name, batch in (*parsed.records.items(), ("rejects", parsed.rejects)):
        if batch.height:
            yield TaggedOutput(name, wrap(batch))


class _ReadTasks(beam.DoFn):
    def __init__(
        self,
        storages: Storages,
        options: ParseOptions,
        tables: list[Table],
        budget: Budget,
        block_bytes: int,
        warnings: frozenset[str],
    ) -> None:
        self._options, self._tables, self._budget = options, tables, budget
        self._storages, self._block_bytes, self._warnings = storages, block_bytes, warnings

    def setup(self) -> None:
        self._parser = Parser(self._options)
        self._reader = TaskReader(
            self._storages, self._options.encoding, self._parser.find_record, self._block_bytes
        )

    def start_bundle(self) -> None:
        self._ahead: WorkAhead[Parsed] = WorkAhead()
        self._so_far = Totals()
        self._unchecked: dict[str, Piece] = {}

    def process(self, group: tuple[int, Iterable[Task]]) -> Iterator[Any]:
        (task,) = group[1]
        self._unchecked |= {piece.source: piece for piece in task if not piece.span}
        for block in self._reader.blocks(task):
            yield from self._emit(self._ahead.submit(partial(self._parse, block)))

    def finish_bundle(self) -> Iterator[Any]:
        yield from self._emit(self._ahead.drain())

    def _parse(self, block: Block) -> Parsed:
        parsed = self._parser.parse(block.segments, self._tables)
        parsed.totals.damaged = block.damaged
        parsed.totals.warnings |= self._warnings
        report_read(block.stored_bytes)
        return parsed

    def _emit(self, results: Iterator[Parsed]) -> Iterator[Any]:
        for parsed in results:
            self._so_far.add(parsed.totals)
            if self._budget.is_spent_by_part(self._so_far):
                # The bad lines may come from damage that shows only at the end of their archive.
                for source in self._unchecked.keys() & self._so_far.rejects_by_source.keys():
                    self._so_far.damaged |= self._reader.find_damage(self._unchecked.pop(source))
            self._budget.check_part(self._so_far)
            yield from _outputs(parsed, GlobalWindows.windowed_value)


class _ParseLists(beam.DoFn):
    def __init__(self, options: ParseOptions, tables: list[Table], source: str) -> None:
        self._options, self._tables, self._source = options, tables, source

    def setup(self) -> None:
        self._parser = Parser(self._options)

    def process(self, lines: list[Any]) -> Iterator[Any]:
        segments = [
            Segment(
                self._source, 0, line if isinstance(line, bytes) else line.encode(errors="replace")
            )
            for line in lines
        ]
        yield from _outputs(self._parser.parse(segments, self._tables))
