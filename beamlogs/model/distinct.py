"""A log repeats its texts, so most work on a column is best done once for each."""

from collections.abc import Callable, Sequence

import polars as pl
import pyarrow as pa

_VIEW = pa.binary(16)
# Below this many rows a dictionary costs more than it saves.
_FEWEST_ROWS = 64
# A log repeats itself within a few lines, if at all.
_SAMPLED_ROWS = 1024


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


def repeats(column: pl.Series) -> bool:
    """Whether it is text of which a dictionary is worth making."""
    if column.dtype != pl.String or len(column) < _FEWEST_ROWS:
        return False
    sample = column.head(_SAMPLED_ROWS)
    return len(as_views(sample).dictionary_encode().dictionary) < 0.98 * len(sample)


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


def aggregated(rows: pl.DataFrame, keys: Sequence[str], *sums: pl.Expr) -> pl.DataFrame:
    """`group_by` and `agg`, which take a fraction of the time with numbers in place of texts.

    The sums must not read the keys that are text.
    """
    coded = {name: distinct(rows[name]) for name in keys if repeats(rows[name])}
    numbered = rows.with_columns(codes.alias(name) for name, (_, codes) in coded.items())
    groups = numbered.group_by(keys).agg(sums)
    return groups.with_columns(few.gather(groups[name]) for name, (few, _) in coded.items())


def sort_key(column: pl.Series) -> pl.Series:
    """A column that sorts as this one does, and faster."""
    return per_text(lambda few: few.rank("ordinal"), column) if repeats(column) else column
