"""What a replay comes to: its summary, its mismatches and its page."""

from collections.abc import Iterable, Iterator
from functools import partial

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import AsList, AsSingleton, PCollection

from beamlogs.columns.routes import Routes
from beamlogs.model.batches import BatchBuffer, Merge
from beamlogs.model.tables import Table
from beamlogs.replay import page, summary
from beamlogs.replay.summary import Span

from ..gather import Gather
from ..shuffle import Regroup, bucket_count
from ..typed import Transform, typed

# Partial results are merged at this size, so that they do not pile up during a long run.
_PARTIAL_BYTES = 2 << 20


class SummarizeReplay(Transform):
    """Batches of `replay` in; out, those of `replay_summary` and of `replay_mismatches`."""

    def __init__(self, routes: Routes, source: Table) -> None:
        super().__init__()
        self._routes, self._buckets = routes, bucket_count(source)

    def expand(self, replay: PCollection) -> tuple[PCollection, PCollection]:
        span = replay | "Spans" >> beam.Map(_span) | "Span" >> beam.CombineGlobally(_join_spans)
        routes = (
            replay
            | "Sketch" >> beam.Map(summary.sketch_routes, self._routes)
            | "MergeSketches" >> _merge_early(summary.merge_sketches)
            | "ByRoute" >> Regroup(["route"], self._buckets, summary.merge_sketches)
            | "Summarize" >> beam.Map(summary.summarize, AsSingleton(span))
        )
        mismatches = (
            replay
            | "Compare" >> beam.Map(summary.count_mismatches)
            | "MergeMismatches" >> _merge_early(summary.merge_mismatches)
            | "ByPath" >> Regroup(["path"], self._buckets, summary.merge_mismatches)
        )
        return typed(routes, summary.SUMMARY), typed(mismatches, summary.MISMATCHES)


def plot(replay: PCollection, summaries: PCollection, target: str) -> PCollection:
    return (
        replay
        | beam.Map(page.sketch_timeline)
        | beam.CombineGlobally(page.merge_timelines)
        | beam.Map(_draw, AsList(summaries | beam.FlatMap(_totals)), target)
    )


def _merge_early(merge: Merge) -> beam.PTransform:
    gather = Gather(partial(BatchBuffer, _PARTIAL_BYTES, merge))
    return beam.ParDo(gather).with_output_types(pl.DataFrame)


def _span(replay: pl.DataFrame) -> Span:
    return Span.of(replay)


def _join_spans(spans: Iterable[Span]) -> Span:
    return sum(spans, Span())


def _totals(summaries: pl.DataFrame) -> Iterator[pl.DataFrame]:
    yield summaries.filter(route=summary.ALL)


def _draw(timeline: pl.DataFrame, totals: list[pl.DataFrame], target: str) -> tuple[str, bytes]:
    return page.PAGE, page.replay_page(timeline, totals, target)
