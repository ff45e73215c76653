"""Run the user's `Processor` on every record."""

import contextlib
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import AsSingleton, PCollection, TaggedOutput
from apache_beam.transforms.window import GlobalWindows
from apache_beam.utils.timestamp import Timestamp
from apache_beam.utils.windowed_value import WindowedValue

from beamlogs.model.budget import Budget
from beamlogs.model.errors import UsageError, sealed_failure
from beamlogs.model.options import ParseOptions
from beamlogs.model.tables import REJECTS, TIME, Schema, Table
from beamlogs.model.totals import Totals
from beamlogs.processing import columns
from beamlogs.processing.columns import RowError, Shape
from beamlogs.processing.hooks import HookError, Hooks, Output, columns_of
from beamlogs.processing.processor import Processor, check_processor
from beamlogs.processing.raw_lines import RAW_LINES, RawLineParser
from beamlogs.processing.signals import LineParser

from .internals import declare, is_windowed, may_hold
from .logs import Logs, as_logs, join_totals
from .parse_lines import parse_strings
from .progress import count_metrics
from .shipping import Shipped, ship
from .streaming.windows import OrderWindows
from .typed import Batch, Transform, table_of, typed


class Processed(NamedTuple):
    """What `Process` gives."""

    # Batches of `processed`.
    rows: PCollection
    # The input, with the processor's rejects and counters added: give it to `WriteTables`.
    logs: Logs


class Process(Transform):
    """`Logs` in, or with `parser`, strings; out, the pair of `rows` and `logs`. Keeps windows.

    `parser` makes a record of a line, or gives None to skip it. Unless the processor declares its
    `columns`, the input must be bounded: the rows wait until all of their columns are known. A
    stream with no windows is cut into minutes, whose records come in the order of time.

    With a parser it also takes the `Logs` of `ReadLogs(raw=True)`. Given that reader's `budget`, it
    fails as soon as it has rejected too many records, and not only when the tables are written.
    """

    def __init__(
        self,
        processor: Processor,
        *,
        parser: LineParser | None = None,
        budget: Budget | None = None,
    ) -> None:
        super().__init__()
        check_processor(processor)
        self._schema = columns_of(processor)
        self._code = ship(processor, parser)
        self._has_parser = parser is not None
        self._reads = None if parser else processor.reads
        self._budget = budget or Budget()

    def expand(self, given: Any) -> Processed:
        logs = self._as_logs(given)
        names = [self._reads] if self._reads else ["hits", "events"]
        read = [name for name in names if table_of(getattr(logs, name), "Process").schema]
        if not read:
            raise TypeError(f"the processor reads {' and '.join(names)}, which were not parsed.")
        if not self._schema and not all(getattr(logs, name).is_bounded for name in read):
            raise UsageError("on a stream, the processor must declare its `columns`")

        budget = self._budget
        if not logs.tallies.is_bounded:
            # A bundle spans windows, each of which has its own budget.
            budget = Budget()
            if not is_windowed(logs.tallies) and not self._has_parser:
                logs |= OrderWindows()
        # A step for each table, since the local runner would hold all that passes a Flatten.
        run = _RunHooks(self._code, self._schema, budget)
        outputs = [
            getattr(logs, name)
            | name >> beam.ParDo(run).with_outputs("rejects", "tallies", "shapes", main="rows")
            for name in read
        ]
        rows = _join("Rows", [each.rows for each in outputs], Batch)
        if not self._schema:
            rows = _unify(rows, _join("Shapes", [each.shapes for each in outputs], Any))
        rejects = _join("Rejects", [logs.rejects, *(o.rejects for o in outputs)], Batch)
        time = "time" if self._schema.get("time") == TIME else None
        return Processed(
            typed(rows, Table("processed", self._schema, time_column=time)),
            logs._replace(
                rejects=typed(rejects, REJECTS),
                tallies=join_totals(logs.tallies, *(each.tallies for each in outputs)),
            ),
        )

    def _as_logs(self, given: Any) -> Logs:
        if not self._has_parser:
            return as_logs(given, "Process")
        if isinstance(given, Logs) and table_of(given.events, "Process").schema == RAW_LINES.schema:
            return given
        if not may_hold(given, str | bytes):
            raise TypeError("Process with a parser takes strings.")
        return parse_strings(given, partial(RawLineParser, ParseOptions()), [RAW_LINES], "lines")


def _join(label: str, parts: list[PCollection], element_type: Any) -> PCollection:
    parts = [declare(part, element_type) for part in parts]
    return parts[0] if len(parts) == 1 else declare(parts | label >> beam.Flatten(), element_type)


def _unify(rows: PCollection, shapes: PCollection) -> PCollection:
    everywhere = shapes | "AnyWindow" >> beam.WindowInto(GlobalWindows())
    shape = everywhere | "AllColumns" >> beam.CombineGlobally(_merge_shapes)
    return rows | "Conform" >> beam.Map(_conform, AsSingleton(shape))


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (RowError, HookError) as error:
        raise sealed_failure(f"the processor failed: {error}") from error


def _merge_shapes(shapes: Iterable[Shape]) -> Shape:
    with _explained():
        return columns.merge_shapes(shapes)


def _conform(batch: pl.DataFrame, shape: Shape) -> pl.DataFrame:
    with _explained():
        return columns.conform(batch, columns.schema_of(shape))


class _RunHooks(beam.DoFn):
    """The hooks run once for each part of a bundle that lies in one window."""

    def __init__(self, code: Shipped, schema: Schema, budget: Budget) -> None:
        self._code, self._schema, self._budget = code, schema, budget

    def start_bundle(self) -> None:
        self._open: dict[Any, tuple[Hooks, Timestamp]] = {}
        self._so_far = Totals()

    def process(
        self,
        batch: pl.DataFrame,
        timestamp: Any = beam.DoFn.TimestampParam,
        window: Any = beam.DoFn.WindowParam,
    ) -> Iterator[Any]:
        with _explained():
            hooks, latest = self._open.get(window) or (Hooks(*self._code.unpack()), timestamp)
            self._open[window] = hooks, max(latest, timestamp)
            for output in hooks.feed_batch(batch):
                yield from self._emit(output, timestamp, window)

    def finish_bundle(self) -> Iterator[Any]:
        with _explained():
            for window, (hooks, latest) in self._open.items():
                yield from self._emit(hooks.close(), latest, window)

    def _emit(self, output: Output, timestamp: Timestamp, window: Any) -> Iterator[Any]:
        def placed(value: Any) -> WindowedValue:
            return WindowedValue(value, timestamp, [window])

        rejects, totals = output.account()
        count_metrics(rejects=rejects.height, rows=len(output.rows))
        self._so_far.add(totals)
        self._budget.check_part(self._so_far)
        yield TaggedOutput("tallies", placed(totals))
        if rejects.height:
            yield TaggedOutput("rejects", placed(rejects))
        if output.rows:
            batch, shape = columns.to_batch(output.rows)
            if self._schema:
                batch = columns.conform(batch, self._schema)
            else:
                yield TaggedOutput("shapes", placed(shape))
            yield placed(batch)
