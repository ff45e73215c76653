"""Group rows by way of numbers, in a fraction of the time that Polars takes with several keys.

Most methods of a Series plan a query, which costs as much as the work on 20,000 rows, and holds the
GIL. Indexing and `cast` do not, so this module and its neighbours keep to those, and to NumPy.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from .distinct import dictionary_encode, from_arrow
from .native import HAS_SCANNER, scanner

Numbers = np.ndarray[Any, np.dtype[np.int64]]
_WIDEST = np.iinfo(np.int64)


class Groups:
    """The groups of equal rows, in the order in which they first appear. Nulls are equal."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self._rows = rows
        varied = [column for column in rows if column.null_count() < len(column)]
        self._texts = {
            column.name: dictionary_encode(column) for column in varied if column.dtype == pl.String
        }
        integers = [codes.astype(np.int64) for _, codes in self._texts.values()]
        integers += [
            each for column in varied if column.dtype != pl.String for each in _integers(column)
        ]
        self.numbers, self.first_rows = numbered(integers, rows.height)

    def __len__(self) -> int:
        return len(self.first_rows)

    @cached_property
    def keys(self) -> pl.DataFrame:
        """A row for each group. Its texts are copies, which keep no block of a log alive."""
        firsts = pl.Series(self.first_rows)
        return pl.DataFrame(
            from_arrow(coded[0], column.name)[pl.Series(coded[1].take(self.first_rows))]
            if (coded := self._texts.get(column.name))
            else column.rechunk()[firsts]
            for column in self._rows
        )

    def rows(self) -> list[Numbers]:
        """Those of each group, in order."""
        # NumPy sorts numbers of 16 bits by counting.
        narrow = self.numbers.astype(np.uint16) if len(self) <= 1 << 16 else self.numbers
        ends = self.count().to_numpy().cumsum()
        return np.split(narrow.argsort(kind="stable"), ends)[:-1]

    def count(self) -> pl.Series:
        return pl.Series(np.bincount(self.numbers, minlength=len(self)), dtype=pl.Int64)

    def sum(self, values: pl.Series) -> pl.Series:
        """Of numbers or booleans. Nulls add nothing."""
        if values.dtype.is_float() or values.dtype.is_decimal():
            addends = values.cast(pl.Float64).fill_null(0).to_numpy()
        else:
            addends = as_integers(values, 0)
        return self._reduced(np.add, addends, 0).alias(values.name)

    def n_unique(self, values: pl.DataFrame, among: pl.Series | None = None) -> pl.Series:
        """How many distinct rows of the values each group has. Null is a value."""
        rows = values.hstack([pl.Series("_group", self.numbers)])
        rows = rows if among is None else rows.filter(among)
        groups = rows["_group"].to_numpy().take(Groups(rows).first_rows)
        return pl.Series(np.bincount(groups, minlength=len(self)), dtype=pl.UInt32)

    def min(self, values: pl.Series) -> pl.Series:
        """Of integers or times. It is null where all of a group's are."""
        return self._extreme(np.minimum, values, _WIDEST.max)

    def max(self, values: pl.Series) -> pl.Series:
        return self._extreme(np.maximum, values, _WIDEST.min)

    def _extreme(self, pick: np.ufunc, values: pl.Series, worst: int) -> pl.Series:
        picked = self._reduced(pick, as_integers(values, worst), worst)
        if values.has_nulls():
            picked = picked.set(self.sum(values.is_not_null()) == 0, None)
        return picked.cast(values.dtype).alias(values.name)

    def _reduced(self, step: np.ufunc, values: Any, start: int) -> pl.Series:
        results = np.full(len(self), start, values.dtype)
        step.at(results, self.numbers, values)
        return pl.Series(results)


def summed(rows: pl.DataFrame, keys: Sequence[str], measures: Sequence[str]) -> pl.DataFrame:
    """`group_by` the keys, with the sum of each measure."""
    groups = Groups(rows[list(keys)])
    return groups.keys.hstack([groups.sum(rows[name]) for name in measures])


def counted(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """Each distinct row, with the number of its kind in a column of that name."""
    groups = Groups(rows)
    return groups.keys.hstack([groups.count().alias(name)])


def unique(rows: pl.DataFrame) -> pl.DataFrame:
    return Groups(rows).keys


def on_distinct(
    rows: pl.DataFrame, function: Callable[[pl.DataFrame], pl.DataFrame]
) -> pl.DataFrame:
    """The columns that a row-wise function makes of the rows, worked out once for each distinct."""
    groups = Groups(rows)
    return function(groups.keys)[groups.numbers]


def numbered(columns: list[Numbers], rows: int) -> tuple[Numbers, Any]:
    """For each row, the number of its group of equal rows; and for each group, its first row."""
    if HAS_SCANNER:
        return scanner.groups(rows, columns)
    return _numbered_by_polars([pl.Series(each) for each in columns or [np.zeros(rows, np.int64)]])


def _numbered_by_polars(columns: list[pl.Series]) -> tuple[Numbers, Any]:
    keys = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
    rows = keys.with_row_index("row")
    first = rows.select(pl.col("row").first().over(keys.columns)).to_series()
    is_first = first == rows["row"]
    numbers = (is_first.cum_sum().cast(pl.Int64) - 1).gather(first)
    return numbers.to_numpy(), is_first.arg_true().to_numpy()


def _integers(column: pl.Series) -> Iterator[Numbers]:
    """Arrays that are all equal just where the column's values are."""
    if fits_integers(column):
        yield as_integers(column, 0)
        if column.has_nulls():
            yield _is_valid(column.rechunk().to_arrow()).astype(np.int64)
    else:
        yield _numbered_by_polars([column])[0]


def fits_integers(column: pl.Series) -> bool:
    type = column.dtype
    is_integer = type.is_integer() and type not in (pl.Int128, pl.UInt128)
    return is_integer or type.is_temporal() or type == pl.Boolean


def as_integers(column: pl.Series, null: int) -> Numbers:
    plain = column.cast(pl.Int64, wrap_numerical=True)
    if not plain.has_nulls():
        return plain.to_numpy()
    array = plain.rechunk().to_arrow()
    values = np.frombuffer(array.buffers()[1], np.int64)[array.offset :][: len(array)]
    return np.where(_is_valid(array), values, null)


def _is_valid(array: pa.Array) -> Any:
    bits = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
    return bits[array.offset :][: len(array)].view(bool)
