"""Aggregates: every count of the report in one shape, so that a single shuffle carries them all.

An aggregate has a `kind`, such as `page`, and a `name` within it, such as a path. `detail` divides
a name further. `day` is the local date, and `bot` the audience; null stands for all days or for
everyone. `count`, `views` and `amount` add up. For hits they are hits, page views and bytes.
"""

from datetime import timedelta
from typing import Any

import polars as pl

from ..columns.masking import mask_batch
from ..model.groups import summed
from ..model.intervals import interval_start
from ..model.tables import Table
from ..model.totals import Totals

KEYS = ("kind", "name", "detail", "day", "bot")
MEASURES = ("count", "views", "amount")
AGGREGATES = Table(
    "aggregates",
    {"kind": pl.String, "name": pl.String, "detail": pl.String, "day": pl.Date, "bot": pl.Boolean}
    | dict.fromkeys(MEASURES, pl.Int64),
)

# A short log is drawn by the minute, and bursts of errors are found by the slot.
HOUR, SLOT, MINUTE = timedelta(hours=1), timedelta(minutes=5), timedelta(minutes=1)
# Of a list, for people, and again for bots. It is also the most minutes that are drawn as such.
MOST_NAMES = 500
# Longer than any real address. It bounds what the worker that draws the page must hold.
LONGEST_NAME = 2000
COUNT_ONLY = {"bot": None, "views": 0, "amount": 0}


def aggregate(
    rows: pl.DataFrame | pl.LazyFrame, kind: str, name: Any, detail: Any = None, **given: Any
) -> pl.DataFrame:
    """The rows that have a name, added up as aggregates. Columns not `given` come from the rows."""
    keys = {"name": name, "detail": detail, "day": "day", "bot": "bot"}
    columns = keys | {measure: measure for measure in MEASURES} | given
    named = rows.lazy().select(**columns).drop_nulls("name").collect()
    return summed(named, list(keys), MEASURES).select(
        pl.lit(kind).alias("kind"),
        pl.col("name", "detail").cast(pl.String).str.slice(0, LONGEST_NAME),
        pl.col("day").cast(pl.Date),
        pl.col("bot").cast(pl.Boolean),
        pl.col(MEASURES).cast(pl.Int64),
    )


def few_minutes(rows: pl.LazyFrame) -> pl.LazyFrame:
    """All the rows, or only enough of them to tell that they have too many a `minute` to draw."""
    return rows.filter(pl.col("minute").rank("dense") <= MOST_NAMES + 1)


def tell_of_cut_names(aggregates: pl.DataFrame) -> Totals:
    lengths = pl.col("name", "detail").str.len_chars()
    if not aggregates.select(pl.any_horizontal(lengths >= LONGEST_NAME).any()).item():
        return Totals()
    warning = (
        f"the report's lists cut names at {LONGEST_NAME:,} characters, so those that differ only "
        "beyond that share a row. `beamlogs parse` keeps them whole."
    )
    return Totals(warnings={warning})


def merge(aggregates: pl.DataFrame) -> pl.DataFrame:
    return summed(aggregates, KEYS, MEASURES)


def masked(aggregates: pl.DataFrame) -> pl.DataFrame:
    """With addresses masked. The column `client` also has its host names masked."""
    of_client = pl.col("kind").str.starts_with("client")
    clients = mask_batch(aggregates.filter(of_client).rename({"name": "client"}), AGGREGATES.name)
    others = mask_batch(aggregates.filter(~of_client, pl.col("kind") != "visit"), AGGREGATES.name)
    return pl.concat([clients.rename({"client": "name"}), others, of_kind(aggregates, "visit")])


def of_kind(aggregates: pl.DataFrame, *kinds: str) -> pl.DataFrame:
    return aggregates.filter(pl.col("kind").is_in(kinds))


def for_each_audience(aggregates: pl.DataFrame) -> pl.DataFrame:
    """Each row twice, once for everyone: for figures that do not add up across audiences."""
    return pl.concat([aggregates, aggregates.with_columns(bot=pl.lit(None, pl.Boolean))])


def sketches(aggregates: pl.DataFrame, bucket: str) -> pl.DataFrame:
    return aggregates.with_columns(bucket=pl.col(bucket).cast(pl.Int64))


def words(*columns: str) -> pl.Expr:
    return pl.concat_str(columns, separator=" ", ignore_nulls=True)


def local_day(zone: str) -> pl.Expr:
    return pl.col("time").dt.convert_time_zone(zone).dt.date()


def interval_name(interval: timedelta, zone: str) -> pl.Expr:
    """The interval of each `time`, as the name of an aggregate: its start in seconds since 1970."""
    return interval_start(interval, zone).dt.epoch("s")


def named_time(zone: str) -> pl.Expr:
    """The inverse of `interval_name`."""
    start = pl.from_epoch(pl.col("name").cast(pl.Int64), "s").cast(pl.Datetime("us"))
    return start.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
