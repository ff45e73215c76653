"""The two halves of the search: some clients' requests shrink to a survey, and all are judged."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import polars as pl

from ...columns.masking import mask_batch
from ...model.batches import map_distinct
from ...model.tables import HITS, TIME, Table
from . import crawlers, floods, guessers, scanners, scrapers
from .blocking import NOT_AN_ADDRESS, PRIVATE, Addresses
from .options import Rules, ThreatOptions
from .requests import COLUMNS, of_clients, profiles, to_requests

Rows = TypeVar("Rows")
# Small frames by name. Those of different clients join by being put end to end.
Survey = dict[str, pl.DataFrame]

KINDS = ("scanner", "password_guesser", "impostor", "scraper", "flood")
_SEEN = {"hits": pl.Int64, "first_seen": TIME, "last_seen": TIME}
_THREAT = {"client": pl.String, "kind": pl.String, **_SEEN, "evidence": pl.String}


class ThreatTables(NamedTuple, Generic[Rows]):
    """What the search for threats gives, each table with its most pressing rows first."""

    threats: Rows
    leaks: Rows
    proxied_threats: Rows
    crawler_costs: Rows


def _table(name: str, **schema: object) -> Table:
    return Table(name, schema, ranked=True)


TABLES = ThreatTables(
    _table("threats", **_THREAT, leak=pl.Boolean, never_blocked=pl.String),
    _table("leaks", path=pl.String, bytes=pl.Int64, clients=pl.Int64, **_SEEN),
    _table("proxied_threats", **_THREAT, leak=pl.Boolean, proxy=pl.String),
    _table(
        "crawler_costs",
        crawler_kind=pl.String,
        crawler=pl.String,
        **dict.fromkeys(("hits", "bytes", "clients"), pl.Int64),
    ),
)


def survey(requests: pl.DataFrame, options: ThreatOptions) -> Survey:
    """From `to_requests`. No client may have requests elsewhere."""
    rules, hits = options.rules, pl.col("hits").cast(pl.Int64)
    bots = crawlers.name_bots(requests["user_agent"])
    probes, posts = scanners.probes(requests, rules), guessers.posts(requests, rules)
    impostors = crawlers.impostors(requests, options)
    counts = requests["client"].value_counts()
    fewest = min(rules.scraper.pages, floods.fewest_requests(rules))
    busy = counts.filter(pl.col("count") >= fewest)["client"]

    # Nearly all clients are none of these, and need no closer look.
    suspects = [busy, probes["client"], guessers.repeaters(posts, rules), impostors["client"]]
    theirs = of_clients(requests, pl.concat(suspects).unique())
    agents = _agents(theirs, bots, rules)
    theirs = theirs.join(agents, "user_agent", nulls_equal=True)
    clients, of_busy = profiles(theirs, rules), of_clients(theirs, busy)
    unprobed = of_busy.filter(~pl.col("path").is_in(probes["path"].unique().implode()))
    return {
        "clients": clients,
        "everyone": requests.select(
            clients=pl.lit(counts.height), hits=hits.sum(), assets=hits.filter("asset").sum()
        ),
        "probes": probes,
        "missing": scanners.missing_paths(of_clients(theirs, probes["client"].unique()), probes),
        "home": scanners.home_sizes(requests),
        "attempts": guessers.attempts(theirs, rules),
        "doors": guessers.doors(posts, rules),
        "impostors": impostors,
        "walks": scrapers.walks(unprobed, rules),
        "peaks": floods.peaks(of_busy, rules),
        "costs": crawlers.costs(requests, bots),
    }


def conclude(surveys: Sequence[Survey], options: ThreatOptions) -> ThreatTables[pl.DataFrame]:
    if not surveys:
        return ThreatTables(*(table.empty() for table in TABLES))
    site = {name: pl.concat(each[name] for each in surveys) for name in surveys[0]}
    rules, clients = options.rules, site["clients"]
    probers, leaks = scanners.judge(site["probes"], site["missing"], site["home"], clients, rules)
    everyone, hits, assets = site["everyone"].sum().row(0)
    found = [
        probers,
        guessers.judge(site["attempts"], site["doors"], clients, rules),
        site["impostors"],
        scrapers.judge(site["walks"], clients, assets / max(hits, 1), rules),
    ]
    named = pl.concat(each["client"] for each in (*found, site["peaks"]))
    clients = _placed(of_clients(clients, named), Addresses(options))
    set_apart = clients.filter(pl.col("verified") | pl.col("proxy").is_not_null())
    known = pl.concat(each["client"] for each in (*found, set_apart))
    found.append(floods.judge(site["peaks"], clients, known, everyone, rules))

    threats = _ranked(pl.concat(found), clients, leaks, rules)
    costs = site["costs"].group_by("crawler_kind", "crawler").sum()
    frames = (
        threats.filter(pl.col("proxy").is_null()),
        _by_path(leaks),
        threats.filter(pl.col("proxy").is_not_null()),
        costs.sort(-pl.col("hits"), "crawler_kind", "crawler"),
    )
    tables = (table.conform(frame) for table, frame in zip(TABLES, frames, strict=True))
    return ThreatTables(
        *(mask_batch(each, "") if options.anonymize_ip else each for each in tables)
    )


def find_threats(
    hits: pl.DataFrame, options: ThreatOptions | None = None
) -> ThreatTables[pl.DataFrame]:
    """The tables of `FindThreats` for a frame of hits, such as `beamlogs.read` gives.

    It reads `time`, `client`, `method`, `path`, `query`, `status`, `bytes`, `referrer` and
    `user_agent`.
    """
    options = options or ThreatOptions()
    requests = to_requests(HITS.select(COLUMNS).conform(hits))
    return conclude([survey(requests, options)], options)


def _agents(requests: pl.DataFrame, bots: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    agent, kind = pl.col("user_agent"), pl.col("crawler_kind")
    agents = requests.select(agent.unique()).join(bots.drop("crawler"), "user_agent", "left")
    monitors = ((kind == "monitoring") | agent.str.contains(rules.clients.monitors)).fill_null(
        False
    )
    as_browser = kind.is_null() & agent.str.contains("^(Mozilla|Opera)/") & ~monitors
    return agents.with_columns(monitors=monitors, as_browser=as_browser.fill_null(False))


def _placed(clients: pl.DataFrame, addresses: Addresses) -> pl.DataFrame:
    client = clients["client"]
    return clients.with_columns(
        proxy=map_distinct(client, addresses.proxy, pl.String),
        verified=map_distinct(client, addresses.is_crawler, pl.Boolean),
        spared=map_distinct(client, addresses.spared, pl.String),
    )


def _ranked(
    found: pl.DataFrame, clients: pl.DataFrame, leaks: pl.DataFrame, rules: Rules
) -> pl.DataFrame:
    kind, spared = pl.col("kind"), pl.col("spared")
    # A proxy's pace is that of all its visitors together, and a crawler may be among them.
    shows_through_proxy = kind.is_in(["scanner", "password_guesser"])
    has_no_place = spared.is_in([NOT_AN_ADDRESS, PRIVATE]).fill_null(False)
    # Anyone can lead a real search engine to a probe, by a link.
    may_search = pl.col("searches") & kind.is_in(["flood", "scanner"]).all().over("client")
    in_doubt = (
        pl.when(pl.col("browsers") > rules.clients.own_agents)
        .then(pl.lit("many people share this address"))
        .when(may_search)
        .then(pl.lit("may be a search engine"))
    )
    return (
        found.join(clients, "client")
        .filter(
            ~pl.col("verified") | (kind == "impostor"),
            pl.col("proxy").is_null() | shows_through_proxy,
            ~((kind == "impostor") & has_no_place),
        )
        .with_columns(
            leak=(kind == "scanner") & pl.col("client").is_in(leaks["client"].implode()),
            never_blocked=spared.fill_null(in_doubt),
        )
        .sort(~pl.col("leak"), -pl.col("hits"), "client", kind.cast(pl.Enum(KINDS)))
    )


def _by_path(leaks: pl.DataFrame) -> pl.DataFrame:
    return (
        leaks.group_by("path")
        .agg(
            pl.max("bytes"),
            clients=pl.col("client").n_unique(),
            hits=pl.len(),
            first_seen=pl.min("time"),
            last_seen=pl.max("time"),
        )
        .sort("clients", "path", descending=[True, False])
    )
