"""What a replay comes to: its summary, its mismatches and its page."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import AsList, AsSingleton, PCollection

from beamlogs.columns.routes import Routes
from beamlogs.model.batches import BatchBuffer, Merge
from beamlogs.model.tables import Table
from beamlogs.replay import page, summary, timeline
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


def plot(replayed: Sequence[PCollection], target: str) -> PCollection:
    replay, summaries, mismatches, tallies = replayed
    pace = tallies | "Pace" >> beam.Filter(lambda totals: isinstance(totals, timeline.Pace))
    routes = summaries | beam.Map(page.shortlist_routes)
    differing = mismatches | beam.Map(page.shortlist_mismatches)
    return (
        replay
        | beam.Map(timeline.sketch_sent)
        | beam.CombineGlobally(timeline.merge_timelines)
        | beam.Map(_draw, AsSingleton(pace), AsList(routes), AsList(differing), target)
    )


def _merge_early(merge: Merge) -> beam.PTransform:
    gather = Gather(partial(BatchBuffer, _PARTIAL_BYTES, merge))
    return beam.ParDo(gather).with_output_types(pl.DataFrame)


def _span(replay: pl.DataFrame) -> Span:
    return Span.of(replay)


def _join_spans(spans: Iterable[Span]) -> Span:
    return sum(spans, Span())


def _draw(*parts: Any) -> tuple[str, bytes]:
    return page.PAGE, page.replay_page(*parts)
