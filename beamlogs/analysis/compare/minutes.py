"""Counts by minute: all that is kept of the records to find incidents and to place a window."""

from collections.abc import Iterable

import polars as pl

from ...model.tables import TIME
from ..measures import is_error

MINUTE = 60_000_000
# Hits that took longer than so many milliseconds. Which of these is slow depends on the site.
SLOW = {f"over_{2**power}_ms": 2**power for power in range(2, 16)}
_COUNTS = ("hits", "errors", "timed", *SLOW, "events", "warning_events", "error_events")


def count_minutes(records: pl.DataFrame, table: str) -> pl.DataFrame:
    """Of `hits` or `events`. It reads `time`, and any of `status`, `duration_ms` and `level`."""
    counted = {}
    if table == "hits" and "status" in records.columns:
        counted["errors"] = is_error(table)
    if table == "hits" and "duration_ms" in records.columns and records["duration_ms"].count():
        counted["timed"] = pl.col("duration_ms").is_not_null()
        counted |= {name: pl.col("duration_ms") > limit for name, limit in SLOW.items()}
    if table == "events" and "level" in records.columns:
        counted["error_events"] = is_error(table)
        counted["warning_events"] = is_error(table) | (pl.col("level") == "WARN")
    start = (pl.col("time").dt.epoch("us") // MINUTE * MINUTE).cast(TIME)
    counts = records.select(start=start, **counted).drop_nulls("start").group_by("start")
    return whole_minutes(counts.agg(pl.len().alias(table), *map(pl.sum, counted)))


def merge_minutes(minutes: pl.DataFrame) -> pl.DataFrame:
    return minutes.group_by("start").sum()


def whole_minutes(minutes: pl.DataFrame) -> pl.DataFrame:
    """With every column of counts, and zeros for those that it lacks."""
    counts = (pl.col(name) if name in minutes.columns else pl.lit(0) for name in _COUNTS)
    named = (count.cast(pl.Int64).alias(name) for count, name in zip(counts, _COUNTS, strict=True))
    return minutes.with_columns(named).select(pl.col("start").cast(TIME), *_COUNTS).fill_null(0)


def in_order(minutes: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """One row for each minute with a record, with its number since 1970 as `minute`."""
    empty = pl.DataFrame(schema={"start": TIME})
    merged = merge_minutes(pl.concat(map(whole_minutes, [empty, *minutes])))
    return merged.sort("start").with_columns(minute=pl.col("start").dt.epoch("us") // MINUTE)
