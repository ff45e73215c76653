"""The report's lists, as three tables of counts: of hits, of sessions and of events.

A row belongs to a `list`, such as `page`, and to a `name` within it, such as a path. `detail`
divides a name further. `day` is the local date, and `bot` the audience; null stands for all days or
for everyone.
"""

from collections.abc import Collection
from typing import Any

import polars as pl

from ..columns.masking import mask_batch
from ..engine.groups import summed
from ..model.tables import Table
from ..model.totals import Totals

_KEYS = {"list": pl.String, "name": pl.String, "detail": pl.String, "day": pl.Date}
# Longer than any real address. It bounds what the worker that draws the page must hold.
LONGEST_NAME = 2000


def _counts(name: str, *measures: str) -> Table:
    return Table(name, _KEYS | {"bot": pl.Boolean} | dict.fromkeys(measures, pl.Int64))


# The first measure of each is what it counts.
HIT_COUNTS = _counts("hit_counts", "hits", "page_views", "bytes")
SESSION_COUNTS = _counts("session_counts", "sessions", "bounces", "hits", "duration_ms")
EVENT_COUNTS = _counts("event_counts", "events")
_MEASURES = {
    *("hits", "page_views", "bytes", "sessions", "bounces", "duration_ms", "events"),
    *("visitors", "names_cut"),
}


def measures_of(columns: Collection[str]) -> list[str]:
    return [name for name in columns if name in _MEASURES]


def merge(counts: pl.DataFrame) -> pl.DataFrame:
    """Of any of the report's tables: the measures added up, by all the other columns."""
    keys = [name for name in counts.columns if name not in _MEASURES]
    return summed(counts, keys, measures_of(counts.columns))[counts.columns]


def count(
    table: Table,
    rows: pl.DataFrame | pl.LazyFrame,
    list_name: str,
    name: Any,
    detail: Any = None,
    **given: Any,
) -> pl.DataFrame:
    """The rows that have a name, added up as one list. Columns not `given` come from the rows."""
    measures = measures_of(table.schema)
    columns = {"name": name, "detail": detail} | {each: each for each in ("day", "bot", *measures)}
    named = rows.lazy().select(**columns | given).drop_nulls("name")
    # The default engine takes longer to start than these few rows take.
    return merge(named.collect(engine="in-memory")).select(
        pl.lit(list_name).alias("list"),
        pl.col("name", "detail").cast(pl.String).str.slice(0, LONGEST_NAME),
        pl.col("day").cast(pl.Date),
        pl.col("bot").cast(pl.Boolean),
        pl.col(measures).cast(pl.Int64),
    )


def tell_of_cut_names(counts: pl.DataFrame) -> Totals:
    lengths = pl.col(pl.String).str.len_chars()
    if not counts.select(pl.any_horizontal(lengths >= LONGEST_NAME).any()).item():
        return Totals()
    warning = (
        f"the report's lists cut names at {LONGEST_NAME:,} characters, so those that differ only "
        "beyond that share a row. `beamlogs parse` keeps them whole."
    )
    return Totals(warnings={warning})


def masked(counts: pl.DataFrame) -> pl.DataFrame:
    """With addresses masked. The column `client` also has its host names masked."""
    of_client = pl.col("list").str.starts_with("client")
    clients = mask_batch(counts.filter(of_client).rename({"name": "client"}), HIT_COUNTS.name)
    others = mask_batch(counts.filter(~of_client), HIT_COUNTS.name)
    return pl.concat([clients.rename({"client": "name"}), others])


def of_lists(counts: pl.DataFrame, *lists: str) -> pl.DataFrame:
    return counts.filter(pl.col("list").is_in(lists))


def for_each_audience(counts: pl.DataFrame) -> pl.DataFrame:
    """Each row twice, once for everyone: for figures that do not add up across audiences."""
    return pl.concat([counts, counts.with_columns(bot=pl.lit(None, pl.Boolean))])


def words(*columns: str) -> pl.Expr:
    return pl.concat_str(columns, separator=" ", ignore_nulls=True)
