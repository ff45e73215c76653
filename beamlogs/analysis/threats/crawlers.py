"""What crawlers cost, and who uses a crawler's name from outside its ranges."""

from collections.abc import Sequence
from functools import cache

import polars as pl

from ...columns.agents import name_agents
from ...columns.crawlers import crawler_kind
from ...formats.layouts import escape
from ...model.networks import Owners, by_name
from .requests import SECONDS, counted, findings, in_order, pace, samples

# An operator's name stands for its main crawler. Its other programs have other ranges.
_MAIN_CRAWLERS = {"google": "googlebot", "bing": "bingbot", "apple": "applebot", "openai": "gptbot"}
# Feed readers say that they are "like Googlebot", and agents link to their operator's site.
_NO_CLAIM = r"(?i)\b(?:like|not)\s+[\w-]+|https?://[^\s;)]+|\S+@[^\s;)]+"


@cache
def crawler_owners(ranges: tuple[str, ...]) -> Owners:
    named = (each.partition("=") for each in ranges)
    spelled = [f"{_MAIN_CRAWLERS.get(n.lower(), n.lower())}={cidrs}" for n, _, cidrs in named]
    return Owners(by_name(spelled))


def name_bots(agents: pl.Series) -> pl.DataFrame:
    """The `crawler` and `crawler_kind` of each distinct agent that is a bot's."""
    distinct = agents.unique().drop_nulls().to_frame("user_agent")
    bots = distinct.with_columns(crawler_kind=crawler_kind(distinct.to_series())).drop_nulls()
    return name_agents(bots.with_columns(bot=True)).select("user_agent", "crawler", "crawler_kind")


def costs(requests: pl.DataFrame, bots: pl.DataFrame) -> pl.DataFrame:
    return (
        requests.select("user_agent", "client", "hits", "bytes")
        .join(bots, "user_agent")
        .group_by("crawler_kind", "crawler")
        .agg(
            pl.col("hits").cast(pl.Int64).sum(),
            pl.sum("bytes"),
            clients=pl.col("client").n_unique().cast(pl.Int64),
        )
    )


def impostors(requests: pl.DataFrame, ranges: Sequence[str]) -> pl.DataFrame:
    owners = crawler_owners(tuple(ranges))
    names = sorted(owners.networks, key=len, reverse=True)
    agents = (requests if names else requests.clear()).select("user_agent").unique()
    claimed = pl.col("user_agent").str.replace_all(_NO_CLAIM, "").str.to_lowercase()
    claims = agents.with_columns(
        claim=claimed.str.extract(rf"\b({'|'.join(map(escape, names))})\b")
    ).drop_nulls()
    claiming = requests.join(claims, "user_agent")
    # An operator's crawlers borrow each other's names, so any of the given ranges will do.
    outside = [client for client in claiming["client"].unique() if not owners.of(client)]
    hits = pl.col("hits")
    rows = (
        in_order(
            claiming.filter(pl.col("client").is_in(pl.Series(outside, dtype=pl.String).implode()))
        )
        .group_by("client")
        .agg(hits.sum(), pl.min("claim"), seconds=SECONDS, samples=samples())
    )
    evidence = pl.format(
        "{}{} as {}, from outside its ranges: {}",
        counted(hits, "request"),
        pace(hits, pl.col("seconds")),
        "claim",
        "samples",
    )
    return findings(rows, "impostor", evidence)
