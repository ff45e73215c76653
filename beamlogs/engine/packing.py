"""A batch as bytes, for a shuffle: Arrow IPC, in which a text that repeats stands once."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from .distinct import as_views, dictionary_encode, from_arrow, repeats
from .groups import Groups, numbered

_WAS_TEXT = {b"beamlogs": b"text"}
# A batch's buffers are too small to be worth handing to other threads.
_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)
# For rows that cross a network, or wait on DirectRunner in memory without a limit.
_SMALL = pa.ipc.IpcWriteOptions(compression=pa.Codec("zstd", 1), use_threads=False)
# It takes half the time, and two thirds more room.
QUICK = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


def encode(batch: pl.DataFrame, how: pa.ipc.IpcWriteOptions = _SMALL) -> bytes:
    return _written(_to_arrow(batch), how)


def encode_split(
    batch: pl.DataFrame, *keys: pl.Expr, how: pa.ipc.IpcWriteOptions = _SMALL
) -> Iterator[tuple[tuple[Any, ...], bytes]]:
    """The rows of each distinct value of the keys, in their order, each as `encode` packs them."""
    named = {f"_key{index}": key for index, key in enumerate(keys)}
    groups, table = Groups(batch.with_columns(**named)[list(named)]), _to_arrow(batch)
    for key, rows in zip(groups.keys.iter_rows(), groups.rows(), strict=True):
        yield key, _written(table if len(groups) == 1 else _taken(table, rows), how)


def decode(*packed: bytes) -> pl.DataFrame:
    """One batch of all their rows."""
    return _from_arrow(
        [pa.ipc.open_stream(each, options=_ONE_THREAD).read_all() for each in packed]
    )


def detach(batch: pl.DataFrame) -> pl.DataFrame:
    """The batch to keep. Texts are views, and a few would keep their whole block alive."""
    wasteful = [column.name for column in batch if _holds_more(column)]
    return batch.with_columns(_from_arrow([_to_arrow(batch[wasteful])])) if wasteful else batch


def _holds_more(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype.is_nested() or column.dtype == pl.Binary
    held = {each.address: each.size for part in as_views(column) for each in part.buffers()[2:]}
    return sum(held.values()) > column.estimated_size()


def _written(table: pa.Table, how: pa.ipc.IpcWriteOptions) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=how) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def _to_arrow(batch: pl.DataFrame) -> pa.Table:
    """With the text of the batch's own rows only."""
    repeating = [column.name for column in batch if repeats(column)]
    table = batch.with_columns(pl.lit(None).alias(name) for name in repeating).rechunk().to_arrow()
    for name in repeating:
        column = _dictionary(*dictionary_encode(batch[name]))
        field = pa.field(name, column.type, metadata=_WAS_TEXT)
        table = table.set_column(batch.get_column_index(name), field, column)
    return table


def _taken(table: pa.Table, rows: Any) -> pa.Table:
    table = table.take(_as_arrow(rows))
    for index, field in enumerate(table.schema):
        # A dictionary that is small beside the rows is not worth cutting down.
        coded = table[index].chunk(0)
        if field.metadata == _WAS_TEXT and coded.dictionary.nbytes > 2 * len(rows):
            old_codes = _as_numpy(coded.indices)
            codes, firsts = numbered([old_codes.astype(np.int64)], len(rows))
            column = _dictionary(coded.dictionary.take(_as_arrow(old_codes.take(firsts))), codes)
            table = table.set_column(index, field.with_type(column.type), column)
    return table


def _dictionary(texts: pa.Array, codes: Any) -> pa.DictionaryArray:
    narrow = codes.astype(np.uint16 if len(texts) <= 1 << 16 else np.uint32)
    return pa.DictionaryArray.from_arrays(_as_arrow(narrow), texts, safe=False)


def _as_arrow(numbers: Any) -> pa.Array:
    # `pa.array` would first import pandas, and so would `to_numpy` below.
    type = pa.from_numpy_dtype(numbers.dtype)
    return pa.Array.from_buffers(type, len(numbers), [None, pa.py_buffer(numbers)])


def _as_numpy(numbers: pa.Array) -> Any:
    return pl.Series(numbers).to_numpy()


def _from_arrow(tables: list[pa.Table]) -> pl.DataFrame:
    return pl.DataFrame(_united(name, tables) for name in tables[0].column_names)


def _united(name: str, tables: Iterable[pa.Table]) -> pl.Series:
    parts = [table.select([name]) for table in tables]
    if not any(part.field(0).metadata == _WAS_TEXT for part in parts):
        # By way of a table, since only its field's metadata tells an Enum.
        return pl.DataFrame(pa.concat_tables(parts)).to_series().rechunk()
    coded = [_as_coded(array) for part in parts for array in part[0].chunks]
    # Null indices, as earlier releases wrote them into a stream's state, stay null.
    codes = pl.concat([from_arrow(each.indices).cast(pl.UInt32) for each in coded], rechunk=True)
    starts = np.cumsum([0, *(len(each.dictionary) for each in coded[:-1])], dtype=np.uint32)
    codes += pl.Series(starts.repeat([len(each) for each in coded]))
    # The gathered strings are views of the dictionary, so the batch stays small in memory.
    return from_arrow(pa.concat_arrays([each.dictionary for each in coded]), name)[codes]


def _as_coded(array: pa.Array) -> pa.DictionaryArray:
    is_coded = pa.types.is_dictionary(array.type)
    return array if is_coded else _dictionary(array, np.arange(len(array)))
