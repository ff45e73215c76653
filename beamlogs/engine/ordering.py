"""Sort rows by way of numbers. Polars takes several times as long with more than one key."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from ..model.tables import Table
from .distinct import distinct
from .groups import Numbers, as_integers, fits_integers

# Below this many rows, the steps here cost more than they save.
_FEWEST_ROWS = 2000


def ordered(batch: pl.DataFrame, table: Table) -> pl.DataFrame:
    """The rows in their table's order."""
    if not (order := [key for key in table.order if key.lstrip("-") in table.schema]):
        return batch
    keys = [batch[key.lstrip("-")] for key in order]
    return sorted_by(batch, keys, [key.startswith("-") for key in order])


def sorted_by(
    rows: pl.DataFrame,
    keys: Sequence[pl.Series],
    descending: Sequence[bool] = (),
    nulls_last: bool = True,
) -> pl.DataFrame:
    """The rows in the order of the keys. Ties keep their order."""
    descending = descending or [False] * len(keys)
    if rows.height < _FEWEST_ROWS:
        return rows.sort(keys, descending=descending, nulls_last=nulls_last, maintain_order=True)
    pairs = zip(keys, descending, strict=True)
    digits = [each for pair in pairs for each in _digits(*pair, nulls_last)]
    # Polars picks rows from one chunk ten times as fast as from many.
    return rows.rechunk()[_order(digits, rows.height)]


def ranks(texts: pl.Series) -> pl.Series:
    """Numbers that sort as the texts do."""
    few, codes = distinct(texts)
    return few.rank("ordinal")[codes]


def _digits(key: pl.Series, descending: bool, nulls_last: bool) -> Iterator[Any]:
    """Arrays of unsigned numbers that sort as the key does, the weightiest first."""
    if key.dtype == pl.String:
        key = ranks(key)
    elif not fits_integers(key) or key.dtype == pl.UInt64:
        key = key.rank("dense")
    if key.has_nulls():
        yield (key.is_null().to_numpy() == nulls_last).astype(np.uint64)
    values = as_integers(key, 0)
    yield (values.max() - values if descending else values - values.min()).view(np.uint64)


def _order(digits: list[Any], rows: int) -> Numbers:
    """A radix sort. Each pass packs as many bits as it can above the row's place so far."""
    place_bits = (rows - 1).bit_length()
    places, order = np.arange(rows, dtype=np.uint64), None
    for word in _words(digits, 64 - place_bits):
        packed = (word if order is None else word.take(order)) << place_bits | places
        # NumPy's sort takes four times as long on AMD's Zen 4, and has one thread.
        packed = pl.Series(packed).sort().to_numpy()
        moves = (packed & (1 << place_bits) - 1).view(np.int64)
        order = moves if order is None else order.take(moves)
    return places.view(np.int64) if order is None else order


def _words(digits: list[Any], width: int) -> Iterator[Any]:
    """The digits' bits, cut anew into words of at most that width, the lightest first."""
    word, used = 0, 0
    for digit in reversed(digits):
        bits = int(digit.max()).bit_length()
        while bits:
            taken = min(bits, width - used)
            word |= (digit if taken == bits else digit & (1 << taken) - 1) << used
            used, bits = used + taken, bits - taken
            digit = digit >> taken if bits else digit
            if used == width:
                yield word
                word, used = 0, 0
    if used:
        yield word


def first_of_each(ranked: pl.DataFrame, group: Sequence[str | pl.Expr], top: int) -> pl.DataFrame:
    """The first `top` rows of each group. Its last has, in `rows_cut`, how many others there were.

    It may be applied again to its own results, since the counts add up.
    """
    place, earlier = pl.int_range(1, pl.len() + 1), pl.col("rows_cut").sum()
    cut = pl.when(place == top).then(pl.len().cast(pl.Int64) - top + earlier).otherwise(0)
    counted = ranked.with_columns(rows_cut=ranked.get_column("rows_cut", default=0))
    counted = counted.with_columns(rows_cut=cut.over(group).cast(pl.Int64))
    return counted.filter(place.over(group) <= top)
