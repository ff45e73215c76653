"""Run the user's `Processor` on every record."""

import contextlib
import copy
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from ..engine.flow import Flow, Output, Step, table_of
from ..engine.logs import LogFlows, as_logs
from ..engine.news import count_metrics
from ..model.budget import Budget
from ..model.errors import UsageError, sealed_failure
from ..model.tables import REJECTS, TIME, Schema, Table
from ..model.totals import Totals
from . import columns, hooks
from .columns import RowError, Shape
from .hooks import HookError, Hooks, columns_of
from .processor import Processor, check_processor
from .signals import LineParser


class Processed(NamedTuple):
    """What `Process` gives."""

    # Batches of `processed`.
    rows: Any
    # The input, with the processor's rejects and counters added: give it to `WriteTables`.
    logs: Any


class ProcessStep(Step):
    def __init__(
        self,
        processor: Processor,
        *,
        parser: LineParser | None = None,
        budget: Budget | None = None,
    ) -> None:
        check_processor(processor)
        self._schema, self._code = columns_of(processor), (processor, parser)
        self._reads = None if parser else processor.reads
        self._budget = budget or Budget()
        # Now, so that what cannot be sent to workers is refused at once.
        self._copier()

    def describe(self, given: Any) -> Processed:
        logs = as_logs(given, "Process")
        names = [self._reads] if self._reads else ["hits", "events"]
        read = [name for name in names if table_of(getattr(logs, name), "Process").schema]
        if not read:
            raise TypeError(f"the processor reads {' and '.join(names)}, which were not parsed.")
        if not self._schema and not all(getattr(logs, name).is_bounded for name in read):
            raise UsageError("on a stream, the processor must declare its `columns`")
        # A stream's bundle spans windows, each of which has its own budget.
        budget = self._budget if logs.tallies.is_bounded else Budget()
        logs = self._in_windows(logs)

        run = partial(_RunHooks, self._copier(), self._schema, budget)
        gives = {"rows": pl.DataFrame, "rejects": REJECTS, "tallies": Totals, "shapes": Any}
        outputs = [getattr(logs, name).work(run, gives=gives) for name in read]
        rows, rejects, tallies, shapes = ([each[name] for each in outputs] for name in gives)
        batches = _joined("Rows", *rows)
        if not self._schema:
            shape = _joined("Shapes", *shapes).unwindowed().combine(_merge_shapes)
            batches = batches.map(_conform, shape.single())
        time = "time" if self._schema.get("time") == TIME else None
        logs = logs._replace(rejects=_joined("Rejects", logs.rejects, *rejects))
        table = Table("processed", self._schema, time_column=time)
        return Processed(batches.typed(table), logs.with_totals(*tallies))

    def _in_windows(self, logs: LogFlows) -> LogFlows:
        """A stream's records by the minute, in an order that does not depend on their arrival."""
        if logs.tallies.is_bounded:
            return logs
        minutes = {
            name: records.into_intervals(timedelta(minutes=1), "UTC").merged(by_time)
            for name, records in logs.records().items()
        }
        return logs._replace(**minutes)

    def _copier(self) -> Callable[[], tuple[Any, ...]]:
        """What gives each share of the records a processor of its own."""
        return partial(_copied, self._code)


def by_time(records: pl.DataFrame) -> pl.DataFrame:
    return records.sort(name for name in ("time", "source", "offset") if name in records.columns)


def _copied(code: tuple[Any, ...]) -> tuple[Any, ...]:
    try:
        return copy.deepcopy(code)
    except TypeError as error:
        raise uncopyable(error) from None


def uncopyable(error: Exception) -> UsageError:
    return UsageError(
        f"the processor cannot be sent to workers: {error}. "
        "Open files and connections in before_stream."
    )


def _joined(label: str, first: Flow, *others: Flow) -> Flow:
    return first.join(*others, label=label) if others else first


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


class _RunHooks:
    def __init__(self, code: Callable[[], tuple[Any, ...]], schema: Schema, budget: Budget) -> None:
        self._schema, self._budget, self._so_far = schema, budget, Totals()
        with _explained():
            self._hooks = Hooks(*code())

    def feed(self, batch: pl.DataFrame) -> Iterator[Output]:
        with _explained():
            for output in self._hooks.feed_batch(batch):
                yield from self._emit(output)

    def finish(self) -> Iterator[Output]:
        with _explained():
            yield from self._emit(self._hooks.close())

    def _emit(self, output: hooks.Output) -> Iterator[Output]:
        rejects, totals = output.account()
        count_metrics(rejects=rejects.height, rows=len(output.rows))
        self._so_far.add(totals)
        self._budget.check_part(self._so_far)
        yield "tallies", totals
        if rejects.height:
            yield "rejects", rejects
        if output.rows:
            batch, shape = columns.to_batch(output.rows)
            if self._schema:
                batch = columns.conform(batch, self._schema)
            else:
                yield "shapes", shape
            yield "rows", batch
