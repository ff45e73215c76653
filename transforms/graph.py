"""The page graph."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import AsList, AsSingleton, PCollection, TaggedOutput

from beamlogs.analysis.graph import graphml, scoring
from beamlogs.analysis.graph.counting import TRANSITIONS, PageSets, count_transitions, tell_cuts
from beamlogs.model.counts import add_counts
from beamlogs.model.errors import UsageError
from beamlogs.model.packing import decode
from beamlogs.model.totals import Totals

from .internals import declare
from .logs import as_totals
from .shuffle import IntoBuckets, Regroup, bucket_count
from .typed import Batch, Transform, table_of, typed


class PageGraph(NamedTuple):
    """Batches of three tables, and `tallies` that tell of sessions too long to pair."""

    page_edges: PCollection
    transitions: PCollection
    related_pages: PCollection
    tallies: PCollection


class PageEdges(Transform):
    """Bounded batches of `sessions` in; a `PageGraph` out, in the global window.

    A session with more than `max_session_pages` distinct pages counts in `transitions` only, as
    does one with very many long paths. Paths are cut at 2,000 bytes, and kept distinct.
    Pairs and transitions seen fewer than `min_count` times are dropped. Each page gets up to
    `top` related pages.
    """

    def __init__(self, *, max_session_pages: int = 200, min_count: int = 1, top: int = 10) -> None:
        super().__init__()
        if min(max_session_pages, min_count, top) < 1:
            raise UsageError("max_session_pages, min_count and top must be 1 or more")
        self._most_pages, self._min_count, self._top = max_session_pages, min_count, top

    def expand(self, sessions: PCollection) -> PageGraph:
        source = table_of(sessions, "PageEdges", "sessions", ["paths"])
        buckets = bucket_count(source)
        count = beam.FlatMap(_count, self._most_pages)
        counts = sessions | "Count" >> count.with_outputs("pages", "paired", "cuts", main="pairs")
        for name, holds in {"pairs": Batch, "pages": Batch, "paired": int, "cuts": Any}.items():
            declare(getattr(counts, name), holds)

        paired = counts.paired | "AllPaired" >> beam.CombineGlobally(sum)
        pages = counts.pages | "PagesByBucket" >> IntoBuckets(["page"], buckets, add_counts)
        pairs = counts.pairs | "PairsByA" >> IntoBuckets(["page_a"], buckets, add_counts)
        with_a = {"pairs": pairs, "pages": pages} | "MeetA" >> beam.CoGroupByKey()
        pairs = (
            with_a
            | "JoinA" >> beam.FlatMap(_join_a, self._min_count)
            | "PairsByB" >> IntoBuckets(["page_b"], buckets)
        )
        with_b = {"pairs": pairs, "pages": pages} | "MeetB" >> beam.CoGroupByKey()
        edges = with_b | "JoinB" >> beam.FlatMap(_join_b, AsSingleton(paired))

        best = partial(scoring.best_neighbours, top=self._top)
        related = (
            edges
            | "Neighbours" >> beam.Map(scoring.neighbours, self._top)
            | "ByPage" >> Regroup(["page"], buckets, best)
            | "Rank" >> beam.Map(scoring.RELATED_PAGES.conform)
        )
        transitions = (
            sessions
            | "CountTransitions" >> beam.Map(count_transitions)
            | "ByTransition" >> Regroup(["from_page", "to_page"], buckets, add_counts)
            | "Frequent" >> beam.Map(_frequent, self._min_count)
        )
        cuts = counts.cuts | "AllCuts" >> beam.CombineGlobally(_add_cuts)
        sized = partial(replace, input_bytes=source.input_bytes)
        return PageGraph(
            typed(edges, sized(scoring.PAGE_EDGES)),
            typed(transitions, sized(TRANSITIONS)),
            typed(related, sized(scoring.RELATED_PAGES)),
            as_totals(cuts | "Warn" >> beam.FlatMap(_warn_of_cuts, self._most_pages)),
        )


def _count(sessions: pl.DataFrame, most_pages: int) -> Iterator[Any]:
    sets = PageSets(sessions, most_pages)
    yield from sets.pairs()
    yield TaggedOutput("pages", sets.pages())
    yield TaggedOutput("paired", sets.sessions)
    yield TaggedOutput("cuts", sets.cuts())


_Bucket = tuple[int, dict[str, Iterable[bytes]]]


def _unpack(bucket: _Bucket) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """A bucket's pairs and the final counts of its pages, unless it has no pairs."""
    if pairs := list(bucket[1]["pairs"]):
        yield decode(*pairs), add_counts(decode(*bucket[1]["pages"]))


def _join_a(bucket: _Bucket, min_count: int) -> Iterator[pl.DataFrame]:
    for pairs, pages in _unpack(bucket):
        yield scoring.with_own_sessions(_frequent(add_counts(pairs), min_count), pages, "a")


def _join_b(bucket: _Bucket, sessions: int) -> Iterator[pl.DataFrame]:
    for pairs, pages in _unpack(bucket):
        yield scoring.measure(scoring.with_own_sessions(pairs, pages, "b"), sessions)


def _frequent(counts: pl.DataFrame, min_count: int) -> pl.DataFrame:
    return counts.filter(pl.last() >= min_count)


def _add_cuts(cuts: Iterable[Counter[str]]) -> Counter[str]:
    return sum(map(Counter, cuts), Counter())


def _warn_of_cuts(cuts: Counter[str], most_pages: int) -> Iterator[Totals]:
    if cuts:
        yield tell_cuts(Counter(cuts), most_pages)


class ExportGraphml(Transform):
    """Batches of `page_edges` in; out, a file for `WriteTables`, and `Totals` that tell of a cut.

    The file is `page_graph.graphml`, with the `most_edges` pairs that have the most sessions.
    """

    def __init__(self, most_edges: int = graphml.MOST_EDGES) -> None:
        super().__init__()
        self._most = most_edges

    def expand(self, edges: PCollection) -> tuple[PCollection, PCollection]:
        table_of(edges, "ExportGraphml", "page_edges")
        # One edge more than fits tells that some were cut.
        strongest = edges | Regroup([], 1, partial(graphml.strongest, most=self._most + 1))
        write = beam.FlatMap(_write_graphml, AsList(strongest), self._most)
        outputs = edges.pipeline | beam.Impulse() | write.with_outputs("tallies", main="file")
        return declare(outputs.file, tuple[str, bytes]), as_totals(outputs.tallies)


def _write_graphml(_: Any, batches: list[pl.DataFrame], most: int) -> Iterator[Any]:
    edges = pl.concat([scoring.PAGE_EDGES.empty(), *batches])
    yield graphml.FILE_NAME, graphml.to_graphml(edges.head(most))
    if edges.height > most:
        warning = f"{graphml.FILE_NAME} holds only the {most:,} pairs with the most sessions."
        yield TaggedOutput("tallies", Totals(warnings={warning}))
