"""The columns of a processor's rows. A value that fits no column stops the run: none is lost."""

import datetime as dt
import numbers
import re
import typing
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from ..model.errors import UsageError
from ..model.tables import TIME, Schema
from ..model.values import to_utc

# More than this, and the processor is surely using values as column names.
MOST_COLUMNS = 1000

# In the order of testing, since a bool is an int and a datetime is a date.
_DTYPES: dict[Any, Any] = {
    type(None): pl.Null,
    bool: pl.Boolean,
    np.bool_: pl.Boolean,
    numbers.Integral: pl.Int64,
    float: pl.Float64,
    np.float32: pl.Float64,
    str: pl.String,
    dt.datetime: TIME,
    dt.date: pl.Date,
}
_ALLOWED = "str, int, float, bool, datetime, date, or a list of one of those"
# A float holds every whole number up to this one.
_EXACT_IN_FLOAT = 2**53

# By name: the column's earliest place in any row, and its type.
Shape = dict[str, tuple[int, Any]]


class RowError(Exception):
    """A processor's rows cannot be stored. It is a fault of the code, not of one record."""


def declared_schema(columns: Any) -> Schema:
    """The schema of a processor's `columns`."""
    if not isinstance(columns, Mapping) or not columns:
        raise UsageError('a processor\'s `columns` must be like {"path": str, "hits": int}')
    try:
        return {_checked(name): _declared_dtype(name, hint) for name, hint in columns.items()}
    except RowError as error:
        raise UsageError(str(error)) from None


def _declared_dtype(name: str, hint: Any) -> Any:
    inner = [each for each in typing.get_args(hint) if each is not type(None)]
    if len(inner) != 1:
        return _scalar_dtype(name, hint)
    if typing.get_origin(hint) is list:
        return pl.List(_scalar_dtype(name, inner[0]))
    # Every column may be null, so `str | None` is `str`.
    return _declared_dtype(name, inner[0]) if isinstance(None, hint) else _scalar_dtype(name, hint)


def _scalar_dtype(name: str, kind: Any) -> Any:
    for base, dtype in _DTYPES.items():
        if isinstance(kind, type) and issubclass(kind, base):
            return dtype
    shown = kind.__name__ if isinstance(kind, type) else kind
    raise RowError(f"column '{name}' cannot hold a {shown}. Use {_ALLOWED}.")


def _checked(name: Any) -> str:
    # Names go into CSV headers, where one that starts with `=` would be a formula.
    if not isinstance(name, str) or not re.match(r"\w", name) or not name.isprintable():
        raise RowError(f"a column's name must be text that starts with a letter: {name!r:.100}")
    return name


def to_batch(rows: list[dict[str, Any]]) -> tuple[pl.DataFrame, Shape]:
    """The rows with every column that any of them has."""
    places: dict[str, int] = {}
    for names in set(map(tuple, rows)):
        if not names:
            raise RowError("a row must have at least one column")
        for place, name in enumerate(names):
            places[_checked(name)] = min(place, places.get(name, place))
    _check_width(places)
    batch = pl.DataFrame({name: _column(name, [row.get(name) for row in rows]) for name in places})
    return batch, {name: (places[name], dtype) for name, dtype in batch.schema.items()}


def _check_width(columns: Mapping[str, Any]) -> None:
    if len(columns) > MOST_COLUMNS:
        raise RowError(f"the rows have more than {MOST_COLUMNS:,} different columns")


def _column(name: str, values: list[Any]) -> pl.Series:
    if set(map(type, values)) - {type(None)} not in ({list}, {tuple}, {list, tuple}):
        return _scalars(name, values)
    items = _scalars(name, [item for value in values for item in value or ()])
    # The checked items, in lists of the same lengths.
    rest = iter(items.to_list())
    lists = [None if value is None else [next(rest) for _ in value] for value in values]
    return pl.Series(lists, dtype=pl.List(items.dtype))


def _scalars(name: str, values: list[Any]) -> pl.Series:
    kinds = set(map(type, values))
    if kinds & {list, tuple}:
        raise RowError(f"column '{name}' must hold flat lists in all rows or in none")
    dtype: Any = pl.Null
    for kind in kinds:
        dtype = _common(name, dtype, _scalar_dtype(name, kind))
    if dtype == TIME:
        values = [value and to_utc(value) for value in values]
    elif dtype == pl.Float64 and len(kinds - {float, type(None)}):
        whole = (abs(int(value)) for value in values if isinstance(value, numbers.Integral))
        _check_exact(name, max(whole, default=0) <= _EXACT_IN_FLOAT)
        values = [None if value is None else float(value) for value in values]
    elif np.bool_ in kinds:
        values = [None if value is None else bool(value) for value in values]
    try:
        return pl.Series(values, dtype=dtype)
    except (TypeError, OverflowError, UnicodeError) as error:
        limit = "whole numbers must fit in 64 bits" if dtype == pl.Int64 else error
        raise RowError(f"column '{name}' cannot be stored: {limit}") from None


def _check_exact(name: str, exact: bool) -> None:
    if not exact:
        raise RowError(f"column '{name}' holds floats, and an int too large to be one exactly")


def _common(name: str, one: Any, other: Any) -> Any:
    """The type that holds the values of both."""
    if one == other or pl.Null in (one, other):
        return other if one == pl.Null else one
    if isinstance(one, pl.List) and isinstance(other, pl.List):
        return pl.List(_common(name, one.inner, other.inner))
    kinds = sorted(map(_python_name, (one, other)))
    if kinds != ["float", "int"]:
        raise RowError(f"column '{name}' holds both {kinds[0]} and {kinds[1]} values")
    return pl.Float64


def _python_name(dtype: Any) -> str:
    return dtype.to_python().__name__


def merge_shapes(shapes: Iterable[Shape]) -> Shape:
    """The same whatever the order of the shapes."""
    merged: Shape = {}
    for shape in shapes:
        for name, (place, dtype) in shape.items():
            earliest, so_far = merged.get(name, (place, dtype))
            merged[name] = min(place, earliest), _common(name, so_far, dtype)
        _check_width(merged)
    return merged


def schema_of(shape: Shape) -> Schema:
    """The columns in order. One that never had a value is text."""

    def settled(dtype: Any) -> Any:
        if isinstance(dtype, pl.List):
            return pl.List(settled(dtype.inner))
        return pl.String if dtype == pl.Null else dtype

    names = sorted(shape, key=lambda name: (shape[name][0], name))
    return {name: settled(shape[name][1]) for name in names}


def conform(batch: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """The batch with exactly these columns. Those that it lacks are null."""
    for name, dtype in batch.schema.items():
        if name not in schema:
            raise RowError(f"a row has the column '{name}', which is not among its `columns`")
        if _common(name, dtype, schema[name]) != schema[name]:
            raise RowError(f"column '{name}' is declared as int, but holds a float")
        if dtype != schema[name] and dtype in (pl.Int64, pl.List(pl.Int64)):
            whole = batch[name].explode() if dtype.is_nested() else batch[name]
            _check_exact(name, whole.is_between(-_EXACT_IN_FLOAT, _EXACT_IN_FLOAT).all())
    missing = {name: pl.lit(None) for name in schema if name not in batch.schema}
    return batch.with_columns(**missing).select(list(schema)).cast(dict(schema))  # type: ignore[arg-type]
