"""The words of `beamlogs.engine.flow` on Beam, and the transform that runs a step."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any
from weakref import WeakKeyDictionary

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import AsList, AsSingleton, PBegin, PCollection, TaggedOutput
from apache_beam.transforms.window import GlobalWindows, TimestampCombiner
from apache_beam.utils.timestamp import Timestamp
from apache_beam.utils.windowed_value import WindowedValue

from beamlogs.engine.flow import Flow, Grouping, Kind, Output, Shared, Step, Worker
from beamlogs.engine.logs import LogFlows
from beamlogs.model.tables import Table

from . import shuffle
from .internals import declare, declare_unbounded, is_windowed, unused_label
from .logs import Logs
from .streaming.windows import IntoIntervals, WholeWindows
from .typed import Batch, Transform, find_table, kind_of, typed

# The public transform of each step that has one.
_TRANSFORMS: dict[type, type["StepTransform"]] = {}
_NOTES: WeakKeyDictionary[beam.Pipeline, dict[Any, Any]] = WeakKeyDictionary()


class StepTransform(Transform):
    """Derive a transform from its step and from this, in that order."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        _TRANSFORMS.setdefault(cls.__bases__[0], cls)

    def expand(self, given: Any) -> Any:
        return as_collections(self.describe(as_flows(given)))


class _PrivateStep(Transform):
    def __init__(self, step: Step) -> None:
        super().__init__(type(step).__name__.removesuffix("Step"))
        self._step = step

    def expand(self, given: Any) -> Any:
        return as_collections(self._step.describe(as_flows(given)))


def _transform_of(step: Step) -> Any:
    if isinstance(step, StepTransform):
        return step
    if not (public := _TRANSFORMS.get(type(step))):
        return _PrivateStep(step)
    transform = object.__new__(public)
    # One state, so that the step knows what the transform learns as it is applied.
    transform.__dict__ = vars(step)
    Transform.__init__(transform)
    return transform


def as_flows(given: Any) -> Any:
    """With a flow in place of each collection."""
    if isinstance(given, PCollection | PBegin):
        return BeamFlow(given, find_table(given))
    return _inside(given, as_flows, Logs, LogFlows)


def as_collections(given: Any) -> Any:
    if isinstance(given, BeamFlow):
        return given.collection
    return _inside(given, as_collections, LogFlows, Logs)


def _inside(given: Any, change: Callable[[Any], Any], old_logs: type, new_logs: type) -> Any:
    if isinstance(given, dict):
        return {name: change(each) for name, each in given.items()}
    if not isinstance(given, tuple | list):
        return given
    kind = new_logs if isinstance(given, old_logs) else type(given)
    return getattr(kind, "_make", kind)(map(change, given))


class BeamFlow(Flow):
    """Flink finds a stream's state by the number of its steps and the labels of its shuffles."""

    def __init__(self, collection: Any, table: Table | None, input_bytes: int | None = None):
        self.collection, self.table = collection, table
        self.input_bytes = (table and table.input_bytes) or input_bytes
        self.notes = _NOTES.setdefault(collection.pipeline, {})
        self.is_begin, self.is_bounded = isinstance(collection, PBegin), collection.is_bounded
        self.is_windowed = not self.is_begin and is_windowed(collection)

    @property
    def kind(self) -> str:
        return kind_of(self.collection)

    def apply(self, label: str, transform: Any, given: Any = None) -> Any:
        """A transform of Beam's own, under a label that is free."""
        label = unused_label(self.collection.pipeline, label)
        return (self.collection if given is None else given) | label >> transform

    def holding(self, collection: PCollection, kind: Kind = pl.DataFrame) -> "BeamFlow":
        """A collection that came of this flow."""
        if isinstance(kind, Table):
            kind = replace(kind, input_bytes=kind.input_bytes or self.input_bytes)
            return BeamFlow(typed(collection, kind), kind)
        declare(collection, Batch if kind is pl.DataFrame else kind)
        return BeamFlow(collection, None, self.input_bytes)

    def _alike(self, collection: PCollection) -> Flow:
        return self.holding(collection, self.table or self.collection.element_type)

    def typed(self, table: Table) -> Flow:
        return self.holding(self.collection, table)

    def split(
        self, function: Callable[..., Iterable[Output]], *args: Any, gives: Mapping[str, Kind]
    ) -> dict[str, Flow]:
        return self._do(_Split(function, next(iter(gives))), function, args, gives)

    def work(
        self, new_worker: Callable[[], Worker], *args: Any, gives: Mapping[str, Kind]
    ) -> dict[str, Flow]:
        return self._do(_Work(new_worker, next(iter(gives))), new_worker, args or [None], gives)

    def _do(
        self, do: beam.DoFn, named_after: Any, args: Sequence[Any], gives: Mapping[str, Kind]
    ) -> dict[str, Flow]:
        main, *others = gives
        step, label = beam.ParDo(do, *map(_side_input, args)), _name_of(named_after)
        if not others:
            return {main: self.holding(self.apply(label, step), gives[main])}
        outputs = self.apply(label, step.with_outputs(*others, main=main))
        for name in () if self.is_bounded else others:
            declare_unbounded(outputs[name])
        return {name: self.holding(outputs[name], kind) for name, kind in gives.items()}

    def _regroup(self, grouping: Grouping, label: str) -> Flow:
        buckets = shuffle.bucket_count(self.input_bytes, grouping.weight)
        if not grouping.interval:
            return self.holding(self.apply(label, shuffle.Regroup(grouping, buckets)))
        if self.is_bounded:
            return self.holding(self.apply(label, shuffle.RegroupByInterval(grouping, buckets)))
        assert grouping.merge
        return self.holding(self.collection | WholeWindows(grouping.merge))

    def meet(self, grouping: Grouping, other: Flow, others: Grouping) -> Flow:
        meet = shuffle.Meet([grouping, others], shuffle.bucket_count(self.input_bytes))
        pairs = self.apply("Meet", meet, as_collections((self, other)))
        return self.holding(pairs, tuple[Batch, Batch])

    def group(self) -> Flow:
        return BeamFlow(self.apply("GroupByKey", beam.GroupByKey()), None, self.input_bytes)

    def combine(self, function: Callable[[Iterable[Any]], Any], gives: Kind = Any) -> Flow:
        return self.holding(self.apply(_name_of(function), beam.CombineGlobally(function)), gives)

    def join(self, *others: Flow, label: str = "Join") -> Flow:
        # Portable runners cannot flatten collections whose coders differ.
        kind = self.collection.element_type
        parts = [declare(each, kind) for each in as_collections([self, *others])]
        return self._alike(self.apply(label, beam.Flatten(), parts))

    def start(self, items: Sequence[Any], gives: Kind = Any, label: str = "Start") -> Flow:
        return self.holding(self.apply(label, beam.Create(items), self.collection.pipeline), gives)

    def spread(self, tasks: Sequence[Any]) -> Flow:
        return self.holding(self.apply("Tasks", _Spread(tasks), self.collection.pipeline), Any)

    def once(self) -> Flow:
        return self.holding(self.apply("Once", beam.Impulse(), self.collection.pipeline), bytes)

    def unwindowed(self) -> Flow:
        if not self.is_windowed:
            return self
        return self._alike(self.apply("Unwindow", beam.WindowInto(GlobalWindows())))

    def into_intervals(self, interval: timedelta, zone: str, column: str = "time") -> Flow:
        if self.is_bounded:
            return self
        return self._alike(self.collection | IntoIntervals(interval, zone, column))

    def adopt(self, argument: Any) -> Any:
        return as_flows(argument)

    def nest(self, step: Step, given: Any, label: str | None) -> Any:
        transform = _transform_of(step)
        return as_flows(self.apply(label or transform.label, transform, as_collections(given)))


def _side_input(argument: Any) -> Any:
    if not isinstance(argument, Shared):
        return argument
    return (AsSingleton if argument.is_single else AsList)(as_collections(argument.flow))


def _name_of(function: Any) -> str:
    """`CountShapes` for `count_shapes`, however it is wrapped."""
    while hasattr(function, "func"):
        wrapped = function.args[:1]
        function = wrapped[0] if wrapped and callable(wrapped[0]) else function.func
    name = getattr(function, "__name__", type(function).__name__)
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


class _Split(beam.DoFn):
    def __init__(self, function: Callable[..., Iterable[Output]], main: str) -> None:
        self._function, self._main = function, main

    def process(self, item: Any, *args: Any) -> Iterator[Any]:
        for name, value in self._function(item, *args):
            yield value if name == self._main else TaggedOutput(name, value)


class _Work(beam.DoFn):
    """What a worker gives at its end stands at the time of its latest item."""

    def __init__(self, new_worker: Callable[[], Worker], main: str) -> None:
        self._new_worker, self._main = new_worker, main
        self._open: dict[Any, tuple[Worker, Timestamp]] = {}

    def start_bundle(self) -> None:
        self._open = {}

    def process(
        self,
        item: Any,
        shared: Any,
        time: Any = beam.DoFn.TimestampParam,
        window: Any = beam.DoFn.WindowParam,
    ) -> Iterator[Any]:
        worker, latest = self._open.get(window) or (self._new_worker(), time)
        self._open[window] = worker, max(latest, time)
        return self._placed(worker.feed(item, *[shared] * (shared is not None)), time, window)

    def finish_bundle(self) -> Iterator[Any]:
        for window, (worker, latest) in self._open.items():
            yield from self._placed(worker.finish(), latest, window)
        self._open = {}

    def teardown(self) -> None:
        # A later step may have failed the bundle.
        for worker, _ in self._open.values():
            getattr(worker, "close", list)()

    def _placed(self, outputs: Iterable[Output], time: Timestamp, window: Any) -> Iterator[Any]:
        for name, value in outputs:
            placed = WindowedValue(value, time, [window])
            yield placed if name == self._main else TaggedOutput(name, placed)


class _Spread(Transform):
    """Grouping spreads tasks on every runner. Spark's Reshuffle would leave them in one."""

    def __init__(self, tasks: Sequence[Any]) -> None:
        self._tasks = tasks

    def expand(self, begin: PBegin) -> PCollection:
        earliest = TimestampCombiner.OUTPUT_AT_EARLIEST
        return (
            begin
            | beam.Create(list(enumerate(self._tasks)), reshuffle=False).with_output_types(
                tuple[int, Any]
            )
            # Else the groups would stand at the end of time, and Prism would drop all as late.
            | "HoldTime" >> beam.WindowInto(GlobalWindows(), timestamp_combiner=earliest)
            | beam.GroupByKey()
            | "Plain" >> beam.WindowInto(GlobalWindows())
            | beam.FlatMap(_values)
        )


def _values(group: tuple[int, Iterable[Any]]) -> Iterable[Any]:
    return group[1]
