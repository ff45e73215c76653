"""Messages per level and interval, and the matches of a pattern among them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

import polars as pl

from ..engine.counts import add_counts
from ..engine.flow import Flow, Output, Step, filled, table_of
from ..engine.intervals import interval_start
from ..engine.logs import records_of
from ..engine.ordering import first_of_each, ordered
from ..formats.levels import LEVELS
from ..model.errors import UsageError
from ..model.tables import Table
from ..model.values import to_period, to_zone
from .measures import is_error

_COUNTS = {"count": pl.Int64, "matches": pl.Int64}
_LONGEST = {"longest_message": pl.Int64, "longest_match": pl.Int64}

LEVEL_COUNTS = Table("level_counts", {"level": pl.String, **_COUNTS, **_LONGEST}, ranked=True)
TOP_MATCHES = Table(
    "top_matches",
    {"level": pl.String, "match": pl.String, "count": pl.Int64, "rows_cut": pl.Int64},
    ("-count", "level", "match"),
    ranked=True,
)


def check_pattern(pattern: str) -> None:
    """Refuse, with the engine's reason, a regular expression that it cannot take."""
    try:
        pl.Series([""]).str.extract_all(pattern)
    except (pl.exceptions.PolarsError, UnicodeError) as error:
        reason = str(error).split("\n\n")[0].removeprefix("regex error: ")
        raise UsageError(f"--pattern cannot be used: {reason}") from None


class Partials(NamedTuple):
    """What one batch adds to the tables."""

    intervals: pl.DataFrame
    levels: pl.DataFrame
    matches: pl.DataFrame


@dataclass(frozen=True)
class LevelRules:
    # None: every message matches, and there is no matched text to measure or rank.
    pattern: str | None
    interval: timedelta
    timezone: str
    top: int

    def __post_init__(self) -> None:
        if self.pattern is not None:
            check_pattern(self.pattern)
        if self.top < 1:
            raise UsageError("top must be 1 or more")

    @property
    def level_intervals(self) -> Table:
        schema = {"start": pl.Datetime("us", self.timezone), "level": pl.String, **_COUNTS}
        return Table("level_intervals", schema, ("start", "level"), "start")

    @property
    def error_intervals(self) -> Table:
        schema = {"start": pl.Datetime("us", self.timezone), "count": pl.Int64}
        return Table("error_intervals", schema, ("-count", "start"), "start", ranked=True)

    def count(self, events: pl.DataFrame) -> Partials:
        message = pl.col("message").fill_null("")
        judged = events.select(
            "level",
            message,
            start=interval_start(self.interval, self.timezone),
            matched=message.str.contains(self.pattern) if self.pattern else pl.lit(True),
        )
        intervals = judged.group_by("start", "level").agg(
            count=pl.len().cast(pl.Int64), matches=pl.col("matched").sum().cast(pl.Int64)
        )
        matching = judged.filter("matched")
        matches = self._matches(matching)
        levels = [
            intervals.group_by("level").agg(pl.col(*_COUNTS).sum()),
            _longest(matching, "message"),
            _longest(matches, "match"),
        ]
        return Partials(intervals, merge_levels(pl.concat(levels, how="diagonal")), matches)

    def _matches(self, matching: pl.DataFrame) -> pl.DataFrame:
        if not self.pattern:
            return TOP_MATCHES.empty().drop("rows_cut")
        found = matching.select("level", match=pl.col("message").str.extract_all(self.pattern))
        # A pattern such as `x*` also finds the empty text between any two characters.
        texts = found.explode("match").filter(pl.col("match") != "")
        return texts.group_by("level", "match").agg(count=pl.len().cast(pl.Int64))

    def keep_top(self, matches: pl.DataFrame) -> pl.DataFrame:
        """The most frequent matches of each level. Their counts must be complete."""
        return first_of_each(ordered(matches, TOP_MATCHES), ["level"], self.top)


def _longest(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    lengths = rows.select("level", length=pl.col(column).str.len_chars().cast(pl.Int64))
    return lengths.group_by("level").agg(pl.col("length").max().alias(f"longest_{column}"))


def merge_intervals(intervals: pl.DataFrame) -> pl.DataFrame:
    """By sorting: short intervals are nearly all distinct, and grouping takes far more memory."""
    keys, counts = pl.col("start", "level"), pl.col(*_COUNTS)
    is_last = pl.any_horizontal(keys.ne_missing(keys.shift(-1)))
    totals = intervals.sort("start", "level").with_columns(counts.cum_sum()).filter(is_last)
    return totals.with_columns(counts - counts.shift(fill_value=0))


def merge_levels(levels: pl.DataFrame) -> pl.DataFrame:
    """One row a level, from the mildest to the gravest."""
    merged = levels.group_by("level").agg(pl.col(*_COUNTS).sum(), pl.col(*_LONGEST).max())
    gravity = pl.col("level").cast(pl.Enum(LEVELS), strict=False)
    return merged.sort(gravity, "level", nulls_last=True)


def count_errors(intervals: pl.DataFrame) -> pl.DataFrame:
    """The matching errors of each interval. Every level of an interval must be in the batch."""
    errors = intervals.filter(is_error("events"), pl.col("matches") > 0)
    return errors.group_by("start").agg(count=pl.col("matches").sum())


class CountLevelsStep(Step):
    def __init__(
        self,
        *,
        pattern: str | None = None,
        interval: str | timedelta = "1m",
        timezone: str = "UTC",
        top: int = 100,
    ) -> None:
        self._rules = LevelRules(pattern or None, to_period(interval), to_zone(timezone), top)

    @property
    def columns(self) -> set[str]:
        """The columns of events that it reads."""
        return {"time", "level", "message"}

    def describe(self, given: Any) -> dict[str, Flow]:
        events, rules = records_of(given, "events"), self._rules
        table_of(events, "CountLevels", "events", self.columns)
        events = events.into_intervals(rules.interval, rules.timezone)
        counts = events.split(_count, rules, gives=dict.fromkeys(Partials._fields, pl.DataFrame))
        # By `start` alone, so that the levels of an interval stay together.
        intervals = counts["intervals"].regroup(["start"], merge_intervals, interval=rules.interval)
        errors = intervals.map(count_errors)
        levels = counts["levels"].merged(merge_levels, "Levels")
        matches = counts["matches"].regroup(["match"], add_counts, label="Matches")
        tables = (
            (levels, LEVEL_COUNTS),
            (intervals, rules.level_intervals),
            (errors, rules.error_intervals),
            (matches.map(rules.keep_top).merged(rules.keep_top, "Top"), TOP_MATCHES),
        )
        return {table.name: batches.typed(table) for batches, table in tables}


def _count(events: pl.DataFrame, rules: LevelRules) -> Iterator[Output]:
    return filled(rules.count(events)._asdict())
