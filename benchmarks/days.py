"""Seeded days of a made-up site, quiet or with one planted incident, as frames of records.

Each seed is another site: its size, rhythm, error rate and spread of latency all vary. Requests
come in visits, crawlers come in bursts, latency follows the load, and one page always fails often.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from beamlogs.generate.site import BOTS, BROWSERS
from beamlogs.model.tables import TIME

MIDNIGHT = datetime(2024, 3, 5, tzinfo=UTC)
_DAY = 86_400
_FEWEST_STRUCK = 150
_PAGES = pl.Series(
    [
        *("/", "/search", "/static/app.js", "/static/site.css", "/cart", "/api/stock", "/pay"),
        *("/login", "/api/user", "/legacy", "/help", *(f"/product/{n}" for n in range(200))),
    ]
)
_PAGE_SHARES = np.array([20, 10, 9, 9, 8, 7, 6, 5, 4, 1, 1, *(3.4 / np.arange(1, 201))])
_PLANTED_PAGES = ("/search", "/cart", "/api/stock", "/pay", "/login", "/api/user")
_HOSTS = pl.Series(["a.example.com", "b.example.com", "c.example.com"])
_UPSTREAMS = pl.Series([f"10.0.0.{n}:8080" for n in range(1, 6)])
_AGENTS = pl.Series([*BROWSERS, *BOTS])
_MESSAGES = pl.DataFrame(
    [
        (60, "INFO", "web", "Request completed in # ms"),
        (20, "DEBUG", "cache", "Cache miss for product #"),
        (12, "INFO", "auth", "User # signed in"),
        (4, "INFO", "db", "Saved order #"),
        (2, "WARN", "auth", "Wrong password for user #"),
        (1, "WARN", "db", "Waited # ms for a free connection"),
        (0.5, "ERROR", "pay", "Payment for order # was declined"),
        (0.2, "ERROR", "db", "Deadlock in transaction #"),
    ],
    {"share": pl.Float64, "level": pl.String, "logger": pl.String, "message": pl.String},
    orient="row",
)

KINDS = (
    *("errors path", "errors upstream", "errors pair"),
    *("latency path", "latency upstream", "latency pair"),
    *("traffic client", "traffic network", "traffic agent", "traffic drop"),
    *("events new", "events surge"),
)
# For a small, a medium and a large incident: the share of the cause's requests that fail, how many
# times as long they take, the share by which traffic grows, the share of a host's that is lost,
# and the share by which events grow.
SIZES = {
    "small": {"errors": 0.2, "latency": 3, "traffic": 0.5, "drop": 0.8, "events": 0.03},
    "medium": {"errors": 0.5, "latency": 6, "traffic": 1.5, "drop": 0.9, "events": 0.1},
    "large": {"errors": 0.9, "latency": 20, "traffic": 5, "drop": 1, "events": 0.5},
}


@dataclass
class Day:
    hits: pl.DataFrame
    events: pl.DataFrame
    # Of the incident. A quiet day has a window too, in which nothing happened.
    start: datetime
    end: datetime
    measure: str | None = None
    cause: pl.Expr | None = None


def make_day(seed: int, kind: str | None = None, size: str = "medium", hits: int = 0) -> Day:
    random = np.random.default_rng(seed)
    rhythm, count = _rhythm(random), hits or int(np.exp(random.uniform(10.8, 12.4)))
    start = MIDNIGHT + timedelta(minutes=int(random.integers(240, 1260)))
    end = start + timedelta(minutes=int(random.integers(15, 91)))
    day = Day(_hits(random, rhythm, count), _events(random, rhythm, count // 2), start, end)
    if kind:
        day.measure, what = kind.split()
        plant = {"traffic": _plant_traffic, "events": _plant_events}.get(day.measure, _plant_rate)
        plant(day, random, what, SIZES[size]["drop" if what == "drop" else day.measure])
    day.hits, day.events = (
        each.filter(pl.col("time") < MIDNIGHT + timedelta(days=1)).sort("time", maintain_order=True)
        for each in (day.hits, day.events)
    )
    return day


def _rhythm(random: np.random.Generator) -> np.ndarray:
    """The share of the day's visits that has begun by each minute: a wave, and a lunchtime peak."""
    hours = np.arange(1441) / 60
    wave = 1 + random.uniform(0.3, 0.8) * np.cos((hours - random.uniform(12, 20)) / 12 * np.pi)
    passed = np.cumsum(wave + random.uniform(0, 1) * np.exp(-(((hours - 12.5) / 1.5) ** 2)))
    return (passed - passed[0]) / (passed[-1] - passed[0])


def _seconds(random: np.random.Generator, rhythm: np.ndarray, count: int) -> np.ndarray:
    return np.interp(random.random(count), rhythm, np.linspace(0, _DAY, len(rhythm)))


def _times(seconds: np.ndarray) -> pl.Series:
    return pl.Series((seconds.astype(int) + int(MIDNIGHT.timestamp())) * 1_000_000).cast(TIME)


def _hits(random: np.random.Generator, rhythm: np.ndarray, count: int) -> pl.DataFrame:
    visits = count // 7
    is_bot = random.random(visits) < 0.02
    lengths = random.geometric(np.where(is_bot, 1 / 20, 1 / 6.7))
    visit = np.repeat(np.arange(visits), lengths)
    waited = np.cumsum(random.exponential(20, len(visit)))
    opened = np.where(is_bot, random.uniform(0, _DAY, visits), _seconds(random, rhythm, visits))
    seconds = ((opened - waited[lengths.cumsum() - lengths])[visit] + waited) % _DAY
    page = random.choice(len(_PAGES), len(visit), p=_PAGE_SHARES / _PAGE_SHARES.sum())
    people, bots = (random.integers(len(each), size=visits) for each in (BROWSERS, BOTS))
    octets = (pl.Series(random.integers(1, top, visits)) for top in (40, 40, 40, 255))
    failing = np.where(page == _PAGES.index_of("/legacy"), 0.3, random.uniform(0.0005, 0.01))
    luck, usual_ms = random.random(len(visit)), np.exp(random.normal(4.2, 0.8, 12))
    load = np.diff(rhythm)[seconds.astype(int) // 60] / np.diff(rhythm).max()
    return pl.DataFrame(
        {
            "time": _times(seconds),
            "client": pl.select(pl.concat_str(octets, separator=".")).to_series().gather(visit),
            "host": _HOSTS.gather(random.choice(3, visits, p=[0.5, 0.35, 0.15])[visit]),
            "method": np.where(page == _PAGES.index_of("/pay"), "POST", "GET"),
            "path": _PAGES.gather(page),
            "status": np.select([luck < failing, luck > 0.98], [500, 404], 200),
            "user_agent": _AGENTS.gather(np.where(is_bot, len(BROWSERS) + bots, people)[visit]),
            "duration_ms": usual_ms[page.clip(0, 11)]
            * (1 + random.uniform(0, 0.3) * load)
            * random.lognormal(0, random.uniform(0.3, 0.7), len(visit)),
            "upstream_addr": _UPSTREAMS.gather(random.integers(5, size=len(visit))),
        }
    )


def _events(random: np.random.Generator, rhythm: np.ndarray, count: int) -> pl.DataFrame:
    shares = _MESSAGES["share"].to_numpy()
    kinds = _MESSAGES.drop("share")[random.choice(len(shares), count, p=shares / shares.sum())]
    return _numbered(random, kinds).with_columns(time=_times(_seconds(random, rhythm, count)))


def _numbered(random: np.random.Generator, events: pl.DataFrame) -> pl.DataFrame:
    around = pl.col("message").str.splitn("#", 2).struct
    numbers = pl.Series(random.integers(10, 9999, events.height))
    return events.with_columns(message=pl.concat_str(around[0], numbers, around[1]))


def _during(day: Day) -> pl.Expr:
    return pl.col("time").is_between(day.start, day.end, closed="left")


def _more(
    day: Day, random: np.random.Generator, records: pl.DataFrame, share: float
) -> pl.DataFrame:
    """Further records like those of the incident's time."""
    usual = records.filter(_during(day))
    count = round(usual.height * share)
    ends = ((each - MIDNIGHT).total_seconds() for each in (day.start, day.end))
    times = _times(random.uniform(*ends, count))
    return usual[random.integers(usual.height, size=count)].with_columns(time=times)


def _plant_rate(day: Day, random: np.random.Generator, what: str, size: float) -> None:
    page = pl.col("path") == str(random.choice(_PLANTED_PAGES))
    day.cause = {
        "path": page,
        "upstream": pl.col("upstream_addr") == _UPSTREAMS[int(random.integers(5))],
        "pair": page & (pl.col("host") == _HOSTS[int(random.integers(2))]),
    }[what]
    # In the night, a small page has too few requests to have an incident.
    times = day.hits.filter(day.cause, pl.col("time") >= day.start)["time"].sort()
    day.end = max(day.end, times.head(_FEWEST_STRUCK)[-1].replace(second=0))
    struck = pl.when(day.cause & _during(day))
    if day.measure == "errors":
        fails = pl.lit(pl.Series(random.random(day.hits.height) < size))
        changed = pl.when(day.cause & _during(day) & fails).then(503).otherwise("status")
        day.hits = day.hits.with_columns(status=changed)
    else:
        slowed = struck.then(pl.col("duration_ms") * size).otherwise("duration_ms")
        day.hits = day.hits.with_columns(duration_ms=slowed)


def _plant_traffic(day: Day, random: np.random.Generator, what: str, size: float) -> None:
    if what == "drop":
        day.cause = pl.col("host") == _HOSTS[0]
        lost = pl.lit(pl.Series(random.random(day.hits.height) < size))
        day.hits = day.hits.filter(~(day.cause & _during(day) & lost))
        return
    more = _more(day, random, day.hits, size)
    number = pl.Series(random.integers(1, 255, more.height))
    agent = 'it\'s a "load" test/1.0'
    day.cause, changed = {
        "client": (pl.col("client") == "203.0.113.9", {"client": pl.lit("203.0.113.9")}),
        "network": (
            pl.col("client").str.starts_with("203.0.113."),
            {"client": pl.format("203.0.113.{}", number)},
        ),
        "agent": (
            pl.col("user_agent") == agent,
            {"user_agent": pl.lit(agent), "client": pl.format("{}.9.9.9", number)},
        ),
    }[what]
    day.hits = pl.concat([day.hits, more.with_columns(**changed)])


def _plant_events(day: Day, random: np.random.Generator, what: str, size: float) -> None:
    message = {"new": "Connection to db-#.internal timed out", "surge": "Deadlock in transaction #"}
    day.cause = pl.col("message").str.starts_with(message[what][:11])
    more = _more(day, random, day.events, size).with_columns(
        level=pl.lit("ERROR"), logger=pl.lit("db"), message=pl.lit(message[what])
    )
    day.events = pl.concat([day.events, _numbered(random, more)])
