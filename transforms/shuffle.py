"""Shuffle batches by key. Whole tables travel, one per bucket: single rows would be too slow."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import PCollection
from apache_beam.transforms.window import FixedWindows, GlobalWindows, TimestampedValue
from apache_beam.utils.timestamp import Duration, Timestamp

from beamlogs.engine.batches import BatchBuffer, Merge, bucket_of
from beamlogs.engine.buckets import gathered_bytes
from beamlogs.engine.flow import Grouping
from beamlogs.engine.packing import decode, encode_split

from .gather import Gather
from .typed import Transform

# The logs behind one bucket. Its rows take a small part of that in a worker's memory.
_INPUT_PER_BUCKET = 192 << 20
# Enough to spread a small input over a few slots. With no size known, enough for a large one.
_FEWEST_BUCKETS, _UNSIZED_BUCKETS, _MOST_BUCKETS = 4, 32, 16_384
# Below this, the fixed cost of each bucket's queries is most of the run.
_TINY_INPUT, _TINY_BUCKETS = 4 << 20, 2
# Counts by interval need fewer buckets, each of which is cut again by its windows.
_INTERVAL_SHARE = 3
# In a bounded run a window holds many intervals, or short ones would be millions of elements.
_INTERVALS_PER_WINDOW, _SHORTEST_WINDOW = 24, timedelta(days=1)
_MICROSECOND = timedelta(microseconds=1)

_Keyed = tuple[int, bytes]


def bucket_count(input_bytes: int | None, weight: int = 1) -> int:
    if input_bytes is None:
        return _UNSIZED_BUCKETS
    if input_bytes < _TINY_INPUT:
        return _TINY_BUCKETS
    return min(max(input_bytes * weight // _INPUT_PER_BUCKET, _FEWEST_BUCKETS), _MOST_BUCKETS)


class _Shuffle(Transform):
    def __init__(self, grouping: Grouping, buckets: int) -> None:
        self._grouping, self._buckets = grouping, buckets


class IntoBuckets(_Shuffle):
    """Batches in; (bucket, bytes) out, with equal keys in one bucket. Keeps windows."""

    def expand(self, batches: PCollection) -> PCollection:
        # A stream's windows are many and small.
        buckets = self._buckets if batches.is_bounded else 1
        by = list(self._grouping.by)
        return _gather(batches, self._grouping) | beam.FlatMap(_by_bucket, by, buckets)


class Regroup(_Shuffle):
    """Batches in; out, per window, one merged batch for each bucket."""

    def expand(self, batches: PCollection) -> PCollection:
        packed = batches | IntoBuckets(self._grouping, self._buckets)
        return packed | beam.GroupByKey() | beam.Map(_unite, self._grouping.merge)


class Meet(Transform):
    """Two collections of batches in; out, a pair of merged batches for each bucket of both."""

    def __init__(self, groupings: Sequence[Grouping], buckets: int) -> None:
        self._groupings, self._buckets = groupings, buckets

    def expand(self, sides: Sequence[PCollection]) -> PCollection:
        packed = tuple(
            side | f"Side {number}" >> IntoBuckets(self._groupings[number], self._buckets)
            for number, side in enumerate(sides)
        )
        merges = [grouping.merge for grouping in self._groupings]
        return packed | beam.CoGroupByKey() | beam.FlatMap(_unite_sides, merges)


class RegroupByInterval(_Shuffle):
    """Like `Regroup`, through the fixed window of each row's `start`. Out in the global window."""

    def expand(self, batches: PCollection) -> PCollection:
        grouping = self._grouping
        assert grouping.interval
        size = max(grouping.interval * _INTERVALS_PER_WINDOW, _SHORTEST_WINDOW) // _MICROSECOND
        buckets = max(self._buckets // _INTERVAL_SHARE, min(self._buckets, _FEWEST_BUCKETS))
        keyed = beam.FlatMap(_by_window, size, list(grouping.by), buckets).with_output_types(_Keyed)
        return (
            _gather(batches, grouping)
            | keyed
            | beam.WindowInto(FixedWindows(Duration(micros=size)))
            | beam.GroupByKey()
            | beam.Map(_unite, grouping.merge)
            | "IntoGlobalWindow" >> beam.WindowInto(GlobalWindows())
        )


def _gather(batches: PCollection, grouping: Grouping) -> PCollection:
    gather = Gather(partial(BatchBuffer, gathered_bytes(grouping), grouping.merge))
    return batches | beam.ParDo(gather).with_output_types(pl.DataFrame)


def _by_bucket(batch: pl.DataFrame, by: list[str], buckets: int) -> Iterator[_Keyed]:
    for (bucket,), packed in encode_split(batch, bucket_of(by, buckets)):
        yield bucket, packed


def _by_window(batch: pl.DataFrame, size: int, by: list[str], buckets: int) -> Iterator[Any]:
    window = pl.col("start").to_physical() // size * size
    for (start, bucket), packed in encode_split(batch, window, bucket_of(by, buckets)):
        yield TimestampedValue((bucket, packed), Timestamp(micros=start))


def _unite(group: tuple[int, Iterable[bytes]], merge: Merge | None) -> pl.DataFrame:
    whole = decode(*group[1])
    return merge(whole) if merge else whole


def _unite_sides(group: Any, merges: list[Merge | None]) -> Iterator[Any]:
    if all(sides := [list(side) for side in group[1]]):
        yield tuple(_unite((0, side), merge) for side, merge in zip(sides, merges, strict=True))
