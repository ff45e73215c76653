"""Tell the site itself from the sites that refer to it."""

from collections.abc import Sequence

import polars as pl

from ..model.errors import UsageError
from .aggregates import of_kind

_SCHEME = r"[a-z][a-z0-9+.-]*://"
# Of paths. One or two are too few: /search and /blog/feed are pages of many sites.
_SEGMENTS_IN_COMMON = 3


def host_of(addresses: pl.Expr) -> pl.Expr:
    """The host of a URL or of a bare name: in lower case, with no `www.` and no port."""
    host = rf"^(?:{_SCHEME})?(?:[^/@]*@)?(?:www\.)?(\[[^\]/]*\]|[^/:?#]+)"
    return addresses.str.to_lowercase().str.extract(host).str.strip_chars_end(".")


def to_sites(names: Sequence[str]) -> tuple[str, ...]:
    typed = [name.strip().removeprefix("*.") for each in names for name in each.split(",")]
    hosts = pl.select(host_of(pl.lit(pl.Series(typed, dtype=pl.String)))).to_series()
    if hosts.has_nulls():
        raise UsageError("--site takes host names, such as example.com")
    return tuple(hosts)


def is_site(hosts: pl.Expr, sites: Sequence[str]) -> pl.Expr:
    """Whether each host is one of the sites, or a subdomain of one."""
    dotted = pl.lit(".") + hosts
    return pl.any_horizontal(pl.lit(False), *(dotted.str.ends_with(f".{site}") for site in sites))


def outside_only(referrers: pl.DataFrame, guessed: list[str]) -> pl.DataFrame:
    return referrers.filter(~pl.col("site").is_in(guessed))


def guess_sites(aggregates: pl.DataFrame, given: Sequence[str]) -> list[str]:
    """The referrer of most styles and scripts, and those whose pages are mostly this site's."""
    if given:
        return []
    embedders = of_kind(aggregates, "embedder").group_by("name").agg(pl.col("count").sum())
    leader = embedders.sort("count", "name", descending=True)["name"].head(1)
    served = of_kind(aggregates, "page")["name"].unique().implode()
    path = pl.col("detail").str.extract(rf"(?i)^{_SCHEME}[^/]*(/[^?#]+)")
    shared, count = pl.col("path").is_in(served), pl.col("count")
    telling = pl.col("path").filter(shared).unique().str.count_matches("/[^/]").sum()
    mirrors = (
        of_kind(aggregates, "referrer")
        .with_columns(path=path)
        .drop_nulls("path")
        .group_by("name")
        .agg(segments=telling, common=count.filter(shared).sum(), all=count.sum())
        .filter(pl.col("segments") >= _SEGMENTS_IN_COMMON, pl.col("common") * 2 > pl.col("all"))
    )
    return sorted({*leader, *mirrors["name"]})
