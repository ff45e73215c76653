"""What one batch of sessions adds to the graph. Every count here can be merged by a sum."""

import hashlib
from collections import Counter
from collections.abc import Iterator

import polars as pl

from ...engine.groups import Groups, counted, unique
from ...engine.ordering import ranks, sorted_by
from ...model.tables import Table
from ...model.totals import Totals

TRANSITIONS = Table(
    "transitions",
    {"from_page": pl.String, "to_page": pl.String, "count": pl.Int64},
    order=("-count", "from_page", "to_page"),
)

# Pairs are made this many at a time, so that long sessions cannot fill a worker's memory.
_PAIRS_AT_ONCE = 1_000_000
# The bytes of names that a session's pairs may repeat: in all, and of what lies beyond an ordinary
# name's length. They fit the default of 200 pages, and grow with the square of a higher limit.
_PAIR_BYTES, _EXCESS_BYTES, _ORDINARY_NAME_BYTES, _DEFAULT_PAGES = 4_000_000, 400_000, 200, 200
# A page's name is repeated in each of its pairs, so the graph bounds it.
# In bytes. Real paths are far shorter; a scanner's are not.
_LONGEST_NAME = 2000
_DIGEST_BYTES = 8


def _logged_views(sessions: pl.DataFrame) -> pl.DataFrame:
    listed = sessions.select(page="paths").with_row_index("session")
    return listed.explode("page").drop_nulls("page")


def _views(sessions: pl.DataFrame) -> pl.DataFrame:
    views = _logged_views(sessions)
    return views.with_columns(_shorten(views["page"]))


def count_transitions(sessions: pl.DataFrame) -> pl.DataFrame:
    steps = _views(sessions).select(
        from_page=pl.col("page").shift(), to_page="page", within=pl.col("session").diff() == 0
    )
    return counted(steps.filter("within").drop("within"), "count")


class PageSets:
    """The distinct pages of each session, unless its pairs would be too many or too large."""

    def __init__(self, sessions: pl.DataFrame, max_session_pages: int) -> None:
        views = _logged_views(sessions)
        self._shortened = int(_is_long(views["page"]).sum())
        seen = unique(views)
        own = Groups(seen[["session"]])
        seen = seen.with_columns(_shorten(seen["page"]), size=own.count().gather(own.numbers))
        too_long = pl.col("size") > max_session_pages
        room = max(max_session_pages / _DEFAULT_PAGES, 1) ** 2
        length = seen["page"].str.len_bytes().cast(pl.Int64)
        repeated, excess = (
            pl.lit(own.sum(each).gather(own.numbers)) * (pl.col("size") - 1)
            for each in (length, (length - _ORDINARY_NAME_BYTES).clip(0))
        )
        heavy = (repeated > _PAIR_BYTES * room) | (excess > _EXCESS_BYTES * room)
        seen = seen.with_columns(heavy=~too_long & heavy)
        self.left_out = seen.filter(too_long)["session"].n_unique()
        self._heavy = seen.filter("heavy")["session"].n_unique()
        self.sessions = sessions.height - self.left_out - self._heavy
        self._seen = seen.filter(~too_long & ~pl.col("heavy"))

    def cuts(self) -> Counter[str]:
        """For `tell_cuts`, once those of all batches are added up."""
        return Counter(long=self.left_out, heavy=self._heavy, shortened=self._shortened)

    def pages(self) -> pl.DataFrame:
        return counted(self._seen[["page"]], "sessions")

    def pairs(self) -> Iterator[pl.DataFrame]:
        """`page_a`, `page_b` and `sessions`. A pair may recur in a later batch."""
        seen = self._seen.filter(pl.col("size") > 1)
        names = unique(seen[["page"]])["page"].sort()
        # Numbers in the order of the names: they pair and count faster than text.
        numbered = seen.select("session", number=ranks(seen["page"]) - 1)
        rows = sorted_by(numbered, numbered.get_columns()).with_row_index("row")
        row = pl.col("row").cast(pl.Int64)
        spans = rows.select(a="number", first=row + 1, end=row.max().over("session") + 1)
        partners = pl.col("end") - pl.col("first")
        spans = spans.filter(partners > 0).with_columns(lot=partners.cum_sum() // _PAIRS_AT_ONCE)
        for lot in spans.partition_by("lot"):
            pairs = lot.select("a", b=pl.int_ranges("first", "end")).explode("b")
            pairs = pairs.with_columns(b=rows["number"].gather(pairs["b"]))
            counts = counted(pairs, "sessions")
            yield counts.select(
                page_a=names.gather(counts["a"]),
                page_b=names.gather(counts["b"]),
                sessions="sessions",
            )


def tell_cuts(cuts: Counter[str], max_session_pages: int) -> Totals:
    def sessions(number: int) -> str:
        return "1 session" if number == 1 else f"{number:,} sessions"

    warnings = {
        "long": f"the pairs leave out {sessions(cuts['long'])} with more than "
        f"{max_session_pages:,} distinct pages (--max_session_pages).",
        "heavy": f"the pairs leave out {sessions(cuts['heavy'])} with very many long paths. "
        "A higher --max_session_pages makes room for more.",
        "shortened": f"the page graph cuts paths of over {_LONGEST_NAME:,} bytes short, and ends "
        f"each with a digest. That touched {cuts['shortened']:,} of the page views.",
    }
    counts = Counter(
        sessions_left_out_of_pairs=cuts["long"] + cuts["heavy"],
        page_views_with_cut_paths=cuts["shortened"],
    )
    return Totals(counts=+counts, warnings={warnings[kind] for kind in +cuts})


def _is_long(names: pl.Series) -> pl.Series:
    return names.str.len_bytes() > _LONGEST_NAME


def _shorten(names: pl.Series) -> pl.Series:
    """Each long name as its start and a digest, so that two pages never become one."""
    long = names.filter(_is_long(names)).unique()
    return names.replace(long, pl.Series(map(_short, long))) if len(long) else names


def _short(name: str) -> str:
    whole = name.encode()
    ending = "…" + hashlib.blake2s(whole, digest_size=_DIGEST_BYTES).hexdigest()
    return whole[: _LONGEST_NAME - len(ending.encode())].decode(errors="ignore") + ending
