"""Tell the site itself from the sites that refer to it."""

from collections.abc import Sequence

import polars as pl

from ..columns.sites import SEGMENTS_IN_COMMON, page_of
from .aggregates import MEASURES, of_kind


def outside_only(referrers: pl.DataFrame, guessed: list[str]) -> pl.DataFrame:
    return referrers.filter(~pl.col("site").is_in(guessed))


def guess_sites(aggregates: pl.DataFrame, given: Sequence[str]) -> list[str]:
    """The referrer of most styles and scripts, and those whose pages are mostly this site's."""
    if given:
        return []
    embedders = of_kind(aggregates, "embedder").group_by("name").agg(pl.col("count").sum())
    leader = embedders.sort("count", "name", descending=True)["name"].head(1)
    served = of_kind(aggregates, "page")["name"].unique().implode()
    path = page_of(pl.col("detail"))
    shared, count = pl.col("path").is_in(served), pl.col("count")
    telling = pl.col("path").filter(shared).unique().str.count_matches("/[^/]").sum()
    mirrors = (
        of_kind(aggregates, "referrer")
        .with_columns(path=path)
        .drop_nulls("path")
        .group_by("name")
        .agg(segments=telling, common=count.filter(shared).sum(), all=count.sum())
        .filter(pl.col("segments") >= SEGMENTS_IN_COMMON, pl.col("common") * 2 > pl.col("all"))
    )
    return sorted({*leader, *mirrors["name"]})


def without_referrers(shortlist: pl.DataFrame, sites: list[str]) -> pl.DataFrame:
    """The shortlist as if those sites had referred nothing."""
    is_own = (pl.col("kind") == "referrer") & pl.col("name").is_in(sites)
    own = shortlist.filter(is_own)
    about = {"name": pl.lit("referrer"), "detail": pl.lit(None, pl.String)}
    hits = own.with_columns(-pl.col(MEASURES), kind=pl.lit("total"), **about)
    names = own.unique("name").with_columns(
        kind=pl.lit("distinct"), count=pl.lit(-1, pl.Int64), **about
    )
    return pl.concat([shortlist.filter(~is_own), hits, names])
