"""The errors of application logs, by their message patterns."""

from collections.abc import Iterable

import polars as pl

from ..analysis.patterns.shapes import shapes_of
from ..analysis.patterns.tables import Templates, shortlist
from .aggregates import (
    COUNT_ONLY,
    HOUR,
    LONGEST_NAME,
    SLOT,
    aggregate,
    interval_name,
    local_day,
)

ERROR_LEVELS = ("ERROR", "FATAL")
# Also hexadecimal ones, such as request ids.
_NUMBER = r"(?-u)\b[0-9a-f]*[0-9][0-9a-f]*\b|[0-9]+"
_IS_ERROR = pl.col("level").is_in(ERROR_LEVELS)
_MESSAGE = pl.col("message").fill_null("")


def message_aggregates(events: pl.DataFrame) -> pl.DataFrame:
    """For `error_messages`: errors by their first line, with its numbers masked."""
    text = _MESSAGE.str.extract(r"^([^\n]{0,300})").str.replace_all(_NUMBER, "#")
    errors = events.filter(_IS_ERROR)
    return aggregate(errors, "message", text, "level", day=None, count=1, **COUNT_ONLY)


def count_errors(events: pl.DataFrame) -> pl.DataFrame:
    """Errors by `shape`, `level` and slot, with the times of the first and the last."""
    errors = events.filter(_IS_ERROR)
    rows = errors.select(
        "level",
        shape=shapes_of(errors["message"]),
        slot=interval_name(SLOT, "UTC"),
        count=pl.lit(1, pl.Int64),
        time="time",
        last="time",
        example=_MESSAGE.str.head(LONGEST_NAME),
    )
    return merge_errors(rows)


def merge_errors(counts: pl.DataFrame) -> pl.DataFrame:
    """Only a shape's earliest slot keeps an example: of its earliest, the first by alphabet."""
    time = pl.col("time")
    example = pl.when(time == time.min().over("shape", "level")).then("example")
    return (
        counts.with_columns(example=example)
        .group_by("level", "shape", "slot")
        .agg(pl.sum("count"), time.min(), pl.max("last"), pl.min("example"))
    )


def shapes_to_mine(counts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """From errors whose shapes' counts are complete, or from its own results."""
    none = pl.DataFrame(schema={"shape": pl.String, "count": pl.Int64})
    return shortlist(pl.concat([none, *(each.select(none.columns) for each in counts)]))


def error_aggregates(counts: pl.DataFrame, templates: Templates, zone: str) -> pl.DataFrame:
    """An error's name is its level, a space and its template."""
    rows = counts.with_columns(templates.of_shapes(counts["shape"])).with_columns(
        name=pl.format("{} {}", "level", "template"), day=local_day(zone), **COUNT_ONLY
    )
    # The least of these details is the pattern's example, and the greatest amount its last time.
    seen = rows.group_by("name").agg(
        detail=pl.format("{} {}", pl.col("time").dt.to_string("%FT%T%.6fZ"), "example").min(),
        amount=pl.col("last").max().dt.epoch("s"),
    )
    undated = {"day": None, "bot": None, "count": 0, "views": 0}
    return pl.concat(
        [
            aggregate(rows, "error", "name"),
            aggregate(rows, "error_hour", "name", interval_name(HOUR, zone)),
            aggregate(rows, "level_burst", "slot", "template"),
            aggregate(seen, "error_seen", "name", "detail", **undated),
        ]
    )
