"""A combined-format log of the made-up site."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ..parsing.lines import Numbers
from . import clock, site

# Made, sorted and written at a time. It is fixed, since the log of a seed depends on it.
_CHUNK_LINES = 500_000
# Fewer than a visit has on average, so that a chunk always has enough visits to cut from.
_LINES_PER_VISIT = 8
_LINES_PER_VISITOR = 14
_BOT_SHARE = 0.1

AGENTS = pl.Series([*site.BROWSERS, *site.BOTS])
TARGETS = pl.Series(site.TARGETS)
REFERRERS = pl.Series([*site.OUTSIDE_REFERRERS, *(site.HOST + path for path in site.TARGETS)])


def access_log(lines: int, seed: int, days: int, public: bool) -> Iterator[pl.Series]:
    """Exactly `lines` lines in time order, a chunk at a time."""
    return (_format(hits, public) for hits in traffic(lines, seed, days))


def traffic(lines: int, seed: int, days: int) -> Iterator[pl.DataFrame]:
    """The requests behind a log. `agent`, `target` and `referrer` index this module's lists."""
    random = np.random.default_rng(seed)
    later: list[pl.DataFrame] = []
    for done in range(0, lines, _CHUNK_LINES):
        count = min(_CHUNK_LINES, lines - done)
        span = (done / lines, (done + count) / lines)
        hits = _hits(random, count, span, days, lines // _LINES_PER_VISITOR + 1)
        hits = pl.concat([*later, hits]).sort("second", maintain_order=True)
        # Visits that run on past the chunk's end are written with the next.
        end = np.inf if span[1] == 1 else clock.seconds_at(np.array(span[1]), days).item()
        later = [hits.filter(pl.col("second") >= end)]
        yield hits.filter(pl.col("second") < end)


def _hits(
    random: np.random.Generator, count: int, span: tuple[float, float], days: int, people: int
) -> pl.DataFrame:
    visits = count // _LINES_PER_VISIT + min(count, 200)
    views = site.walk(random, visits)
    bot = random.random(visits) < _BOT_SHARE
    # Squared, so that some people come back often.
    person = (random.random(visits) ** 2 * people).astype(np.int64)
    # A person keeps one browser.
    browsers = site.choose(np.random.default_rng(0), list(site.BROWSERS.values()), 4093)
    crawler = site.choose(random, list(site.BOTS.values()), visits)
    agent = np.where(bot, len(site.BROWSERS) + crawler, browsers[person % len(browsers)])
    person = np.where(bot, people + crawler * 64 + person % 64, person)

    first = views.step == 0
    waited = np.cumsum(random.lognormal(3.2, 1.0, len(first)))
    opened = clock.seconds_at(random.uniform(*span, visits), days)
    second = (opened - waited[first])[views.visit] + waited
    outside = site.choose(random, list(site.OUTSIDE_REFERRERS.values()), len(first))
    came_from = np.where(first, outside, np.roll(views.page, 1) + len(site.OUTSIDE_REFERRERS))

    # A browser fetches the page's picture, and on its first page what all pages share.
    is_bot = bot[views.visit]
    plain = is_bot | (views.kind == site.ORDER) | (views.kind == site.MISSING)
    requests = np.where(plain, 1, 2 + first * site.SHARED_ASSET_COUNT)
    view = np.repeat(np.arange(len(first)), requests)[:count]
    nth = np.arange(len(view)) - (requests.cumsum() - requests)[view]
    page, kind, visit = views.page[view], views.kind[view], views.visit[view]
    target = np.where(nth < 2, page + nth * site.PAGE_COUNT, 2 * site.PAGE_COUNT + nth - 2)
    status = _statuses(random, kind, nth > 0, second[view])
    size = np.where(status == 200, 900 + target * 7919 % 60_000, 512)
    referrer = np.where(nth > 0, page + len(site.OUTSIDE_REFERRERS), came_from[view])
    return pl.DataFrame(
        {
            "second": second[view] + nth * 0.2,
            "person": person[visit],
            "agent": agent[visit],
            "post": kind == site.ORDER,
            "target": target,
            "status": status,
            "size": np.where(status == 304, 0, size),
            "referrer": np.where(is_bot[view], 0, referrer),
        }
    )


def _statuses(random: np.random.Generator, kind: Numbers, asset: Numbers, at: Numbers) -> Numbers:
    luck = random.random(len(kind))
    return np.select(
        [
            asset,
            clock.in_outage(at) & (luck < 0.6),
            luck < 0.003,
            kind == site.MISSING,
            kind == site.ORDER,
        ],
        [np.where(luck < 0.25, 304, 200), 503, 500, 404, 302],
        200,
    )


def address(public: bool) -> pl.Expr:
    person = pl.col("person")
    mixed = person * 2_654_435_761 % (1 << 32)
    if public:
        octets = [mixed % 222 + 1, mixed // 256 % 256, mixed // 65_536 % 256, person % 254 + 1]
        return pl.concat_str(octets, separator=".")
    # RFC 5737 and RFC 3849 keep these for documentation.
    networks = pl.lit(pl.Series(["192.0.2.", "198.51.100.", "203.0.113."]))
    ipv4 = pl.concat_str(networks.gather(person % 3), person // 3 + 1)
    ipv6 = pl.format("2001:db8:{}:{}::{}", person % 16 + 1, person // 9000 + 1, person % 9000 + 1)
    return pl.when(person < 3 * 254).then(ipv4).otherwise(ipv6)


def _format(hits: pl.DataFrame, public: bool) -> pl.Series:
    line = pl.format(
        '{} - - [{} +0000] "{} {} HTTP/1.1" {} {} "{}" "{}"',
        address(public),
        pl.lit(clock.stamps(hits["second"], "%d/%b/%Y:%H:%M:%S")),
        pl.when("post").then(pl.lit("POST")).otherwise(pl.lit("GET")),
        pl.lit(TARGETS.gather(hits["target"])),
        "status",
        "size",
        pl.lit(REFERRERS.gather(hits["referrer"])),
        pl.lit(AGENTS.gather(hits["agent"])),
    )
    return hits.select(line).to_series()
