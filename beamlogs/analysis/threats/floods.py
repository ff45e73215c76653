"""Far more requests in a short time than any ordinary client sent."""

from collections.abc import Iterator

import polars as pl

from ...columns.selection import is_asset
from ...engine.groups import Groups
from ...model.options import ASSET_EXTENSIONS
from .apps import with_uses
from .options import Rules
from .requests import SAMPLED, STATUS, counted, findings, in_order, of_clients, pace, samples

# By the rule that holds the limit.
_MINUTES = {"in_a_minute": 1, "in_ten_minutes": 10}
_SHOWN = ("client", "time", "method", "path", "query", "status")


def fewest_requests(rules: Rules) -> float:
    """A client with fewer can neither flood nor hide a flood."""
    return min(getattr(rules.flood, name) for name in _MINUTES) / max(rules.flood.times_others, 1)


def _of_hurried(requests: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Without the clients that never send the fewest. Any span lies within two fixed ones."""
    spans = Groups(
        requests.select("client", pl.col("time").dt.truncate(f"{max(_MINUTES.values())}m"))
    )
    hurried = spans.keys.filter(2 * spans.count() >= fewest_requests(rules))
    return of_clients(requests, hurried["client"].unique())


def peaks(requests: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """For each client and length of time, the most requests that it sent in it."""
    path = pl.col("path")
    repeated = ~pl.struct("client", "path").is_first_distinct()
    # Files come many at a time, to a page or to a package manager, but each only once.
    is_file = is_asset(ASSET_EXTENSIONS).fill_null(False)
    counts = (
        (~is_file | (~pl.col("referred") & repeated))
        & ~pl.col("in_use")
        & (STATUS != 206)
        & ~path.str.contains(rules.flood.ignored).fill_null(False)
        & (pl.col("as_browser") | ~path.str.contains(rules.flood.health_checks).fill_null(False))
        & ~pl.col("monitors")
    )
    sent = with_uses(in_order(_of_hurried(requests, rules))).filter(counts)
    return pl.concat(_peaks(sent.select(*_SHOWN, one=1), rules))


def _peaks(sent: pl.DataFrame, rules: Rules) -> Iterator[pl.DataFrame]:
    recent, time = pl.col("recent"), pl.col("time")
    for name, minutes in _MINUTES.items():
        rows = sent.with_columns(
            recent=pl.col("one").rolling_sum_by("time", f"{minutes}m").over("client")
        )
        is_busy = recent >= recent.max() / 2
        tops = rows.group_by("client").agg(
            peak=recent.max(),
            until=time.get(recent.arg_max()),
            busy_minutes=time.filter(is_busy).dt.truncate("1m").n_unique(),
        )
        at_peak = time.is_between(pl.col("until") - pl.duration(minutes=minutes), "until", "right")
        shown = rows.join(tops, "client", maintain_order="left").filter(at_peak)
        shown = (
            shown.group_by("client")
            .head(SAMPLED)
            .group_by("client")
            .agg(since=time.min(), samples=samples())
        )
        yield tops.join(shown, "client").with_columns(
            minutes=minutes, limit=float(getattr(rules.flood, name))
        )


def judge(
    tops: pl.DataFrame, clients: pl.DataFrame, known: pl.Series, everyone: int, rules: Rules
) -> pl.DataFrame:
    """`known` clients, such as other threats and proxies, are no measure of what is ordinary."""
    limits, peak, limit = rules.flood, pl.col("peak"), pl.col("limit")
    many_agents = pl.col("agents") > rules.clients.own_agents
    browses = pl.col("assets") >= limits.crowd_assets * pl.col("hits")
    varied = pl.col("paths") >= limits.crowd_paths
    unhurried = peak <= limits.crowd_pace * pl.col("minutes") * pl.col("agents")
    is_crowd = (browses & pl.col("referred_share").gt(0) & many_agents) | (
        varied
        & (
            browses
            | pl.col("is_office")
            | (many_agents & (unhurried | (pl.col("referred_share") >= 0.5)))
        )
    )
    is_short = (pl.col("busy_minutes") <= limits.longest_minutes) | (
        peak >= limits.beyond_doubt * limit
    )
    rows = tops.join(clients, "client").filter(~is_crowd)
    rows = rows.with_columns(over=(peak >= limit) & is_short)
    most = min(max(limits.most_at_once, limits.share_at_once * everyone), everyone - limits.others)
    floods = []
    for minutes in _MINUTES.values():
        ranked = rows.filter(pl.col("minutes") == minutes).sort(peak, "client", descending=True)
        others = ranked.filter(~pl.col("client").is_in(known.implode()))
        ordinary = _most_of_ordinary(others, int(most), limits.times_others)
        above = pl.col("over") & (peak >= limits.times_others * ordinary) & (most > 0)
        floods.append(ranked.filter(above))
        known = pl.concat([known, floods[-1]["client"]])
    evidence = pl.format(
        "{}{} up to {} UTC, at least {} times any ordinary client: {}",
        counted(peak, "request"),
        pace(peak, (pl.col("until") - pl.col("since")).dt.total_seconds()),
        pl.col("until").dt.strftime("%Y-%m-%d %H:%M:%S"),
        pl.lit(f"{limits.times_others:g}"),
        "samples",
    )
    return findings(pl.concat(floods).unique("client", keep="first"), "flood", evidence)


def _most_of_ordinary(ranked: pl.DataFrame, most: int, times: float) -> int:
    """The peak below the last wide gap among the leaders, so that two floods hide neither."""
    heights, ordinary = [*ranked["peak"].head(max(most, 0) + 1), 0], ranked["peak"].first() or 0
    for index, over in enumerate(ranked["over"].head(max(most, 0))):
        if not over:
            break
        if heights[index] >= times * heights[index + 1]:
            ordinary = heights[index + 1]
    return int(ordinary)  # type: ignore[arg-type]
