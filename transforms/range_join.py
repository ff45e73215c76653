"""Join rows to ranges: by side input, or by a shuffle on blocks of keys."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import AsIter, PCollection
from apache_beam.transforms.window import GlobalWindows
from apache_beam.utils.shared import Shared

from beamlogs.columns.range_rows import conform_ranges, ranges_from_rows
from beamlogs.columns.ranges import Find, RangeIndex, RangeRules, to_join
from beamlogs.columns.scales import BlockSize, scale_for
from beamlogs.engine.batches import BatchBuffer
from beamlogs.model.errors import UsageError, unknown_name

from .gather import Gather, ListBuffer
from .logs import records_of
from .rows import from_beam
from .shuffle import bucket_count
from .typed import Transform, find_table, table_of, typed

_KeyedBatch = tuple[int, pl.DataFrame]
_RANGES_PER_BATCH = 50_000
# Gathered before rows are dealt, so that each bucket's share is worth an element.
_GATHERED_BYTES = 32 << 20


class RangeJoin(Transform):
    """Batches of any table in and out, with the columns of the range that holds each row's `on`.

    `ranges` is a Polars frame, or a bounded PCollection of batches, dicts, named tuples or Beam
    rows. `columns` gives the name and type of each column to add; frames and batches need none.
    Ranges may not overlap, and a null bound is open. A row in no range gets nulls.

    `side_input` gives all ranges to every worker, and keeps windows. `shuffle` brings rows and
    ranges together by blocks of `block_size`, and its output is in the global window.
    """

    def __init__(
        self,
        ranges: PCollection | pl.DataFrame,
        *,
        on: str,
        columns: Mapping[str, Any] | None = None,
        start: str = "start",
        end: str = "end",
        inclusive_end: bool = True,
        join: str = "side_input",
        block_size: BlockSize | None = None,
    ) -> None:
        self._ranges, self._on, self._bounds = ranges, on, (start, end)
        self._inclusive_end, self._join, self._block_size = inclusive_end, to_join(join), block_size
        known = ranges if isinstance(ranges, pl.DataFrame) else find_table(ranges)
        if known is not None:
            for name in sorted({start, end, *(columns or ())} - set(known.schema)):
                raise unknown_name("column of the ranges", name, known.schema)
            columns = columns or {k: v for k, v in known.schema.items() if k not in (start, end)}
        if not columns:
            raise UsageError('RangeJoin needs the columns to add, such as columns={"name": str}')
        self._values = dict(pl.DataFrame(schema=dict(columns)).schema)

    @property
    def columns(self) -> set[str]:
        """The columns of its input that it reads."""
        return {self._on}

    def expand(self, given: Any) -> PCollection:
        rows = records_of(given, "hits")
        table = table_of(rows, "RangeJoin", columns=self.columns)
        if taken := sorted(set(self._values) & set(table.schema)):
            raise UsageError(f"RangeJoin cannot add {taken}: its {table.name} have them already")
        key = table.empty().schema[self._on]
        scale = scale_for(key, self._block_size)
        rules = RangeRules(self._on, self._values, scale, self._inclusive_end)
        ranges = self._as_batches(rows, key)
        if self._join == "shuffle":
            return rows | JoinByShuffle(
                rules, ranges, getattr(find_table(self._ranges), "input_bytes", 0)
            )
        return rows | JoinBySideInput(rules, ranges, partial(index_ranges, rules))

    def _as_batches(self, rows: PCollection, key: Any) -> PCollection | list[pl.DataFrame]:
        ranges, shape = self._ranges, (self._bounds, key, self._values)
        if isinstance(ranges, pl.DataFrame):
            slices = list(conform_ranges(ranges, *shape).iter_slices(_RANGES_PER_BATCH))
            # In a stream Flink cannot decode a Python side input, so these travel with the step.
            if not rows.is_bounded:
                return slices
            return rows.pipeline | beam.Create(slices).with_output_types(pl.DataFrame)
        if not ranges.is_bounded:
            raise UsageError("RangeJoin needs a bounded collection of ranges")
        is_batches = find_table(ranges) is not None
        ranges |= "RangesIntoGlobalWindow" >> beam.WindowInto(GlobalWindows())
        if is_batches:
            return ranges | beam.Map(conform_ranges, *shape).with_output_types(pl.DataFrame)
        return (
            ranges
            | beam.Map(_as_dict)
            | beam.ParDo(Gather(partial(ListBuffer, _RANGES_PER_BATCH)))
            | beam.Map(ranges_from_rows, *shape).with_output_types(pl.DataFrame)
        )


def _as_dict(row: Any) -> dict[str, Any]:
    return {
        name: from_beam(value)
        for name, value in (row if isinstance(row, dict) else row._asdict()).items()
    }


def index_ranges(rules: RangeRules, ranges: Iterable[pl.DataFrame]) -> Find:
    return RangeIndex(rules, ranges).find


class JoinBySideInput(Transform):
    """Batches in and out, searched in the index that each worker builds of `parts`.

    Those are a PCollection, or an iterable that each worker goes through by itself.
    """

    def __init__(self, rules: RangeRules, parts: Any, index: Callable[[Any], Find]) -> None:
        self._rules, self._parts, self._index = rules, parts, index

    def expand(self, rows: PCollection) -> PCollection:
        table = table_of(rows, "RangeJoin").with_columns(self._rules.values)
        search = _Search(self._rules, self._index)
        parts = AsIter(self._parts) if isinstance(self._parts, PCollection) else self._parts
        return typed(rows | "Search" >> beam.ParDo(search, parts), table)


class _Search(beam.DoFn):
    def __init__(self, rules: RangeRules, index: Callable[[Any], Find]) -> None:
        self._rules, self._index = rules, index
        self._shared = Shared()
        # `Shared` holds the index weakly: it lives as long as one of the worker's threads has it.
        self._find: Find | None = None

    def process(self, batch: pl.DataFrame, parts: Any) -> Iterator[pl.DataFrame]:
        find = self._find or self._shared.acquire(lambda: partial(self._index(parts)))
        self._find = find
        yield self._rules.attach(batch, find)


class JoinByShuffle(Transform):
    """Batches in and out, each row searched among the ranges of its block. In the global window."""

    def __init__(self, rules: RangeRules, ranges: PCollection, range_bytes: int | None) -> None:
        self._rules, self._ranges, self._range_bytes = rules, ranges, range_bytes

    def expand(self, rows: PCollection) -> PCollection:
        if not rows.is_bounded:
            raise UsageError("the shuffle join needs bounded input. Use side_input on a stream.")
        rules, table = self._rules, table_of(rows, "RangeJoin")
        # Odd, since the busy blocks are often those with round numbers.
        buckets = max(bucket_count(table.input_bytes), bucket_count(self._range_bytes)) | 1
        sides = {
            "rows": rows
            | beam.WindowInto(GlobalWindows())
            | beam.ParDo(Gather(partial(BatchBuffer, _GATHERED_BYTES))).with_output_types(
                pl.DataFrame
            )
            | "RowsByBlock"
            >> beam.FlatMap(rules.deal_rows, buckets).with_output_types(_KeyedBatch),
            "ranges": self._ranges
            | "RangesByBlock"
            >> beam.FlatMap(rules.deal_ranges, buckets).with_output_types(_KeyedBatch),
        }
        joined = sides | beam.CoGroupByKey() | "Search" >> beam.FlatMap(_search_bucket, rules)
        return typed(joined, table.with_columns(rules.values))


def _search_bucket(group: Any, rules: RangeRules) -> Iterator[pl.DataFrame]:
    _, sides = group
    index = RangeIndex(rules, sides["ranges"])
    for batch in sides["rows"]:
        yield rules.attach(batch, index.find)
