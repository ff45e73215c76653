"""Walks through many pages, at a machine's pace and under a browser's name."""

import polars as pl

from ...engine.groups import Groups, on_distinct
from .options import Rules
from .requests import SAMPLED, SECONDS, SERVED, counted, findings, in_order, pace, samples

_ASKED = ("method", "path", "query", "status")


def walks(requests: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """A row for each long run of new pages that a client fetched with no pause."""
    limits, gap = rules.scraper, pl.col("gap")
    no_page = pl.any_horizontal("is_file", "background", "media", "is_part", "syncs")
    views = requests.lazy().filter("as_browser", SERVED, pl.col("method") == "GET", ~no_page)
    rows = in_order(views.select("client", "time", *_ASKED, "referred").collect())
    goes_on = (pl.col("client") == pl.col("client").shift()) & (gap < limits.pause_minutes * 60)
    rows = (
        rows.lazy()
        .with_columns(gap=pl.col("time").diff().dt.total_milliseconds() / 1000)
        .with_columns(walk=(~goes_on).fill_null(True).cum_sum(), gap=pl.when(goes_on).then(gap))
        .filter(pl.len().over("walk") >= limits.pages)
        .collect()
    )
    chosen = pl.col("query").str.extract_all(limits.page_parameter).list.join("")
    page = pl.concat_str("path", chosen, ignore_nulls=True)
    firsts = rows[Groups(rows[["walk", *_ASKED]]).first_rows]
    each = Groups(firsts[["walk"]])
    pages = on_distinct(firsts[["path", "query"]], lambda few: few.select(page))
    long = each.keys.with_columns(pages=each.n_unique(pages))
    shown = firsts.group_by("walk").head(SAMPLED).group_by("walk").agg(samples=samples())
    return (
        rows.group_by("walk")
        .agg(
            pl.first("client"),
            views=pl.len(),
            referred=pl.col("referred").mean() > 0.2,
            seconds=SECONDS,
            usual_gap=gap.median(),
            spread=gap.quantile(0.75) - gap.quantile(0.25),
        )
        .join(long.filter(pl.col("pages") >= limits.pages), "walk")
        .join(shown, "walk")
    )


def judge(
    long: pl.DataFrame, clients: pl.DataFrame, asset_share: float, rules: Rules
) -> pl.DataFrame:
    """`asset_share` is that of the whole log, which lacks assets that are served elsewhere."""
    limits, pages = rules.scraper, pl.col("pages")
    fast = pages * 60 >= limits.pages_a_minute * pl.col("seconds")
    racing = pages * 60 >= limits.pages_a_minute_beyond_doubt * pl.col("seconds")
    steady = pl.col("spread") <= limits.steadiness * pl.col("usual_gap")
    bare = pl.col("assets") < limits.assets_per_page * pl.col("requests")
    alone = pl.col("agents") <= rules.clients.own_agents
    many, very_many = pages >= limits.pages_in_doubt, pages >= limits.pages_beyond_doubt
    new, unreferred = pages >= limits.new_share * pl.col("views"), ~pl.col("referred")
    # Where nobody loads assets, an office with one browser is as bare as a scraper.
    others_load = asset_share >= limits.assets_per_page
    guilty = ~pl.col("is_office") & (
        (bare & unreferred & new & (fast | steady | very_many | (many & alone & others_load)))
        | (bare & unreferred & alone & steady & many)
        | (bare & new & alone & (steady | (fast & others_load)) & (racing | many))
        | (new & alone & fast & steady & very_many)
    )
    rows = long.join(clients, "client")
    worst = rows.filter(guilty).sort(pages, "walk", descending=True).unique("client", keep="first")
    evidence = pl.format(
        "{}{} under a browser's name, with {}: {}",
        counted(pages, "different page"),
        pace(pages, pl.col("seconds")),
        counted(pl.col("assets"), "asset"),
        "samples",
    )
    return findings(worst, "scraper", evidence)
