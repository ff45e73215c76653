"""The full tables behind the page's lists, from a bucket of merged aggregates."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from ..analysis.acquisition import CAMPAIGNS, CHANNELS, RETENTION, retention_table
from ..columns.channels import CAMPAIGN
from ..model.groups import summed
from ..model.sketch import percentiles
from ..model.tables import Table
from .aggregates import AGGREGATES, named_time, of_kind, sketches
from .derived import PATH_SEPARATOR
from .ranks import PERCENTILES
from .traffic import CLOUDFRONT_COLUMNS

# By kind of aggregate: the table, and the columns for its name and its detail.
_HIT_LISTS = {
    "page": ("pages", "path"),
    "asset": ("assets", "path"),
    "not_found": ("not_found", "path", "referrer"),
    "request": ("other_requests", "path", "answer"),
    "referrer": ("referrers", "site", "referrer"),
    "host": ("hosts", "host"),
    "client": ("clients", "client"),
    "browser": ("browsers", "browser"),
    "system": ("systems", "system"),
    "device": ("devices", "device"),
    "crawler": ("crawlers", "crawler"),
    "edge": ("edge_locations", "edge_location"),
    "cache": ("cache_results", "result_type"),
}
_SESSION_LISTS = {
    "entry": ("entry_pages", "page"),
    "exit": ("exit_pages", "page"),
    "path": ("session_paths", "paths"),
}
# Where a reader finds the whole of each list.
TABLE_NAMES = {kind: names[0] for kind, names in (_HIT_LISTS | _SESSION_LISTS).items()} | {
    "hour": "histogram",
    "status": "histogram",
    "country": "geo",
    "city": "geo",
    "network": "networks",
    "route_latency": "latency",
    "match": "top_matches",
    "message": "error_messages",
    "channel": CHANNELS.name,
    "campaign": CAMPAIGNS.name,
}


@dataclass(frozen=True)
class FullTable:
    kind: str
    order: tuple[str, ...]
    shape: Callable[[pl.DataFrame], pl.DataFrame]

    @property
    def table(self) -> Table:
        return Table(TABLE_NAMES[self.kind], self.shape(AGGREGATES.empty()).schema, self.order)


def full_tables(zone: str, columns_read: Collection[str]) -> list[FullTable]:
    absent = {kind for column, kind in CLOUDFRONT_COLUMNS.items() if column not in columns_read}
    return [
        FullTable("hour", ("start", "status", "bot"), partial(_histogram, zone=zone)),
        FullTable("route_latency", ("-count", "path"), _latency),
        FullTable("message", ("-count", "message", "level"), _messages),
        FullTable("channel", CHANNELS.order, partial(_acquired, table=CHANNELS, keys=["channel"])),
        FullTable("campaign", CAMPAIGNS.order, partial(_acquired, table=CAMPAIGNS, keys=CAMPAIGN)),
        *(
            FullTable(kind, ("-hits", *columns), partial(_hit_list, columns=columns))
            for kind, (_, *columns) in _HIT_LISTS.items()
            if kind not in absent
        ),
        *(
            FullTable(kind, ("-sessions", column), partial(_session_list, column=column))
            for kind, (_, column) in _SESSION_LISTS.items()
        ),
    ]


def daily_totals(shortlist: pl.DataFrame) -> pl.DataFrame:
    def total(measure: str, kind: str, *also: pl.Expr) -> pl.Expr:
        return pl.col(measure).filter(pl.col("kind") == kind, *also).sum()

    bot = pl.col("bot")
    return (
        of_kind(shortlist, "hour", "visitors", "duration")
        .group_by("day")
        .agg(
            hits=total("count", "hour"),
            bot_hits=total("count", "hour", bot),
            page_views=total("views", "hour"),
            bytes=total("amount", "hour"),
            visitors=total("count", "visitors", bot.is_null()),
            bot_visitors=total("count", "visitors", bot),
            sessions=total("count", "duration"),
            bounces=total("views", "duration"),
        )
    )


DAILY_TOTALS = Table("daily_totals", daily_totals(AGGREGATES.empty()).schema, ("day",))


def retention(shortlist: pl.DataFrame) -> pl.DataFrame:
    cohorts = of_kind(shortlist, "cohort").select(
        cohort=pl.col("name").str.to_date("%F"), week="detail", visitors="count"
    )
    return RETENTION.conform(retention_table(cohorts.cast({"week": pl.Int64})))


def _acquired(aggregates: pl.DataFrame, table: Table, keys: Sequence[str]) -> pl.DataFrame:
    sessions, parts = pl.col("count"), pl.col("name").str.splitn(PATH_SEPARATOR, len(keys)).struct
    named = [parts[index].replace("", None).alias(key) for index, key in enumerate(keys)]
    counts = aggregates.group_by(named).agg(
        sessions=sessions.sum(),
        new_sessions=sessions.filter(detail="new").sum(),
        returning_sessions=sessions.filter(detail="returning").sum(),
        bounces=pl.sum("views"),
        hits=pl.sum("amount"),
    )
    return table.conform(counts)


def _histogram(aggregates: pl.DataFrame, zone: str) -> pl.DataFrame:
    keys = named_time(zone).alias("start"), pl.col("detail").cast(pl.Int64).alias("status"), "bot"
    return aggregates.select(keys, hits="count", page_views="views", bytes="amount")


def _latency(aggregates: pl.DataFrame) -> pl.DataFrame:
    found = percentiles(sketches(aggregates, "detail"), ["name"], PERCENTILES)
    return found.rename({"name": "path"}).with_columns(pl.col(*PERCENTILES).round_sig_figs(5))


def _messages(aggregates: pl.DataFrame) -> pl.DataFrame:
    return aggregates.group_by(level="detail", message="name").agg(pl.col("count").sum())


def _hit_list(aggregates: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    named = aggregates.rename(dict(zip(("name", "detail"), columns, strict=False)))
    sums = {
        "hits": pl.col("count"),
        "bot_hits": pl.col("count") * pl.col("bot"),
        "page_views": pl.col("views"),
        "bytes": pl.col("amount"),
    }
    return summed(named.select(*columns, **sums), columns, list(sums))


def _session_list(aggregates: pl.DataFrame, column: str) -> pl.DataFrame:
    sums = summed(aggregates, ["name"], ["count", "views"])
    counts = sums.rename({"count": "sessions", "views": "bounces"})
    if column == "paths":
        return counts.select(pl.col("name").str.split(PATH_SEPARATOR).alias(column), "sessions")
    return counts.rename({"name": column})
