"""Hits as the rules need them, what is known of each client, and the words of the evidence."""

import polars as pl

from ...columns.selection import has_ending, judge_paths
from ...engine.distinct import per_text
from ...engine.groups import Groups
from ...engine.ordering import sorted_by
from ...model.options import ASSET_EXTENSIONS
from .addresses import NO_CLIENT, by_subscriber
from .options import Rules

COLUMNS = (
    *("time", "client", "method", "path", "query"),
    *("status", "bytes", "referrer", "user_agent"),
)
# Crawlers of these kinds follow links wherever they lead. The rest are tools in anyone's hands.
_FOLLOWS_LINKS = ("search", "ai", "seo", "monitoring", "advertising", "social", "feed", "archiver")
_SAMPLES, _SAMPLE_CHARACTERS = 3, 80
# Of very many requests, the samples are taken from the first.
SAMPLED = 50
_ORDER = ("time", "path", "query", "method", "status")

STATUS = pl.col("status")
ANSWERED = STATUS.is_between(200, 299)
SERVED = ANSWERED | (STATUS == 304)
MISSING = STATUS.is_in([400, 404, 405, 410, 444])
# Only a store of files that has let the client in gives these answers.
LISTED = (STATUS == 207) & pl.col("method").is_in(["PROPFIND", "PROPPATCH", "REPORT", "SEARCH"])
_STORED = STATUS.is_in([201, 204]) & pl.col("method").is_in(["PUT", "PATCH", "DELETE", "MKCOL"])
SYNCED = (LISTED | _STORED).fill_null(False)
SECONDS = (pl.col("time").max() - pl.col("time").min()).dt.total_seconds()


def to_requests(hits: pl.DataFrame) -> pl.DataFrame:
    """What must be shuffled. The assets that pages loaded, most of a log, fold into few rows."""
    referrer, path = pl.col("referrer"), pl.col("path")
    rows = hits.with_columns(pl.col("client").fill_null(NO_CLIENT)).select(
        pl.col(name for name in COLUMNS if name not in ("referrer", "status")),
        STATUS.fill_null(0).cast(pl.Int16, strict=False),
        asset=judge_paths(hits, has_ending(ASSET_EXTENSIONS)).fill_null(False),
        referred=referrer.is_not_null(),
        # A form is posted from its own page, and a script's request from any.
        scripted=((pl.col("method") == "POST") & ~referrer.str.ends_with(path)).fill_null(False),
    )
    loaded = pl.col("asset") & pl.col("referred") & SERVED
    assets = rows.lazy().filter(loaded).select("client", "user_agent", "time", "bytes").collect()
    visitors = Groups(assets[["client", "user_agent"]])
    folded = visitors.keys.with_columns(
        time=visitors.min(assets["time"]),
        bytes=visitors.sum(assets["bytes"]),
        hits=visitors.count().cast(pl.UInt32),
        until=visitors.max(assets["time"]),
        status=pl.lit(200, pl.Int16),
        asset=True,
        referred=True,
        scripted=False,
    )
    single = rows.filter(~loaded).with_columns(hits=pl.lit(1, folded["hits"].dtype))
    return by_subscriber(pl.concat([single, folded], how="diagonal"))


def of_clients(requests: pl.DataFrame, clients: pl.Series) -> pl.DataFrame:
    if clients.is_empty():
        return requests.clear()
    return requests.filter(per_text(lambda few: few.is_in(clients.implode()), requests["client"]))


def profiles(requests: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """A row for each client, from requests that have their agent's `crawler_kind`."""
    hits, asset, kind = pl.col("hits").cast(pl.Int64), pl.col("asset"), pl.col("crawler_kind")
    is_sign_in = judge_paths(requests, pl.col("path").str.contains(rules.password_guesser.sign_in))
    addends = requests.select(
        hits=hits,
        sign_ins=(pl.col("method") == "POST") & STATUS.is_between(200, 303) & is_sign_in,
        assets=hits * (asset & SERVED),
        requests=~asset,
        referred=pl.col("referred") & ~asset,
        synced=SYNCED,
        listed=LISTED,
        served=SERVED,
        follows_links=kind.is_in(_FOLLOWS_LINKS),
        searches=kind == "search",
    )
    clients, agents, rows = Groups(requests[["client"]]), requests[["user_agent"]], pl.col("rows")
    loaded = requests.select(asset & SERVED & pl.col("referred")).to_series()
    return (
        clients.keys.hstack(list(map(clients.sum, addends)))
        .with_columns(
            rows=clients.count(),
            first_seen=clients.min(requests["time"]),
            last_seen=clients.max(requests["until"].fill_null(requests["time"])),
            paths=clients.n_unique(requests[["path"]], addends["requests"]),
            addresses=clients.n_unique(requests[["address"]]),
            agents=clients.n_unique(agents),
            browsers=clients.n_unique(agents, loaded),
        )
        .with_columns(
            pl.col("follows_links", "searches") / rows > 0.5,
            referred_share=pl.col("referred") / pl.col("requests").clip(1),
            # One listing may name thousands of files.
            syncs=(pl.col("synced") / rows >= rules.apps.sync_share)
            | ((pl.col("listed") > 0) & (pl.col("served") / rows >= 1 - rules.apps.sync_share)),
            in_browser=pl.col("assets") >= rules.clients.browser_assets,
            is_office=pl.col("sign_ins").is_between(rules.clients.sign_ins, pl.col("requests") / 3),
        )
        .drop("rows", "referred", "synced", "listed", "served")
    )


def in_order(requests: pl.DataFrame) -> pl.DataFrame:
    """By client and time, and the same on every runner."""
    return sorted_by(requests, [requests[name] for name in ("client", *_ORDER)], nulls_last=False)


def target() -> pl.Expr:
    return pl.concat_str("path", "query", separator="?", ignore_nulls=True)


def samples(shown: pl.Expr | None = None) -> pl.Expr:
    """In an aggregation, the first few distinct requests."""
    asked = (target() if shown is None else shown).str.slice(0, _SAMPLE_CHARACTERS)
    asked = asked.str.strip_chars().replace("", None).fill_null("(no request)")
    request = pl.concat_str("method", asked, separator=" ", ignore_nulls=True)
    line = pl.concat_str(
        request, pl.when(STATUS > 0).then(STATUS), separator=" ", ignore_nulls=True
    )
    return line.unique(maintain_order=True).head(_SAMPLES).str.join(", ")


def counted(count: pl.Expr, noun: str) -> pl.Expr:
    digits = count.cast(pl.Int64).cast(pl.String).str.reverse()
    grouped = digits.str.replace_all(r"(\d{3})\B", "${1},").str.reverse()
    return grouped + pl.when(count == 1).then(pl.lit(f" {noun}")).otherwise(pl.lit(f" {noun}s"))


def pace(count: pl.Expr, seconds: pl.Expr) -> pl.Expr:
    """Such as ` in 3 minutes (36 a minute)`. One request has no pace."""
    seconds = seconds.clip(1)
    span = (
        pl.when(seconds < 120)
        .then(counted(seconds, "second"))
        .when(seconds < 7200)
        .then(counted((seconds / 60).round(), "minute"))
        .otherwise(counted((seconds / 3600).round(), "hour"))
    )
    rate = pl.coalesce(
        pl.when((count * unit >= 2 * seconds) | (unit == 86400)).then(
            pl.format(f"{{}} {name}", (count * unit / seconds).round().cast(pl.Int64))
        )
        for name, unit in (("a second", 1), ("a minute", 60), ("an hour", 3600), ("a day", 86400))
    )
    return pl.when(count > 1).then(pl.format(" in {} ({})", span, rate)).otherwise(pl.lit(""))


def findings(rows: pl.DataFrame, kind: str, evidence: pl.Expr) -> pl.DataFrame:
    return rows.select("client", kind=pl.lit(kind), evidence=evidence)
