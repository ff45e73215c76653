"""A second workload, which shares no code with `beamlogs generate`.

It is a large site: 5,000 pages whose popularity follows Zipf's law, 400 user agents, and public
addresses, over 14 days.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

_PAGES, _AGENTS, _DAYS = 5000, 400, 14
_START = 1_709_510_400
_LINES_A_VISIT = 8
_SECTIONS = ("articles", "products", "docs/guides", "forum/thread", "tag")
_ASSETS = ("css", "js", "png", "jpg", "svg", "woff2")
_SYSTEMS = (
    "Windows NT 10.0; Win64; x64",
    "Macintosh; Intel Mac OS X 10_15_7",
    "X11; Linux x86_64",
    "Linux; Android 14; Pixel 8",
)
_BOTS = (
    "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
    "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)",
    "curl/8.5.0",
    "python-requests/2.31.0",
)
_OUTSIDE = ("-", "https://www.google.com/", "https://duckduckgo.com/", "https://news.example.org/")
_STATUSES = {200: 0.88, 304: 0.06, 301: 0.02, 404: 0.03, 500: 0.01}


def days(lines: int) -> Iterator[pl.DataFrame]:
    """The fields of the lines, in the order of their times, under nginx's names."""
    chance = np.random.default_rng(1)
    pages = [f"/{_SECTIONS[n % 5]}/how-to-choose-item-{n * 7919 % 100_000}" for n in range(_PAGES)]
    assets = [f"/static/{n:03}-4f2a9c.{_ASSETS[n % len(_ASSETS)]}" for n in range(300)]
    agents = [
        f"Mozilla/5.0 ({_SYSTEMS[n % 4]}) AppleWebKit/537.36 (KHTML, like Gecko) "
        f"Chrome/{124 - n // 16}.0.{6000 + n}.{n % 97} Safari/537.36"
        for n in range(_AGENTS - len(_BOTS))
    ]
    agents[10:10] = _BOTS
    visitors = max(lines // _LINES_A_VISIT // 2, 1)
    octets = chance.integers((11, 0, 0, 1), (100, 256, 256, 255), (visitors, 4))
    addresses = pl.DataFrame(octets).select(pl.concat_str(pl.all(), separator=".")).to_series()
    own_agents = pl.Series(agents).gather(_zipf(chance, _AGENTS, visitors))
    for day in range(_DAYS):
        count = (lines + day) // _DAYS
        opens = chance.random(count) < 1 / _LINES_A_VISIT
        opens[:1] = True
        visit, is_page = np.cumsum(opens) - 1, opens | (chance.random(count) < 0.35)
        passed = np.cumsum(is_page * chance.exponential(40, count))
        starts = chance.beta(2, 1.6, opens.sum()) * 82_000 - passed[opens]
        who = chance.integers(visitors, size=opens.sum())[visit]
        page = pl.Series(pages).gather(_zipf(chance, _PAGES, count))
        asset = pl.Series(assets).gather(_zipf(chance, len(assets), count))
        last_page = page.gather(np.maximum.accumulate(is_page * np.arange(count))).shift()
        outside = pl.Series(_OUTSIDE).gather(_zipf(chance, len(_OUTSIDE), count))
        query = pl.format("?ref={}", pl.Series(chance.integers(10_000, size=count)))
        seconds = _START + day * 86_400 + (starts[visit] + passed).astype(np.int64)
        yield pl.select(
            time=pl.from_epoch(pl.Series(seconds)),
            remote_addr=addresses.gather(who),
            request_method=pl.when(pl.Series(is_page & (chance.random(count) < 0.03)))
            .then(pl.lit("POST"))
            .otherwise(pl.lit("GET")),
            request_uri=pl.lit(page.zip_with(pl.Series(is_page), asset))
            + pl.when(pl.Series(chance.random(count) < 0.1)).then(query).otherwise(pl.lit("")),
            status=chance.choice(list(_STATUSES), count, p=list(_STATUSES.values())),
            body_bytes_sent=chance.lognormal(9, 1.3, count).astype(np.int64),
            http_referer=outside.zip_with(pl.Series(opens), "https://www.example.com" + last_page),
            http_user_agent=own_agents.gather(who),
        ).sort("time", maintain_order=True)


def _zipf(chance: np.random.Generator, kinds: int, count: int) -> np.ndarray:
    weights = 1 / np.arange(1, kinds + 1)
    return chance.choice(kinds, count, p=weights / weights.sum())


def as_combined(hits: pl.DataFrame) -> pl.DataFrame:
    stamp = pl.col("time").dt.to_string("%d/%b/%Y:%H:%M:%S +0000")
    line = '{} - - [{}] "{} {} HTTP/1.1" {} {} "{}" "{}"'
    return hits.select(pl.format(line, "remote_addr", stamp, *hits.columns[2:]))


def as_json(hits: pl.DataFrame) -> pl.DataFrame:
    stamp = pl.col("time").dt.to_string("%Y-%m-%dT%H:%M:%S+00:00").alias("time_iso8601")
    return hits.select(pl.struct(stamp, *hits.columns[1:]).struct.json_encode())
