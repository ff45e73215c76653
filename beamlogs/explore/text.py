"""Values on their way to the page."""

from typing import Any

import polars as pl

from ..io.encoding import with_text_times


def as_text(rows: pl.DataFrame, timezone: str) -> pl.DataFrame:
    """JavaScript would round a large number, and JSON has no NaN."""
    local = rows.with_columns(pl.selectors.datetime().dt.convert_time_zone(timezone))
    return with_text_times(local).cast(pl.String)


def as_rows(rows: pl.DataFrame) -> list[dict[str, Any]]:
    """With times in seconds since 1970, as the charts and tables take them."""
    return rows.with_columns(pl.selectors.datetime().dt.epoch("us") / 1e6).to_dicts()
