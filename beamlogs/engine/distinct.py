"""A log repeats its texts, so most work on a column is best done once for each."""

import hashlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from .native import HAS_SCANNER, scanner

# Below this many rows a dictionary costs more than it saves.
_FEWEST_ROWS = 64
# A log repeats itself within a few lines, if at all.
_SAMPLED_ROWS = 1024


def from_arrow(array: pa.Array, name: str = "") -> pl.Series:
    """With no copy. Given the array itself, Polars would first import `pyarrow.compute`."""
    return pl.Series(SimpleNamespace(__arrow_c_array__=array.__arrow_c_array__)).alias(name)


def as_views(column: pl.Series) -> list[pa.Array]:
    """Its chunks, with no copy: each text is a view of 16 bytes, which holds it or points to it."""
    chunks = column.get_chunks() if column.n_chunks() > 1 else [column]
    return [chunk.to_arrow(compat_level=pl.CompatLevel.newest()) for chunk in chunks]


def dictionary_encode(texts: pl.Series) -> tuple[pa.Array, Any]:
    """A copy of each text, null among them, and each row's index among those."""
    if HAS_SCANNER:
        offsets, data, codes = scanner.distinct(_chunks_of(texts))
        few = _texts_of(offsets, data)
    else:
        encoded = as_views(texts.rechunk())[0].dictionary_encode()
        few = encoded.dictionary.cast(pa.large_string())
        codes = pl.Series(encoded.indices).fill_null(len(few)).cast(pl.UInt32).to_numpy()
    return pa.concat_arrays([few, pa.nulls(1, few.type)]) if texts.has_nulls() else few, codes


def _chunks_of(texts: pl.Series) -> list[Any]:
    chunks = []
    for chunk in as_views(texts):
        valid, views, *data = (np.frombuffer(each or b"", np.uint8) for each in chunk.buffers())
        chunks.append((chunk.offset, len(chunk), valid if chunk.null_count else None, views, data))
    return chunks


def _texts_of(offsets: Any, data: Any) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def repeats(column: pl.Series) -> bool:
    """Whether it is text of which a dictionary is worth making."""
    if column.dtype != pl.String or len(column) < _FEWEST_ROWS:
        return False
    sample = column.head(_SAMPLED_ROWS)
    return len(dictionary_encode(sample)[0]) < 0.98 * len(sample)


def distinct(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each text once, null among them, and for each row the index of its text."""
    few, codes = dictionary_encode(texts if texts.dtype == pl.String else texts.cast(pl.String))
    return from_arrow(few, texts.name), pl.Series(codes)


def per_text(function: Callable[[pl.Series], pl.Series], texts: pl.Series) -> pl.Series:
    """What a row-wise function makes of the texts. It sees each only once."""
    few, codes = distinct(texts)
    return function(few)[codes]


def digests(texts: pl.Series, digits: int) -> pl.Series:
    """So many hex digits of each text's BLAKE2s digest. No text may be null."""
    if not HAS_SCANNER:
        encoded = texts.cast(pl.Binary).to_list()
        hexes = [hashlib.blake2s(each).hexdigest()[:digits] for each in encoded]
        return pl.Series(hexes, dtype=pl.String)
    offsets = np.arange(len(texts) + 1, dtype=np.int64) * digits
    return from_arrow(_texts_of(offsets, scanner.blake2s(_chunks_of(texts), digits)))
