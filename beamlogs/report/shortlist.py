"""From all the aggregates to the bounded few that reach the page. What is cut is still counted."""

from collections.abc import Iterable

import polars as pl

from ..model.batches import detach
from .aggregates import (
    AGGREGATES,
    MEASURES,
    MOST_NAMES,
    aggregate,
    for_each_audience,
    merge,
    of_kind,
)

# Kinds with any number of names. The others grow with the days only.
LISTS = (
    *("page", "asset", "not_found", "request", "referrer", "embedder", "host", "status"),
    *(
        "client",
        "browser",
        "system",
        "device",
        "crawler",
        "country",
        "city",
        "network",
        "edge",
        "cache",
    ),
    *("entry", "exit", "path", "route_latency", "message", "match"),
    *("minute", "burst", "level_minute", "level_burst"),
)
# Lists whose details are logged text, and how many of those each name keeps.
_DETAILED, _MOST_DETAILS = ("not_found", "request", "referrer", "burst", "level_burst"), 5
# A name with one great day matters to a reader who narrows to that day, but less than the rest.
_PEAK_HANDICAP = 4
_NAME = ["kind", "name"]


def shortlist(bucket: pl.DataFrame) -> pl.DataFrame:
    """From merged aggregates, among which are all those of their names."""
    lists = of_kind(bucket, *LISTS)
    distinct = lists.select(_NAME).unique()
    others = bucket.filter(~pl.col("kind").is_in([*LISTS, "visit"]))
    whole = [
        aggregate(lists, "total", "kind"),
        aggregate(distinct, "distinct", "kind", day=None, bot=None, count=1, views=0, amount=0),
        *_count_visitors(of_kind(bucket, "visit")),
    ]
    return detach(merge(_fold_details(_cut(pl.concat([lists, others, *whole])))))


def join_shortlists(shortlists: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return detach(_cut(merge(pl.concat([AGGREGATES.empty(), *shortlists]))))


def rank_names(lists: pl.DataFrame) -> pl.DataFrame:
    """Each name's best `rank`: among people, among bots, or by its busiest day.

    Within a part of the names it is never worse than among all, so parts can be cut early.
    """
    count, bot = pl.col("count"), pl.col("bot").fill_null(False)
    scores = (
        lists.group_by(*_NAME, "day")
        .agg(people=(count * ~bot).sum(), bots=(count * bot).sum())
        .group_by(_NAME)
        .agg(pl.col("people", "bots").sum(), peak=(pl.col("people") + pl.col("bots")).max())
        .sort("name")
    )

    def rank(score: str) -> pl.Expr:
        place = pl.col(score).rank("ordinal", descending=True).over("kind")
        return pl.when(pl.col(score) > 0).then(place)

    best = pl.min_horizontal(rank("people"), rank("bots"), rank("peak") * _PEAK_HANDICAP)
    return scores.select(*_NAME, rank=best)


def _cut(aggregates: pl.DataFrame) -> pl.DataFrame:
    lists = of_kind(aggregates, *LISTS)
    kept = rank_names(lists).filter(pl.col("rank") <= MOST_NAMES).select(_NAME)
    related = of_kind(kept, "page").with_columns(kind=pl.lit("related"))
    cut = pl.col("kind").is_in([*LISTS, "related"])
    listed = aggregates.filter(cut).join(pl.concat([kept, related]), _NAME, how="semi")
    return pl.concat([listed, aggregates.filter(~cut)])


def _fold_details(aggregates: pl.DataFrame) -> pl.DataFrame:
    detailed = of_kind(aggregates, *_DETAILED).drop_nulls("detail")
    rare = (
        detailed.group_by(*_NAME, "detail")
        .agg(pl.col("count").sum())
        .sort("detail")
        .filter(pl.col("count").rank("ordinal", descending=True).over(_NAME) > _MOST_DETAILS)
        .select(*_NAME, "detail", rare=True)
    )
    return (
        aggregates.join(rare, [*_NAME, "detail"], how="left")
        .with_columns(detail=pl.when(pl.col("rare").is_null()).then("detail"))
        .drop("rare")
    )


def _count_visitors(visits: pl.DataFrame) -> list[pl.DataFrame]:
    """Visitors per hour; and per day, named by the day of their visit before, or by "".

    The visitors of any range of days are then those whose visit before lies outside it.
    """
    each = for_each_audience(visits.select("name", "detail", "day", "bot")).unique()
    one = dict(zip(MEASURES, (1, 0, 0), strict=True))
    days = each.drop("detail").unique().sort("bot", "name", "day")
    same = (pl.col("name") == pl.col("name").shift()) & pl.col("bot").eq_missing(
        pl.col("bot").shift()
    )
    before = pl.when(same).then(pl.col("day").shift().cast(pl.Int32).cast(pl.String)).fill_null("")
    return [
        aggregate(each, "hour_visitors", "detail", **one),
        aggregate(days, "visitors", before, **one),
    ]
