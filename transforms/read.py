"""Read logs from files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PBegin, PCollection
from apache_beam.transforms.window import GlobalWindows, TimestampCombiner

from beamlogs.io.ahead import WorkAhead
from beamlogs.io.listing import list_files
from beamlogs.io.planning import Plan, plan_reading
from beamlogs.io.tasks import BLOCK_BYTES, Block, Piece, Task, TaskReader
from beamlogs.model.budget import Budget
from beamlogs.model.options import ParseOptions
from beamlogs.model.tables import Table
from beamlogs.model.totals import Totals
from beamlogs.model.values import Names, to_names
from beamlogs.parsing.parser import Parsed, Parser
from beamlogs.processing.raw_lines import RAW_LINES, RawLineParser

from .logs import Logs
from .parsing import Columns, choose_tables, outputs_of, parse_with
from .progress import announce
from .storage import Storages
from .typed import Transform

_EARLIEST = TimestampCombiner.OUTPUT_AT_EARLIEST


class ReadLogs(Transform):
    """Files, folders and globs in; `Logs` out, in the global window.

    The files are listed, and their first lines checked, when the transform is made. `hits` and
    `events` are True, False or the columns to parse: fewer are faster, and never change which lines
    count. `if_logged` names more columns, which are read only where the files' formats have them.

    With `raw`, nothing is parsed: `events` holds each line's `source`, `offset` and `line`, for
    `Process` with a parser of your own.

    `plan` tells what the files hold: its `formats`, its `tables`, and their size as `stored_bytes`
    and, by a guess, unpacked as `text_bytes`. `budget` is how many bad records they may have.
    """

    def __init__(
        self,
        paths: Names,
        options: ParseOptions | None = None,
        *,
        hits: Columns = True,
        events: Columns = True,
        exclude: Sequence[str] = (),
        max_bad_records: int | None = None,
        split_bytes: int | None = None,
        if_logged: Iterable[str] = (),
        raw: bool = False,
    ) -> None:
        super().__init__()
        self._new_parser = partial(RawLineParser if raw else Parser, options or ParseOptions())
        self._storages, parser = Storages(), self._new_parser()
        files = list_files(to_names(paths), self._storages, to_names(exclude))
        self.plan: Plan = plan_reading(files, self._storages, parser, split_bytes)
        self.budget = Budget(max_bad_records, self.plan.most_lines)
        self._block_bytes = min(split_bytes or BLOCK_BYTES, BLOCK_BYTES)
        tables = choose_tables(parser, self.plan.formats, hits, events, if_logged)
        self._tables = [
            replace(table, input_bytes=self.plan.text_bytes)
            for table in ([RAW_LINES] if raw else tables)
        ]

    def expand(self, begin: PBegin) -> Logs:
        if not isinstance(begin, PBegin):
            raise TypeError(
                "ReadLogs starts a pipeline. For a collection of lines, use ParseLines."
            )
        read = _ReadTasks(
            self._storages,
            self._new_parser,
            self._tables,
            self.budget,
            self._block_bytes,
            self.plan.warnings,
        )
        return parse_with(_spread(begin, self.plan), read, self._tables)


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


class _ReadTasks(beam.DoFn):
    def __init__(
        self,
        storages: Storages,
        new_parser: Callable[[], Parser],
        tables: list[Table],
        budget: Budget,
        block_bytes: int,
        warnings: frozenset[str],
    ) -> None:
        self._new_parser, self._tables, self._budget = new_parser, tables, budget
        self._storages, self._block_bytes, self._warnings = storages, block_bytes, warnings

    def setup(self) -> None:
        self._parser = self._new_parser()
        self._reader = TaskReader(
            self._storages,
            self._parser.options.encoding,
            self._parser.find_record,
            self._block_bytes,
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
        announce(block.stored_bytes)
        return parsed

    def _emit(self, results: Iterator[Parsed]) -> Iterator[Any]:
        for parsed in results:
            self._so_far.add(parsed.totals)
            if self._budget.is_spent_by_part(self._so_far):
                # The bad lines may come from damage that shows only at the end of their archive.
                for source in self._unchecked.keys() & self._so_far.rejects_by_source.keys():
                    self._so_far.damaged |= self._reader.find_damage(self._unchecked.pop(source))
            self._budget.check_part(self._so_far)
            yield from outputs_of(parsed, GlobalWindows.windowed_value)
