"""Count the levels of application logs, and the matches of a pattern."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import PCollection, TaggedOutput

from beamlogs.analysis.levels import (
    LEVEL_COUNTS,
    TOP_MATCHES,
    LevelRules,
    Partials,
    count_errors,
    merge_intervals,
    merge_levels,
    merge_matches,
)
from beamlogs.model.values import to_duration, to_zone

from .internals import declare
from .logs import records_of
from .shuffle import Regroup, RegroupByInterval, bucket_count
from .streaming.windows import IntoIntervals, WholeWindows
from .typed import Batch, Transform, table_of, typed


class CountLevels(Transform):
    """Batches of events in; out, a dict of four tables' batches, ready for `WriteTables`.

    `level_intervals` and `error_intervals` meet in Beam's fixed windows, and come out in the global
    one. `level_counts` and `top_matches` (`top` rows a level) keep the input's windows. `pattern`
    is searched in the message; without one, every message matches. On a stream, all four tables are
    made for each interval, and come out when it closes.
    """

    def __init__(
        self,
        *,
        pattern: str | None = None,
        interval: str | timedelta = "1m",
        timezone: str = "UTC",
        top: int = 100,
    ) -> None:
        super().__init__()
        self._rules = LevelRules(pattern or None, to_duration(interval), to_zone(timezone), top)

    @property
    def columns(self) -> set[str]:
        """The columns of events that it reads."""
        return {"time", "level", "message"}

    def expand(self, given: Any) -> dict[str, PCollection]:
        events, rules = records_of(given, "events"), self._rules
        buckets = bucket_count(table_of(events, "CountLevels", "events", self.columns))
        if not events.is_bounded:
            events |= IntoIntervals(rules.interval, rules.timezone)
        partials = events | "Count" >> beam.FlatMap(_count, rules).with_outputs(*Partials._fields)
        for name in Partials._fields:
            declare(partials[name], Batch)

        # By `start` alone, so that the levels of an interval stay together.
        intervals = partials.intervals | (
            RegroupByInterval(rules.interval, ["start"], buckets, merge_intervals)
            if events.is_bounded
            else WholeWindows(merge_intervals)
        )
        errors = intervals | "Errors" >> beam.Map(count_errors)
        levels = partials.levels | "Levels" >> Regroup([], 1, merge_levels)
        top = (
            partials.matches
            | "Matches" >> Regroup(["match"], buckets, merge_matches)
            | "TopOfBucket" >> beam.Map(rules.keep_top)
            | "Top" >> Regroup([], 1, rules.keep_top)
        )
        tables = (
            (levels, LEVEL_COUNTS),
            (intervals, rules.level_intervals),
            (errors, rules.error_intervals),
            (top, TOP_MATCHES),
        )
        return {table.name: typed(batches, table) for batches, table in tables}


def _count(events: pl.DataFrame, rules: LevelRules) -> Iterator[Any]:
    for name, partial in rules.count(events)._asdict().items():
        if partial.height:
            yield TaggedOutput(name, partial)
