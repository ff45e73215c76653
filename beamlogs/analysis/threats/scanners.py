"""Probes for what a site does not serve, and the probes that it answered."""

import posixpath
import re
from urllib.parse import unquote, unquote_plus

import polars as pl

from ...engine.batches import map_distinct, mend
from .options import Rules
from .requests import (
    ANSWERED,
    MISSING,
    SECONDS,
    STATUS,
    counted,
    findings,
    in_order,
    pace,
    samples,
    target,
)

# The first that fits a path names it.
_PATH_CLASSES = ("secret", "exploit", "backup", "admin", "user_list")
_CLASS, _PROBE, _BYTES = pl.col("class"), pl.col("probe"), pl.col("bytes")
# The signs of an injection. Only queries that have one are worth decoding.
_ODD_QUERY = (
    r"""(?i)['"(<;|`{]|\.\.|%(2[278e]|3[bc]|7[bc]|60)|union|etc|php|=.*=.*=|xdebug|invoke|url_"""
)
_LEAKS_NAMED = 5


def probes(requests: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """The requests that look like probes, with their `class` and the `probe` that they repeat."""
    queries = requests["query"].drop_nulls().unique()
    # WordPress also takes the path of its API as a parameter.
    routes = queries.filter(queries.str.contains("rest_route=", literal=True))
    routes = routes.filter(
        mend(routes, routes.is_not_null(), unquote).str.contains(rules.scanner.user_list)
    )
    is_route = pl.col("query").is_in(routes.implode())
    requests = (
        requests.with_columns(
            path=pl.when(is_route).then(target()).otherwise("path"),
            query=pl.when(is_route).then(None).otherwise("query"),
        )
        if len(routes)
        else requests
    )
    by_path = requests.join(_path_probes(requests["path"], rules.scanner), "path")
    queries = queries.filter(queries.str.contains(_ODD_QUERY))
    decoded = mend(queries, queries.str.contains("[%+]"), unquote_plus)
    attacks = queries.filter(decoded.str.contains(rules.scanner.injection))
    by_query = requests.filter(
        pl.col("query").is_in(attacks.implode())
        & ~pl.col("path").str.contains(rules.scanner.ignored)
    ).with_columns(pl.lit("injection").alias("class"), probe=pl.format("{}?{}", "path", "query"))
    kept = ("client", "time", "method", "path", "query", "status", "bytes", "referred")
    both = [by_path, by_query.join(by_path, "path", "anti")]
    return pl.concat(each.select(*kept, "class", "probe") for each in both)


def _path_probes(paths: pl.Series, rules: Rules) -> pl.DataFrame:
    regexes = {name: getattr(rules, name) for name in _PATH_CLASSES}
    regexes["secret"] += f"|{rules.more}"
    paths = paths.drop_nulls().unique()
    plain = mend(paths, paths.str.contains(r"(?i)%(2[4ef]|5c|7b)"), unquote)
    plain = plain.str.replace_all(r"[/\\]{2,}|\\", "/").str.replace_all(r"(/\.)+(/|$)", "/")
    path = pl.col("plain")
    fits = [(name, regex, path.str.contains(regex)) for name, regex in regexes.items()]
    found = pl.DataFrame({"path": paths, "plain": plain})
    found = found.filter(path.str.contains("|".join(regexes.values())))
    # The regexes below take long to compile, even for no rows.
    if found.is_empty():
        return pl.DataFrame(schema=dict.fromkeys(("path", "class", "probe"), pl.String))
    return found.filter(~path.str.contains(rules.ignored)).select(
        "path",
        pl.coalesce(pl.when(fit).then(pl.lit(name)) for name, _, fit in fits).alias("class"),
        # All that lies under /wp-admin/ is one probe.
        probe=pl.coalesce(path.str.extract(f"(?s)^.*?(?:{regex})", 0) for _, regex, _ in fits)
        .str.to_lowercase()
        .str.strip_suffix("/"),
    )


def _is_home(path: str) -> bool:
    """Whether it only spells the home page, as /.git/../ and /.;/ do."""
    plain = re.sub(";[^/]*", "", unquote(unquote(path))).replace("\\", "/")
    return bool(
        re.fullmatch(r"/*(index\.\w+)?", posixpath.normpath(re.split("[?#]", plain)[0] or "/"))
    )


def missing_paths(requests: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """For each client, its requests for other paths that do not exist, and that no link led to."""
    missing = requests.filter(MISSING & ~pl.col("asset") & ~pl.col("referred"))
    return missing.group_by("client").agg(
        missed=pl.len(),
        missing=pl.col("path").filter(~pl.col("path").is_in(found["path"].implode())).n_unique(),
    )


def home_sizes(requests: pl.DataFrame) -> pl.DataFrame:
    home = requests.filter((pl.col("path") == "/") & (STATUS == 200) & (_BYTES > 0))
    return home.group_by("bytes").len()


def judge(
    found: pl.DataFrame,
    missing: pl.DataFrame,
    home: pl.DataFrame,
    clients: pl.DataFrame,
    guessers: pl.Series,
    rules: Rules,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """From the whole site's probes: the scanners, and the requests that may have been leaks."""
    limits = rules.scanner
    found = _with_points(_with_answers(found, home, limits), clients, limits)
    scores = (
        found.group_by("client", "probe")
        .agg(pl.max("points"), pl.len(), exposed=(pl.col("real") & (_CLASS == "secret")).any())
        .filter(pl.col("points") > 0)
        .group_by("client")
        .agg(pl.sum("points"), pl.sum("len"), pl.any("exposed"), distinct=pl.len())
        .join(clients, "client")
        .join(missing, "client", "left")
    )
    mostly_missing = pl.col("missed") >= limits.missing_share * pl.col("requests")
    guessed = pl.when(mostly_missing & ~pl.col("follows_links")).then("missing").otherwise(0)
    points = (pl.col("points") + guessed * limits.missing_points).round(6)
    doubted = pl.col("in_browser") | pl.col("follows_links")
    needed = limits.points * pl.when(doubted).then(limits.doubt).otherwise(1)
    stands_out = pl.col("len") + guessed >= limits.share * pl.col("requests")
    scanners = scores.filter(
        ((points >= needed) & stands_out)
        | (points >= limits.beyond_doubt * needed)
        | (pl.col("exposed") & ~doubted)
    ).select("client", "distinct", guessed=guessed)

    by_scanner = pl.col("client").is_in(scanners["client"].implode())
    # A guesser asks for the users' names to know whose password to guess.
    names_users = (_CLASS == "user_list") & pl.col("client").is_in(guessers.implode())
    leaked = pl.col("real") & (
        (_CLASS == "secret") | (by_scanner & (_CLASS != "admin")) | names_users
    )
    found = in_order(found.with_columns(leaked=leaked))
    return _describe(found, scanners), found.filter("leaked")


def exposed_secrets(found: pl.DataFrame, home: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Those of a site's probes that are possible leaks whoever has sent them."""
    return _with_answers(found, home, rules.scanner).filter("real", _CLASS == "secret")


def _with_answers(found: pl.DataFrame, home: pl.DataFrame, limits: Rules) -> pl.DataFrame:
    """`real` marks an answer with content of its own. What the site links to is no probe."""
    is_path = _CLASS != "injection"
    # Answers to doors that the site may have say nothing of how it treats unknown paths.
    unknown = found.filter(
        is_path & (_CLASS != "user_list") & ((_CLASS != "admin") | ~pl.col("referred"))
    )
    answered = unknown.filter(ANSWERED)
    lacking = unknown.filter(MISSING)["probe"].n_unique()
    answers_all = answered["probe"].n_unique() > lacking

    size = (_BYTES.clip(1).log() / limits.same_size).round().cast(pl.Int64)
    sizes = answered.filter(_BYTES > 0).select("probe", size=size).unique()
    near = pl.concat(sizes.with_columns(pl.col("size") + step) for step in (-1, 0, 1))
    alike = limits.alike if answers_all else limits.alike_among_missing
    shared = near.group_by("size").agg(_PROBE.n_unique()).filter(alike <= _PROBE)["size"]
    stands_in = size.is_in(shared.implode())
    if answers_all:
        usual = home.group_by("bytes").sum().filter(pl.col("len") >= 0.2 * pl.sum("len"))
        stands_in |= _BYTES.is_in(usual["bytes"].implode())
    stands_in = stands_in.fill_null(False)
    if answers_all:
        probed = answered.group_by("probe").agg(like=stands_in.any(), odd=(_CLASS != "admin").any())
        if probed["odd"].sum() >= limits.alike_among_missing > lacking and (
            probed["like"].sum() < probed.height / 2
        ):
            # Every path gets a page of its own size, so that no answer can be told from the rest.
            stands_in = pl.lit(True)
        elif probed["like"].any():
            stands_in |= _BYTES.fill_null(0) == 0

    # PHP runs a file such as wp-config.php, and sends nothing. A HEAD never has a body.
    has_content = (_BYTES > 0).fill_null(False) | (pl.col("method") == "HEAD")
    if found["bytes"].null_count() == found.height:
        has_content = pl.lit(True)
    paths = found.filter(ANSWERED)["path"].unique()
    paths = paths.filter(paths.str.contains(r"\.\.|[;%#\\]"))
    homes = paths.filter(map_distinct(paths, _is_home, pl.Boolean))
    has_content &= ~pl.col("path").is_in(homes.implode()) | ~is_path
    found = found.with_columns(
        stands_in=ANSWERED & stands_in, real=is_path & ANSWERED & ~stands_in & has_content
    )
    at_root = _PROBE.str.contains(r"^/[^/]*$|\.\./")
    # The site's own editor loads the list of users, which makes it no less of a leak.
    never_linked = ((_CLASS == "secret") & at_root) | (_CLASS == "user_list")
    linked = ANSWERED & pl.col("referred") & ~never_linked
    served = (pl.col("real") & (_CLASS == "admin")) | (
        linked & (pl.col("real") | (_CLASS == "admin"))
    )
    # One log may hold several sites, of which only one has the door.
    lacks_door = (_CLASS == "admin") & (STATUS == 404) & ~pl.col("referred")
    return found.filter(lacks_door | ~served.any().over("probe"))


def _with_points(found: pl.DataFrame, clients: pl.DataFrame, limits: Rules) -> pl.DataFrame:
    worth = {
        name: float(getattr(limits, f"{name}_points")) for name in (*_PATH_CLASSES, "injection")
    }
    is_weak, referred = _CLASS.is_in(["admin", "backup", "user_list"]), pl.col("referred")
    factor = (
        # Crawlers follow old links, and links that others have planted.
        pl.when(pl.col("follows_links") & (is_weak | (_CLASS == "injection")))
        .then(0)
        # A person followed a broken link, or typed into a search box.
        .when(pl.col("in_browser") & referred)
        .then(0)
        # The owner's monitoring asks for a status page, and gets it.
        .when(is_weak & pl.col("real"))
        .then(0)
        .when(is_weak & ~MISSING & ~pl.col("stands_in"))
        .then(limits.unsure)
        .otherwise(1)
    ) * pl.when(referred).then(limits.unsure).otherwise(1)
    known = found.join(clients.select("client", "follows_links", "in_browser"), "client")
    return known.with_columns(points=factor * _CLASS.replace_strict(worth, return_dtype=pl.Float64))


def _describe(found: pl.DataFrame, scanners: pl.DataFrame) -> pl.DataFrame:
    leaks = pl.col("path").filter("leaked").unique(maintain_order=True).head(_LEAKS_NAMED)
    rows = (
        found.filter((pl.col("points") > 0) | pl.col("leaked"))
        .join(scanners, "client", "semi", maintain_order="left")
        .sort("leaked", "points", descending=True, maintain_order=True)
        .group_by("client")
        .agg(
            pl.len(), pl.any("leaked"), seconds=SECONDS, samples=samples(), got=leaks.str.join(", ")
        )
        .join(scanners, "client")
    )
    leak = pl.format("POSSIBLE LEAK: the site answered {}. ", pl.col("got").str.slice(0, 200))
    others = pl.format(", and {}", counted(pl.col("guessed"), "other missing path"))
    evidence = pl.format(
        "{}{}{}{}: {}",
        pl.when("leaked").then(leak).otherwise(pl.lit("")),
        counted(pl.col("len"), "probe"),
        pace(pl.col("len"), pl.col("seconds")),
        pl.when(pl.col("guessed") > 0).then(others).otherwise(pl.lit("")),
        "samples",
    )
    return findings(rows, "scanner", evidence)
