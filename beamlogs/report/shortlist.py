"""From all the aggregates to the bounded few that reach the page. What is cut is still counted."""

from collections.abc import Iterable

import polars as pl

from ..model.groups import Groups, counted, unique
from ..model.ordering import sorted_by
from ..model.packing import detach
from .aggregates import (
    AGGREGATES,
    COUNT_ONLY,
    aggregate,
    for_each_audience,
    merge,
    of_kind,
)
from .ranks import rank_names

# Every hit is in exactly one of these.
PATH_LISTS = ("page", "asset", "not_found", "request")
# Kinds with any number of names. The others grow with the days only, or are attached to these.
LISTS = (
    *(*PATH_LISTS, "referrer", "embedder", "host", "status"),
    *("client", "browser", "system", "device", "crawler"),
    *("country", "city", "network", "edge", "cache"),
    *("entry", "exit", "path", "campaign", "route_latency", "error", "match"),
    *("minute", "burst", "level_minute", "level_burst"),
)
# Kinds that tell more of a name, and are kept while one of these lists keeps it.
ATTACHED = {
    **dict.fromkeys(("related", "path_answer", "path_hour"), PATH_LISTS),
    **dict.fromkeys(
        ("client_request", "client_status", "client_agent", "client_hour"), ("client",)
    ),
    **dict.fromkeys(("crawler_request", "crawler_status", "crawler_hour"), ("crawler",)),
    **dict.fromkeys(("error_seen", "error_hour"), ("error",)),
}
# Kinds whose details are logged text, and how many of those each name keeps.
_MOST_DETAILS = {
    **dict.fromkeys(("not_found", "request", "referrer", "burst", "level_burst"), 5),
    **dict.fromkeys(("client_request", "crawler_request", "path_answer"), 20),
    "client_agent": 5,
}
_OWNERS = pl.DataFrame(
    [(owner, kind) for kind, owners in ATTACHED.items() for owner in owners],
    ["kind", "attached"],
    orient="row",
)
_NAME = ["kind", "name"]


def shortlist(bucket: pl.DataFrame) -> pl.DataFrame:
    """From merged aggregates, among which are all those of their names."""
    lists = of_kind(bucket, *LISTS)
    distinct = unique(lists[_NAME])
    whole = [
        aggregate(lists, "total", "kind"),
        aggregate(distinct, "distinct", "kind", day=None, count=1, **COUNT_ONLY),
        *_count_visitors(of_kind(bucket, "visit")),
    ]
    kept = _cut(bucket.filter(~pl.col("kind").is_in(["visit", "message"])))
    return detach(merge(pl.concat([fold_details(kept), *whole])))


def join_shortlists(shortlists: Iterable[pl.DataFrame]) -> pl.DataFrame:
    parts = [each for each in shortlists if each.height] or [AGGREGATES.empty()]
    return parts[0] if len(parts) == 1 else detach(_cut(merge(pl.concat(parts))))


def _cut(aggregates: pl.DataFrame) -> pl.DataFrame:
    kept = rank_names(of_kind(aggregates, *LISTS))
    attached = kept.join(_OWNERS, "kind").select(kind="attached", name="name")
    cut = pl.col("kind").is_in([*LISTS, *ATTACHED])
    names = pl.concat([kept.select(_NAME), attached])
    return pl.concat([aggregates.filter(cut).join(names, _NAME, "semi"), aggregates.filter(~cut)])


def fold_details(aggregates: pl.DataFrame) -> pl.DataFrame:
    """The rarer details of each name become null."""
    place = pl.col("count").rank("ordinal", descending=True).over(_NAME)
    rare = (
        of_kind(aggregates, *_MOST_DETAILS)
        .drop_nulls("detail")
        .group_by(*_NAME, "detail")
        .agg(pl.col("count").sum())
        .sort("detail")
        .filter(place > pl.col("kind").replace_strict(_MOST_DETAILS, return_dtype=pl.UInt32))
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
    numbered = visits.select("detail", "day", "bot", visitor=Groups(visits[["name"]]).numbers)
    each = unique(for_each_audience(numbered))
    days = unique(each.drop("detail"))
    days = sorted_by(days, [days["bot"], days["visitor"], days["day"]])
    same = (pl.col("visitor").diff() == 0) & pl.col("bot").eq_missing(pl.col("bot").shift())
    before = pl.when(same).then(pl.col("day").shift().cast(pl.Int32))
    returns = counted(days.select("day", "bot", before=before), "count")
    name = pl.col("before").cast(pl.String).fill_null("")
    return [
        aggregate(each, "hour_visitors", "detail", count=1, views=0, amount=0),
        aggregate(returns, "visitors", name, views=0, amount=0),
    ]
