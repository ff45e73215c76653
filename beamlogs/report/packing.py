"""The shortlist as the page's data: columns of numbers, which the browser filters and adds up."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from ..model.sketch import percentiles
from .aggregates import MEASURES, MOST_NAMES, for_each_audience, named_time
from .derived import SCORE_UNIT
from .shortlist import LISTS, rank_names
from .tables import PERCENTILES, TABLE_NAMES, sketches

# What a page holds at full scale. A smaller scale is tried until the data fits.
_MOST_PERIODS, _MOST_HOURS, _MOST_CELLS, _MOST_RELATED = 8000, 40_000, 60_000, 200
_SHOWN_CHARACTERS = 300
_UNLISTED = ("embedder", "route_latency", "minute", "level_minute")
_AUDIENCE = pl.col("bot").cast(pl.Int8).fill_null(2)
_SUMS = pl.col(MEASURES).sum()

Columns = dict[str, list[Any]]


@dataclass(frozen=True)
class Packer:
    """In its results `bot` is 0, 1 or 2 for everyone, and `day` is a period's index or -1."""

    shortlist: pl.DataFrame
    zone: str
    scale: float

    def pack(self) -> dict[str, Any]:
        starts = self._periods.group_by("index").agg(first=pl.min("day"), last=pl.max("day"))
        kinds = [kind for kind in (*LISTS, "duration", "depth") if kind not in _UNLISTED]
        return {
            "days": _columns(starts.sort("index").select(pl.col("first", "last").cast(pl.Int32))),
            "traffic": self._series("hour", "minute", _traffic_measures()),
            "levels": self._series("level_hour", "level_minute", self._level_measures()),
            "visitors": self._visitors(),
            "lists": {kind: self._list(kind) for kind in kinds if self._of(kind).height},
            "latency": self._latency(),
            "related": self._related(),
        }

    @cached_property
    def _periods(self) -> pl.DataFrame:
        """The `index` of each day. Several days share one only in a log of very many years."""
        days = self.shortlist.select(pl.col("day").drop_nulls().unique().sort())
        days_each = max(1, math.ceil(days.height / self._most(_MOST_PERIODS)))
        return days.with_columns(index=pl.int_range(pl.len()) // days_each)

    @cached_property
    def _kinds(self) -> dict[Any, pl.DataFrame]:
        indexed = self.shortlist.join(self._periods, "day", how="left")
        aggregates = indexed.with_columns(day=pl.col("index").fill_null(-1)).drop("index")
        return {None: aggregates.clear(), **aggregates.partition_by("kind", as_dict=True)}

    def _of(self, kind: str) -> pl.DataFrame:
        return self._kinds.get((kind,), self._kinds[None])

    def _most(self, limit: int) -> int:
        return max(1, int(limit * self.scale))

    def _distinct(self, kind: str) -> int:
        counted = self._of("distinct").filter(name=kind)["count"].sum()
        return int(counted) or self._of(kind)["name"].n_unique()

    def _minute(self) -> pl.Expr:
        """The named time on the zone's wall clock, in minutes since 1970."""
        return named_time(self.zone).dt.replace_time_zone(None).dt.epoch("s") // 60

    def _series(
        self, hour: str, minute: str, measures: dict[str, pl.Expr]
    ) -> dict[str, Any] | None:
        """Counts over time, at the finest `grain` that fits: 1 or 60 minutes, or 0 for days."""
        aggregates, grain = self._of(hour), 60
        if aggregates.is_empty():
            return None
        if self._distinct(minute) <= min(MOST_NAMES, self._most(_MOST_HOURS)):
            aggregates, grain = self._of(minute), 1
        timed = aggregates.with_columns(minute=self._minute(), bot=_AUDIENCE)
        if self._has_hours(hour):
            return {"grain": grain, "rows": _sums(timed, ["minute", "day", "bot"], **measures)}
        week = timed.with_columns(minute=pl.col("minute") % (7 * 24 * 60))
        return {
            "grain": 0,
            "rows": _sums(timed, ["day", "bot"], **measures),
            "week": _sums(week, ["minute", "bot"], count=pl.col("count")),
        }

    def _has_hours(self, kind: str) -> bool:
        return self._of(kind)["name"].n_unique() <= self._most(_MOST_HOURS)

    def _level_measures(self) -> dict[str, pl.Expr]:
        level = pl.col("detail").fill_null("none")
        levels = self._of("level_hour").select(level.unique().sort()).to_series()
        return {name: pl.col("count") * (level == name) for name in levels}

    def _visitors(self) -> dict[str, Any]:
        """`before` is the period of the visit before: -1 for none."""
        index = self._periods.select(
            name=pl.col("day").cast(pl.Int32).cast(pl.String), before="index"
        )
        visits = (
            self._of("visitors")
            .join(index, "name", how="left")
            .with_columns(pl.col("before").fill_null(-1), bot=_AUDIENCE)
            .filter(pl.col("before") != pl.col("day"))
        )
        exact = visits.select("day", "before", "bot").n_unique() <= self._most(_MOST_CELLS)
        if not exact:
            visits = visits.with_columns(before=pl.col("before").clip(upper_bound=0))
        hours = self._of("hour_visitors" if self._has_hours("hour") else "")
        timed = hours.with_columns(minute=self._minute(), bot=_AUDIENCE)
        count = pl.col("count")
        return {
            "exact": exact,
            "days": _sums(visits, ["day", "before", "bot"], count=count),
            "hours": _sums(timed, ["minute", "day", "bot"], count=count),
        }

    def _best(self, aggregates: pl.DataFrame, most: int) -> pl.DataFrame:
        """The aggregates of the best names, each with its `place` among those."""
        ranks = rank_names(aggregates).filter(pl.col("rank") <= most).sort("rank", "name")
        return aggregates.join(ranks.select("name").with_row_index("place"), "name")

    def _list(self, kind: str) -> dict[str, Any]:
        """Names past the first `dated` have totals only, and drop out when days are chosen."""
        aggregates = self._best(self._of(kind), max(10, int(MOST_NAMES * min(1, self.scale * 4))))
        cells = aggregates.group_by("place", "name", "detail", "day", "bot").agg(_SUMS)
        sizes = cells.group_by("place").len().sort("place")["len"].cum_sum()
        dated = int((sizes <= self._most(_MOST_CELLS)).sum())
        cells = cells.with_columns(day=pl.when(pl.col("place") < dated).then("day").otherwise(-1))
        details = cells["detail"].drop_nulls().unique().sort()
        numbered = cells.with_columns(
            name="place", detail=pl.col("detail").rank("dense").fill_null(0), bot=_AUDIENCE
        )
        names = cells.unique("place").sort("place")
        totals = self._of("total").filter(name=kind) if kind in LISTS else self._of(kind)
        measures = {measure: pl.col(measure) for measure in MEASURES}
        return {
            "names": names.select(self._minute() if "burst" in kind else _shown("name"))
            .to_series()
            .to_list(),
            "details": [None, *details.to_frame().select(_shown("detail")).to_series()],
            "dated": dated,
            "distinct": self._distinct(kind),
            "table": TABLE_NAMES.get(kind),
            "cells": _sums(numbered, ["name", "detail", "day", "bot"], **measures),
            "totals": _sums(totals.with_columns(bot=_AUDIENCE), ["day", "bot"], **measures),
        }

    def _latency(self) -> dict[str, Any] | None:
        if self._of("latency").is_empty():
            return None

        def spread(sketch: pl.DataFrame, *by: str) -> pl.DataFrame:
            each = for_each_audience(sketch).with_columns(bot=_AUDIENCE)
            found = percentiles(each, [*by, "bot"], PERCENTILES).sort(*by, "bot")
            return found.with_columns(pl.col(*PERCENTILES).round_sig_figs(4))

        routes = self._best(self._of("route_latency"), self._most(MOST_NAMES))
        overall = sketches(self._of("latency"), "name")
        return {
            "whole": _columns(spread(overall)),
            "days": _columns(spread(overall, "day")),
            "routes": _columns(
                spread(sketches(routes, "detail"), "name").with_columns(_shown("name"))
            ),
            "distinct": self._distinct("route_latency"),
        }

    def _related(self) -> Columns:
        pages = self._of("page").group_by("name").agg((pl.col("views") * ~pl.col("bot")).sum())
        busiest = pages.sort("views", "name", descending=[True, False]).select("name")
        related = self._of("related").filter(pl.col("count") <= 10, pl.col("amount") > 0)
        rows = related.join(busiest.head(self._most(_MOST_RELATED)).with_row_index(), "name")
        ordered = rows.sort("index", "count", "detail")
        return _columns(
            ordered.select(_shown("name"), _shown("detail"), score=pl.col("amount") / SCORE_UNIT)
        )


def without_referrers(shortlist: pl.DataFrame, sites: list[str]) -> pl.DataFrame:
    """The shortlist as if those sites had referred nothing."""
    is_own = (pl.col("kind") == "referrer") & pl.col("name").is_in(sites)
    own = shortlist.filter(is_own)
    about = {"name": pl.lit("referrer"), "detail": pl.lit(None, pl.String)}
    hits = own.with_columns(-pl.col(MEASURES), kind=pl.lit("total"), **about)
    names = own.unique("name").with_columns(
        kind=pl.lit("distinct"), count=pl.lit(-1, pl.Int64), **about
    )
    return pl.concat([shortlist.filter(~is_own), hits, names])


def _traffic_measures() -> dict[str, pl.Expr]:
    group = pl.col("detail").cast(pl.Int64) // 100
    classes = {f"s{digit}": pl.col("count") * (group == digit) for digit in (2, 3, 4, 5)}
    return {measure: pl.col(measure) for measure in MEASURES} | classes


def _shown(column: str) -> pl.Expr:
    text = pl.col(column)
    clipped = text.str.slice(0, _SHOWN_CHARACTERS) + "…"
    return pl.when(text.str.len_chars() > _SHOWN_CHARACTERS).then(clipped).otherwise(text)


def _sums(rows: pl.DataFrame, keys: list[str], **measures: pl.Expr) -> Columns:
    sums = rows.group_by(keys).agg(**{name: each.sum() for name, each in measures.items()})
    return _columns(sums.sort(keys))


def _columns(rows: pl.DataFrame) -> Columns:
    return rows.to_dict(as_series=False)
