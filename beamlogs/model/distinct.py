"""A log repeats its texts, so most work on a column is best done once for each."""

from collections.abc import Callable

import polars as pl
import pyarrow as pa

_VIEW = pa.binary(16)


def as_views(column: pl.Series) -> pa.Array:
    """With no copy: each text is a view of 16 bytes, which holds it or points to it."""
    return column.to_arrow(compat_level=pl.CompatLevel.newest())


def dictionary_encode(texts: pl.Series) -> pa.DictionaryArray:
    """A copy of each text, and for each row that is not null the index of its text."""
    array = as_views(texts)
    valid, views, *data = array.buffers()
    # Equal texts mostly have equal views, which compare without a visit to the text.
    plain = pa.Array.from_buffers(_VIEW, len(array), [valid, views], offset=array.offset)
    by_view = plain.dictionary_encode()
    few = by_view.dictionary
    few = pa.Array.from_buffers(array.type, len(few), [None, few.buffers()[1], *data])
    by_text = few.dictionary_encode()
    codes = by_text.indices.take(by_view.indices).view(pa.uint32())
    return pa.DictionaryArray.from_arrays(codes, by_text.dictionary, safe=False)


def distinct(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each text once, null among them, and for each row the index of its text."""
    encoded = dictionary_encode(texts.cast(pl.String))
    few, codes = pl.Series(texts.name, encoded.dictionary), pl.Series(encoded.indices)
    if codes.has_nulls():
        return few.extend_constant(None, 1), codes.fill_null(len(few))
    return few, codes


def per_text(function: Callable[[pl.Series], pl.Series], texts: pl.Series) -> pl.Series:
    """What a row-wise function makes of the texts. It sees each only once."""
    few, codes = distinct(texts)
    return function(few).gather(codes)
