"""Hits and bytes per interval and columns."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from ..model.errors import UsageError
from ..model.intervals import interval_start
from ..model.tables import Table


@dataclass(frozen=True)
class HistogramRules:
    interval: timedelta
    by: tuple[str, ...]
    timezone: str

    def __post_init__(self) -> None:
        if "bytes" in self.by:
            raise UsageError("a histogram sums bytes, so it cannot also be --by bytes")

    @property
    def keys(self) -> list[str]:
        return ["start", *self.by]

    def table(self, hits: Table) -> Table:
        by = {name: hits.schema[name] for name in self.by}
        schema = {
            "start": pl.Datetime("us", self.timezone),
            **by,
            "hits": pl.Int64,
            "bytes": pl.Int64,
        }
        return Table("histogram", schema, tuple(self.keys), "start", input_bytes=hits.input_bytes)

    def count(self, hits: pl.DataFrame) -> pl.DataFrame:
        start = interval_start(self.interval, self.timezone).alias("start")
        return hits.group_by(start, *self.by).agg(
            hits=pl.len().cast(pl.Int64), bytes=pl.col("bytes").sum()
        )

    def merge(self, counts: pl.DataFrame) -> pl.DataFrame:
        return counts.group_by(self.keys).agg(pl.col("hits", "bytes").sum())
