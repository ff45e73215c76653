"""Batches: Arrow data held as Polars frames. How they are packed, gathered and split."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import polars as pl
import pyarrow as pa

from .distinct import as_views, dictionary_encode, repeats

Merge = Callable[[pl.DataFrame], pl.DataFrame]

_WAS_TEXT = {b"beamlogs": b"text"}
# A batch's buffers are too small to be worth handing to other threads.
_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)
_COMPRESSED = pa.ipc.IpcWriteOptions(compression=pa.Codec("zstd", 1), use_threads=False)


def encode(batch: pl.DataFrame) -> bytes:
    """Arrow IPC. Compressed, since the local runner holds several copies of a whole shuffle."""
    table, sink = _to_arrow(batch), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=_COMPRESSED) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def decode(data: bytes) -> pl.DataFrame:
    return _from_arrow(pa.ipc.open_stream(data, options=_ONE_THREAD).read_all())


def detach(batch: pl.DataFrame) -> pl.DataFrame:
    """The batch to keep. Texts are views, and a few would keep their whole block alive."""
    wasteful = [column.name for column in batch if _holds_more(column)]
    return batch.with_columns(_from_arrow(_to_arrow(batch[wasteful]))) if wasteful else batch


def _holds_more(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype.is_nested() or column.dtype == pl.Binary
    texts = as_views(column).buffers()[2:]
    return sum(each.size for each in texts) > column.estimated_size()


def _to_arrow(batch: pl.DataFrame) -> pa.Table:
    """With the text of the batch's own rows only, and a text that repeats once."""
    repeating = [column.name for column in batch if repeats(column)]
    table = batch.with_columns(pl.lit(None).alias(name) for name in repeating).rechunk().to_arrow()
    for name in repeating:
        column = _narrowed(dictionary_encode(batch[name]))
        field = pa.field(name, column.type, metadata=_WAS_TEXT)
        table = table.set_column(batch.get_column_index(name), field, column)
    return table


def _narrowed(column: pa.DictionaryArray) -> pa.DictionaryArray:
    codes = pa.uint16() if len(column.dictionary) <= 1 << 16 else pa.uint32()
    texts = column.dictionary.cast(pa.large_string())
    return pa.DictionaryArray.from_arrays(column.indices.cast(codes), texts, safe=False)


def _from_arrow(table: pa.Table) -> pl.DataFrame:
    return pl.DataFrame(
        _expand(field.name, column)
        if field.metadata == _WAS_TEXT
        # By way of a table, since only its field's metadata tells an Enum.
        else pl.DataFrame(table.select([field.name])).to_series()
        for field, column in zip(table.schema, table.columns, strict=True)
    )


def _expand(name: str, column: pa.ChunkedArray) -> pl.Series:
    # The gathered strings are views of the dictionary, so the batch stays small in memory.
    array = column.chunk(0)
    return pl.Series(name, array.dictionary).gather(pl.Series(array.indices))


class BatchBuffer:
    """Gathers batches up to a size. With `merge`, it shrinks what it holds before giving up."""

    def __init__(self, limit: int, merge: Merge | None = None) -> None:
        self._limit, self._merge = limit, merge
        self._batches: list[pl.DataFrame] = []
        self.size = 0

    def __len__(self) -> int:
        return len(self._batches)

    def add(self, batch: pl.DataFrame) -> bool:
        """Whether the buffer is now full."""
        size = int(batch.estimated_size())
        # Large batches fill the buffer so soon that they keep few blocks alive.
        self._batches.append(batch if size > self._limit // 16 else detach(batch))
        self.size += size
        if self.size > self._limit and self._merge:
            merged = self.take()
            self.size = int(merged.estimated_size())
            is_full = self.size > self._limit // 2
            self._batches = [merged if is_full else detach(merged)]
            return is_full
        return self.size > self._limit

    def take(self) -> pl.DataFrame:
        whole = pl.concat(self._batches)
        needs_merge = len(self._batches) > 1
        self._batches, self.size = [], 0
        return self._merge(whole) if self._merge and needs_merge else whole


def bucket_of(columns: Sequence[str], buckets: int) -> pl.Expr:
    """Each row's bucket. It is the same on every worker that has the same Polars version."""
    if buckets == 1 or not columns:
        return pl.lit(0, pl.Int64)
    return (pl.struct(columns).hash(seed=0) % buckets).cast(pl.Int64)


def split(batch: pl.DataFrame, *keys: pl.Expr) -> Iterator[tuple[tuple[Any, ...], pl.DataFrame]]:
    """The rows of each distinct value of the keys, in their order."""
    named = {f"_key{index}": key for index, key in enumerate(keys)}
    keyed = batch.with_columns(**named)
    yield from keyed.partition_by(list(named), as_dict=True, include_key=False).items()


def map_distinct(values: pl.Series, function: Callable[[Any], Any], dtype: Any) -> pl.Series:
    """Call a Python function once per distinct value. Nulls stay null."""
    distinct = values.unique().drop_nulls()
    results = pl.Series([function(value) for value in distinct.to_list()], dtype=dtype)
    return values.replace_strict(distinct, results, default=None, return_dtype=dtype)


def on_distinct(
    rows: pl.DataFrame, function: Callable[[pl.DataFrame], pl.DataFrame]
) -> pl.DataFrame:
    """The columns that a row-wise function makes of the rows, worked out once for each distinct."""
    numbered = rows.with_row_index("_row")
    first = numbered.select(pl.col("_row").first().over(rows.columns)).to_series()
    is_first = first == numbered["_row"]
    return function(rows.filter(is_first))[(is_first.cum_sum() - 1).gather(first)]


def mend(values: pl.Series, odd: pl.Series, function: Callable[[str], str | None]) -> pl.Series:
    """Replace the few odd strings of a column, by `map_distinct`."""
    if not odd.any():
        return values
    odd = odd.fill_null(False)
    only_odd = pl.select(pl.when(odd).then(values)).to_series()
    return map_distinct(only_odd, function, pl.String).zip_with(odd, values)
