"""The words of `flow.py` in this process.

A stage starts wherever items had to wait: at a shuffle, or for a shared result. Stages run in the
order in which they were described, and their workers hand each item down to the next place to wait.
"""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import polars as pl

from ..model.tables import Table
from .buckets import Bucket, Buckets
from .flow import Flow, Grouping, Kind, Output, Shared, Worker
from .packing import QUICK, decode, detach, encode
from .spill import Shelf, Spill
from .threads import Shift, Sink, Stage, run_stages

# So many items are combined at a time.
_COMBINED = 64


@dataclass
class Outlet:
    """Where a flow's items go, and the first and the last stage from which they come."""

    first: int
    last: int
    sinks: list[Callable[[Shift], Sink]] = field(default_factory=list)

    def open(self, shift: Shift) -> list[Sink]:
        return [new(shift) for new in self.sinks]


class LocalRun:
    """Describe the work from `begin`, and then `finish`. Use it in a `with` block."""

    def __init__(self, workers: int | None = None) -> None:
        self.spill, self._workers = Spill(), workers
        self._stages: list[Stage] = []
        self.notes: dict[Any, Any] = {}
        self.begin = LocalFlow(self, Outlet(0, 0))
        self.begin.is_begin = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.spill.close()

    def stage(
        self, tasks: Callable[[int], Sequence[Iterable[Any]]], clear: Callable[[], object] = list
    ) -> Outlet:
        outlet = Outlet(len(self._stages), len(self._stages))
        self._stages.append(Stage(tasks, outlet.open, clear))
        return outlet

    def collected(self, flow: Any) -> list[Any]:
        """A list that holds the flow's items once their stages have run."""
        items: list[Any] = []
        flow._drain(lambda item: items.append(_detached(item)))
        return items

    def finish(self) -> None:
        run_stages(self._stages, self._workers)


class LocalFlow(Flow):
    def __init__(
        self, run: LocalRun, outlet: Outlet, gives: Kind = None, input_bytes: int | None = None
    ) -> None:
        self._run, self._outlet, self.notes = run, outlet, run.notes
        self.table = gives if isinstance(gives, Table) else None
        self.input_bytes = (self.table and self.table.input_bytes) or input_bytes

    def _next(self, outlet: Outlet, gives: Kind = None) -> "LocalFlow":
        return LocalFlow(self._run, outlet, gives, self.input_bytes)

    def _drain(self, add: Callable[[Any], object]) -> None:
        self._outlet.sinks.append(lambda _: _Calls(add))

    def typed(self, table: Table) -> Flow:
        return self._next(self._outlet, table)

    def split(
        self, function: Callable[..., Iterable[Output]], *args: Any, gives: Mapping[str, Kind]
    ) -> dict[str, Flow]:
        return self.work(partial(_Calls, function), *args, gives=gives)

    def work(
        self, new_worker: Callable[[], Worker], *args: Any, gives: Mapping[str, Kind]
    ) -> dict[str, Flow]:
        shared: list[Any] = [each.flow for each in args if isinstance(each, Shared)]
        source = self._outlet
        if any(each._outlet.last >= source.first for each in shared):
            source = self._postponed()
        values = [_value_of(each, self._run) for each in args]
        outlets = {name: Outlet(source.first, source.last) for name in gives}
        source.sinks.append(partial(_Working, new_worker, values, outlets))
        return {name: self._next(outlets[name], kind) for name, kind in gives.items()}

    def _postponed(self) -> Outlet:
        shelf, kept = Shelf(self._run.spill), list[Callable[[], Any]]()
        self._drain(lambda item: kept.append(_shelved(item, shelf)))
        return self._run.stage(lambda _: [_loaded([each]) for each in _taken(kept)], shelf.clear)

    def _regroup(self, grouping: Grouping, label: str) -> Flow:
        return self._bucketed([(self, grouping)]).flat_map(iter)

    def meet(self, grouping: Grouping, other: Flow, others: Grouping) -> Flow:
        return self._bucketed([(self, grouping), (other, others)]).flat_map(_if_both)

    def _bucketed(self, sides: Sequence[tuple[Any, Grouping]]) -> Flow:
        size = (self.input_bytes or 0) * sides[0][1].weight
        buckets = Buckets([grouping for _, grouping in sides], self._run.spill, size)
        for number, (flow, _) in enumerate(sides):
            flow._outlet.sinks.append(lambda _, side=number: buckets.inlet(side))
        return self._next(self._run.stage(buckets.tasks, buckets.clear))

    def group(self) -> Flow:
        shelf, groups = Shelf(self._run.spill), defaultdict(list)
        self._drain(lambda pair: groups[pair[0]].append(_shelved(pair[1], shelf)))

        def tasks(_: int) -> list[Any]:
            return [[(key, _loaded(groups.pop(key)))] for key in sorted(groups)]

        return self._next(self._run.stage(tasks, shelf.clear))

    def combine(self, function: Callable[[Iterable[Any]], Any], gives: Kind = Any) -> Flow:
        done: list[Any] = []
        self._outlet.sinks.append(lambda _: _Combining(function, done))
        return self._next(self._run.stage(lambda _: [[function(_taken(done))]]), gives)

    def join(self, *others: Flow, label: str = "Join") -> Flow:
        parts: list[Any] = [self, *others]
        outlets = [each._outlet for each in parts]
        joined = Outlet(min(o.first for o in outlets), max(o.last for o in outlets))
        for outlet in outlets:
            outlet.sinks.append(partial(_Working, partial(_Calls, _as_it_is), [], {"": joined}))
        return self._next(joined, self.table)

    def start(self, items: Sequence[Any], gives: Kind = Any, label: str = "Start") -> "LocalFlow":
        return self._next(self._run.stage(lambda _: [[item] for item in items]), gives)

    def as_function(self, *results: Any) -> Callable[[Any], list[list[Any]]]:
        """From one item of this flow to what it adds to each of `results`, with no run.

        Nothing between them may wait for other items. Several threads may call it.
        """
        for number, flow in enumerate(results):
            flow._outlet.sinks.append(lambda shift, at=number: _Calls(shift.results[at].append))

        def call(item: Any) -> list[list[Any]]:
            with Shift() as shift:
                shift.take([[item]], self._outlet.open)
            return [shift.results[number] for number in range(len(results))]

        return call


class _Calls:
    """A function as a worker, or as a sink."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.feed = self.add = function

    def finish(self) -> Any:
        return ()


class _Working:
    def __init__(
        self,
        new_worker: Callable[[], Worker],
        values: list[Callable[[], Any]],
        outlets: Mapping[str, Outlet],
        shift: Shift,
    ) -> None:
        self._new_worker, self._values, self._shift = new_worker, values, shift
        self._sinks = {name: outlet.open(shift) for name, outlet in outlets.items()}
        self._worker: Worker | None = None

    def add(self, item: Any) -> None:
        if self._worker is None:
            self._worker = self._new_worker()
            self._shift.callback(getattr(self._worker, "close", list))
        self._hand_down(self._worker.feed(item, *(value() for value in self._values)))

    def finish(self) -> None:
        if self._worker:
            self._hand_down(self._worker.finish())
        for sinks in self._sinks.values():
            for sink in sinks:
                sink.finish()

    def _hand_down(self, outputs: Iterable[Output]) -> None:
        for name, value in outputs:
            self._shift.check()
            for sink in self._sinks[name]:
                sink.add(value)


class _Combining:
    def __init__(self, function: Callable[[Iterable[Any]], Any], done: list[Any]) -> None:
        self._function, self._done, self._held = function, done, list[Any]()

    def add(self, item: Any) -> None:
        self._held.append(_detached(item))
        if len(self._held) >= _COMBINED:
            self._held = [self._function(self._held)]

    def finish(self) -> None:
        self._done += self._held


def _value_of(argument: Any, run: LocalRun) -> Callable[[], Any]:
    if not isinstance(argument, Shared):
        return lambda: argument
    items = run.collected(argument.flow)
    return (lambda: items[0]) if argument.is_single else items.copy


def _detached(item: Any) -> Any:
    return detach(item) if isinstance(item, pl.DataFrame) else item


def _shelved(item: Any, shelf: Shelf) -> Callable[[], Any]:
    is_batch = isinstance(item, pl.DataFrame)
    kept = shelf.keep(encode(item, QUICK) if is_batch else pickle.dumps(item))
    return lambda: decode(kept()) if is_batch else pickle.loads(kept())


def _loaded(kept: Iterable[Callable[[], Any]]) -> Iterator[Any]:
    return (load() for load in kept)


def _taken(items: list[Any]) -> list[Any]:
    taken = items[:]
    items.clear()
    return taken


def _if_both(bucket: Bucket) -> list[Bucket]:
    return [bucket] if all(side is not None for side in bucket) else []


def _as_it_is(item: Any) -> list[Output]:
    return [("", item)]
