"""Measures per interval and columns."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from ..model.intervals import interval_start
from ..model.tables import Table
from .measures import Measures, to_measures


@dataclass(frozen=True)
class HistogramRules:
    interval: timedelta
    by: tuple[str, ...]
    timezone: str
    # Beside hits and bytes, or for events beside their count.
    more: tuple[str, ...] = ()
    records: str = "hits"
    visitor: str = "ip_ua"
    anonymize_ip: bool = False

    def __post_init__(self) -> None:
        _ = self.measures

    @property
    def measures(self) -> Measures:
        always = ("count",) if self.records == "events" else ("hits", "bytes")
        names = to_measures([*always, *self.more])
        return Measures(names, tuple(self.keys), self.records, self.visitor, self.anonymize_ip)

    @property
    def keys(self) -> list[str]:
        return ["start", *self.by]

    def table(self, records: Table) -> Table:
        by = {name: records.schema[name] for name in self.by}
        schema = {"start": pl.Datetime("us", self.timezone), **by, **self.measures.schema}
        keys = tuple(self.keys)
        return Table("histogram", schema, keys, "start", input_bytes=records.input_bytes)

    def count(self, records: pl.DataFrame) -> pl.DataFrame:
        return self.measures.count(
            records.with_columns(start=interval_start(self.interval, self.timezone))
        )

    def merge(self, counts: pl.DataFrame) -> pl.DataFrame:
        return self.measures.merge(counts)

    def finish(self, counts: pl.DataFrame) -> pl.DataFrame:
        return self.measures.finish(counts)
