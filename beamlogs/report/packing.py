"""The shortlist as the page's data: columns of numbers, which the browser filters and adds up."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from ..model.sketch import percentiles
from .aggregates import (
    LONGEST_NAME,
    MEASURES,
    MOST_NAMES,
    for_each_audience,
    named_time,
    of_kind,
    sketches,
)
from .derived import SCORE_UNIT
from .options import ReportOptions
from .ranks import PERCENTILES, rank_names
from .shortlist import ATTACHED, LISTS, PATH_LISTS
from .tables import TABLE_NAMES

# What a page holds at full scale. A smaller scale is tried until the data fits.
_MOST_PERIODS, _MOST_HOURS, _MOST_CELLS, _MOST_RELATED = 8000, 40_000, 60_000, 200
_MOST_ATTACHED_CELLS, _MOST_ROWS, _FEWEST_ROWS = 20_000, 1000, 100
# Texts are cut only once the lists are down to this scale, and never to less than so much.
_WHOLE_TEXT_SCALE, _FEWEST_CHARACTERS = 0.05, 100
_UNLISTED = ("embedder", "route_latency", "minute", "level_minute", "burst", "level_burst")
_SHORT_LISTS = ("duration", "depth", "channel")
_AUDIENCE = pl.col("bot").cast(pl.Int8).fill_null(2)
_TIME = pl.col("name").cast(pl.Int64)
_WEEK = 7 * 86_400

Columns = dict[str, list[Any]]


@dataclass(frozen=True)
class Packer:
    """In its results `bot` is 0, 1 or 2 for everyone, and `day` is a period's index or -1.

    A `time` is in seconds since 1970.
    """

    shortlist: pl.DataFrame
    ranks: pl.DataFrame
    options: ReportOptions
    scale: float

    @classmethod
    def of(cls, shortlist: pl.DataFrame, options: ReportOptions) -> "Packer":
        return cls(shortlist, rank_names(of_kind(shortlist, *LISTS)), options, 1)

    def pack(self) -> dict[str, Any]:
        starts = self._periods.group_by("index").agg(first=pl.min("day"), last=pl.max("day"))
        return {
            "days": _columns(starts.sort("index").select(pl.col("first", "last").cast(pl.Int32))),
            "traffic": self._series("hour", "minute", _traffic_measures()),
            "levels": self._series("level_hour", "level_minute", self._by_detail("level_hour")),
            "channels": self._series("channel_hour", None, self._by_detail("channel_hour")),
            "visitors": self._visitors(),
            "lists": self._lists(),
            "latency": self._latency(),
            "related": self._related(),
        }

    def rows(self, table: pl.DataFrame) -> dict[str, Any]:
        """The first rows of a table that is in order, and how many it has in `all`."""
        shown = table.head(max(_FEWEST_ROWS, self._most(_MOST_ROWS))).with_columns(
            self._shown(pl.col(pl.String)),
            pl.col(pl.Datetime).dt.epoch("s"),
            pl.col(pl.Date).cast(pl.Int32),
        )
        return {"rows": _columns(shown), "all": table.height}

    @cached_property
    def _periods(self) -> pl.DataFrame:
        """The `index` of each day. Several days share one only in a log of very many years."""
        days = self.shortlist.select(pl.col("day").drop_nulls().unique().sort())
        days_each = max(1, math.ceil(days.height / self._most(_MOST_PERIODS)))
        return days.with_columns(index=pl.int_range(pl.len()) // days_each)

    @cached_property
    def _indexed(self) -> pl.DataFrame:
        indexed = self.shortlist.join(self._periods, "day", how="left")
        return indexed.with_columns(day=pl.col("index").fill_null(-1)).drop("index")

    @cached_property
    def _kinds(self) -> dict[Any, pl.DataFrame]:
        return self._indexed.partition_by("kind", as_dict=True)

    def _of(self, kind: str) -> pl.DataFrame:
        return self._kinds.get((kind,), self._indexed.clear())

    def _most(self, limit: int) -> int:
        return max(1, int(limit * self.scale))

    def _shown(self, text: pl.Expr) -> pl.Expr:
        most = max(_FEWEST_CHARACTERS, int(LONGEST_NAME * min(1, self.scale / _WHOLE_TEXT_SCALE)))
        return pl.when(text.str.len_chars() > most).then(text.str.head(most) + "…").otherwise(text)

    @cached_property
    def _distinct(self) -> dict[str, int]:
        return dict(self._of("distinct").group_by("name").agg(pl.sum("count")).iter_rows())

    def _series(
        self, hour: str, minute: str | None, measures: dict[str, pl.Expr]
    ) -> dict[str, Any] | None:
        """Counts over time, at the finest `grain` that fits: 60 or 3,600 seconds, or 0 for days."""
        aggregates, grain = self._of(hour), 3600
        if aggregates.is_empty():
            return None
        if minute and self._distinct.get(minute, 0) <= min(MOST_NAMES, self._most(_MOST_HOURS)):
            aggregates, grain = self._of(minute), 60
        timed = aggregates.with_columns(time=_TIME, bot=_AUDIENCE)
        if self._has_hours(hour):
            return {"grain": grain, "rows": _sums(timed, ["time", "day", "bot"], **measures)}
        wall = named_time(self.options.timezone).dt.replace_time_zone(None).dt.epoch("s")
        week = timed.with_columns(wall=wall % _WEEK)
        return {
            "grain": 0,
            "rows": _sums(timed, ["day", "bot"], **measures),
            "week": _sums(week, ["wall", "bot"], count=pl.col("count")),
        }

    def _has_hours(self, kind: str) -> bool:
        return self._of(kind)["name"].n_unique() <= self._most(_MOST_HOURS)

    def _by_detail(self, kind: str) -> dict[str, pl.Expr]:
        detail = pl.col("detail").fill_null("none")
        details = self._of(kind).select(detail.unique().sort()).to_series()
        return {name: pl.col("count") * (detail == name) for name in details}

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
        count = pl.col("count")
        return {
            "exact": exact,
            "days": _sums(visits, ["day", "before", "bot"], count=count),
            "hours": _sums(
                hours.with_columns(time=_TIME, bot=_AUDIENCE), ["time", "day", "bot"], count=count
            ),
        }

    @cached_property
    def _places(self) -> pl.DataFrame:
        """The `place` of each name that the page lists, and of each that it tells more of."""
        most = max(10, int(MOST_NAMES * min(1, self.scale * 4)))
        listed = self.ranks.filter(pl.col("rank") <= most)
        attached = (
            of_kind(listed, *owners).with_columns(kind=pl.lit(kind))
            for kind, owners in ATTACHED.items()
        )
        short = of_kind(self.shortlist, *_SHORT_LISTS).select("kind", "name", rank=0)
        ranks = pl.concat([listed, *attached, short], how="vertical_relaxed")
        return (
            ranks.group_by("kind", "name")
            .agg(pl.min("rank"))
            .sort("rank", "name")
            .select("kind", "name", place=pl.int_range(pl.len()).over("kind"))
        )

    def _lists(self) -> dict[str, Any]:
        """Names past the first `dated` have totals only, and drop out when days are chosen.

        Of the kinds that are attached to lists, such names are left out.
        """
        rows = self._indexed.filter(~pl.col("kind").is_in([*_UNLISTED, "related", "error_seen"]))
        rows = rows.join(self._places, ["kind", "name"]).with_columns(bot=_AUDIENCE)
        is_attached = pl.col("kind").is_in(list(ATTACHED))
        most = pl.when(is_attached).then(self._most(_MOST_ATTACHED_CELLS))
        fits = pl.col("len").cum_sum().over("kind") <= most.otherwise(self._most(_MOST_CELLS))
        names = rows.group_by("kind", "name", "place").len().sort("place").with_columns(dated=fits)
        names = names.filter(pl.col("dated") | ~is_attached).with_columns(
            index=pl.int_range(pl.len()).over("kind"), text=self._shown(pl.col("name"))
        )
        keys = ["kind", "index", "detail", "day", "bot"]
        cells = (
            rows.join(names, ["kind", "place"])
            .with_columns(day=pl.when("dated").then("day").otherwise(-1))
            .group_by(keys)
            .agg(pl.col(MEASURES).sum())
            .sort(keys)
            .with_columns(
                text=self._shown(pl.col("detail")),
                detail=pl.col("detail").rank("dense").over("kind").fill_null(0),
            )
            .partition_by("kind", as_dict=True)
        )
        named = names.partition_by("kind", as_dict=True)
        return {kind: self._list(kind, named[kind,], cells[kind,]) for (kind,) in sorted(cells)}

    def _list(self, kind: str, names: pl.DataFrame, cells: pl.DataFrame) -> dict[str, Any]:
        details = cells.filter(pl.col("detail") > 0).unique("detail").sort("detail")
        measures = ["count"] if kind in ATTACHED else MEASURES
        packed = {
            "names": names["text"].to_list(),
            "details": [None, *details["text"]],
            "cells": _columns(cells.select("detail", "day", "bot", *measures, name="index")),
        }
        if kind in ATTACHED:
            return packed
        totals = self._of("total").filter(name=kind) if kind in LISTS else self._of(kind)
        sums = {measure: pl.col(measure) for measure in MEASURES}
        return packed | {
            "dated": names["dated"].sum(),
            "distinct": self._distinct.get(kind, names.height),
            "table": TABLE_NAMES.get(kind),
            "totals": _sums(totals.with_columns(bot=_AUDIENCE), ["day", "bot"], **sums),
            **(self._examples(names) if kind == "error" else {}),
        }

    def _examples(self, names: pl.DataFrame) -> Columns:
        """In the order of the names. `errors.error_aggregates` makes these rows."""
        seen = self._of("error_seen").group_by("name").agg(pl.min("detail"), last=pl.max("amount"))
        first, example = (pl.col("detail").str.splitn(" ", 2).struct[part] for part in (0, 1))
        return _columns(
            names.join(seen, "name", maintain_order="left").select(
                "last",
                first=first.str.to_datetime("%FT%T%.6fZ").dt.epoch("s"),
                example=self._shown(example),
            )
        )

    def _latency(self) -> dict[str, Any] | None:
        if self._of("latency").is_empty():
            return None

        def spread(sketch: pl.DataFrame, *by: str) -> pl.DataFrame:
            each = for_each_audience(sketch).with_columns(bot=_AUDIENCE)
            found = percentiles(each, [*by, "bot"], PERCENTILES).sort(*by, "bot")
            return found.with_columns(pl.col(*PERCENTILES).round_sig_figs(4))

        routes = self._of("route_latency").join(self._places, ["kind", "name"], "semi")
        overall = sketches(self._of("latency"), "detail").with_columns(time=_TIME)
        hours = overall if self._has_hours("latency") else overall.clear()
        return {
            "whole": _columns(spread(overall)),
            "days": _columns(spread(overall, "day")),
            "hours": _columns(spread(hours, "time", "day")),
            "routes": _columns(
                spread(sketches(routes, "detail"), "name").with_columns(
                    name=self._shown(pl.col("name"))
                )
            ),
            "distinct": self._distinct.get("route_latency", 0),
        }

    def _related(self) -> Columns:
        """For the pages that the sessions' own audience asks for most."""
        journeys, bot = self.options.journeys, pl.col("bot")
        audience = {"exclude": ~bot, "only": bot}.get(journeys.bots, pl.lit(True))
        kinds = PATH_LISTS if journeys.requests == "all" else ["page"]
        related = self._of("related").filter(pl.col("count") <= 10, pl.col("amount") > 0)
        pages = of_kind(self._indexed, *kinds).filter(audience).join(related, "name", "semi")
        hits = pages.group_by("name").agg(hits=pl.sum("count"))
        busiest = hits.sort(-pl.col("hits"), "name").head(self._most(_MOST_RELATED))
        rows = related.join(busiest, "name").sort(-pl.col("hits"), "name", "count", "detail")
        return _columns(
            rows.select(
                name=self._shown(pl.col("name")),
                detail=self._shown(pl.col("detail")),
                score=pl.col("amount") / SCORE_UNIT,
                sessions="views",
            )
        )


def _traffic_measures() -> dict[str, pl.Expr]:
    group = pl.col("detail").cast(pl.Int64) // 100
    classes = {f"s{digit}": pl.col("count") * (group == digit) for digit in range(1, 6)}
    return {measure: pl.col(measure) for measure in MEASURES} | classes


def _sums(rows: pl.DataFrame, keys: list[str], **measures: pl.Expr) -> Columns:
    sums = rows.group_by(keys).agg(**{name: each.sum() for name, each in measures.items()})
    return _columns(sums.sort(keys))


def _columns(rows: pl.DataFrame) -> Columns:
    return rows.to_dict(as_series=False)
