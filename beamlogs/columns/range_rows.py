"""A user's ranges as batches whose bounds compare exactly with the key."""

from typing import Any

import polars as pl

from ..model.errors import UsageError, sealed_failure
from ..model.tables import Schema
from .ranges import END, START


def conform_ranges(
    ranges: pl.DataFrame, bounds: tuple[str, str], key: Any, values: Schema
) -> pl.DataFrame:
    start, end = (_as_key(ranges[name], key) for name in bounds)
    added = (pl.col(name).cast(dtype) for name, dtype in values.items())
    return ranges.select(start.alias(START), end.alias(END), *added)


def ranges_from_rows(
    rows: list[dict[str, Any]], bounds: tuple[str, str], key: Any, values: Schema
) -> pl.DataFrame:
    try:
        columns = {name: [row[name] for row in rows] for name in (*bounds, *values)}
    except KeyError as error:
        raise sealed_failure(f"a range has no field {error}") from None
    return conform_ranges(pl.DataFrame(columns, strict=False), bounds, key, values)


def _as_key(bound: pl.Series, key: Any) -> pl.Series:
    given = bound.dtype
    if key == pl.Datetime and given in (pl.Datetime, pl.Date):
        return bound.cast(key)
    if given in (key, pl.Null) or (given.is_numeric() and key.is_float()):
        return bound.cast(key)
    if given.is_numeric() and key.is_numeric():
        # A cast would make 1 of 1.5, and so move the bound.
        exact = bound.cast(key, strict=False)
        if exact.eq_missing(bound).all():
            return exact
    raise UsageError(f"the ranges' '{bound.name}' ({given}) does not fit the key's type, {key}")
