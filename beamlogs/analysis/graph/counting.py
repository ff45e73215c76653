"""What one batch of sessions adds to the graph. Every count here can be merged by a sum."""

from collections.abc import Iterator

import polars as pl

from ...model.tables import Table

TRANSITIONS = Table(
    "transitions",
    {"from_page": pl.String, "to_page": pl.String, "count": pl.Int64},
    order=("-count", "from_page", "to_page"),
)

# Pairs are made this many at a time, so that long sessions cannot fill a worker's memory.
_PAIRS_AT_ONCE = 1_000_000
_COUNT = pl.len().cast(pl.Int64)


def _views(sessions: pl.DataFrame) -> pl.DataFrame:
    listed = sessions.select(page="paths").with_row_index("session")
    return listed.explode("page").drop_nulls("page")


def count_transitions(sessions: pl.DataFrame) -> pl.DataFrame:
    steps = _views(sessions).select(
        from_page=pl.col("page").shift(), to_page="page", within=pl.col("session").diff() == 0
    )
    return steps.filter("within").group_by("from_page", "to_page").agg(count=_COUNT)


class PageSets:
    """The distinct pages of each session, less the sessions that have too many."""

    def __init__(self, sessions: pl.DataFrame, max_session_pages: int) -> None:
        seen = _views(sessions).unique().with_columns(size=pl.len().over("session"))
        too_long = pl.col("size") > max_session_pages
        self.left_out = seen.filter(too_long)["session"].n_unique()
        self.sessions = sessions.height - self.left_out
        self._seen = seen.filter(~too_long)

    def pages(self) -> pl.DataFrame:
        return self._seen.group_by("page").agg(sessions=_COUNT)

    def pairs(self) -> Iterator[pl.DataFrame]:
        """`page_a`, `page_b` and `sessions`. A pair may recur in a later batch."""
        seen = self._seen.filter(pl.col("size") > 1)
        names = seen["page"].unique().sort()
        # Numbers in the order of the names: they pair and count faster than text.
        numbered = seen.join(names.to_frame().with_row_index("number"), on="page")
        rows = numbered.select("session", "number").sort("session", "number").with_row_index("row")
        row = pl.col("row").cast(pl.Int64)
        spans = rows.select(a="number", first=row + 1, end=row.max().over("session") + 1)
        partners = pl.col("end") - pl.col("first")
        spans = spans.filter(partners > 0).with_columns(lot=partners.cum_sum() // _PAIRS_AT_ONCE)
        for lot in spans.partition_by("lot"):
            pairs = lot.select("a", b=pl.int_ranges("first", "end")).explode("b")
            pairs = pairs.with_columns(b=rows["number"].gather(pairs["b"]))
            counts = pairs.group_by("a", "b").agg(sessions=_COUNT)
            yield counts.select(
                page_a=names.gather(counts["a"]),
                page_b=names.gather(counts["b"]),
                sessions="sessions",
            )
