"""Send logged requests to a server, and measure its replies."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import polars as pl

from ..analysis.anonymize import AnonymizeIpsStep
from ..columns.routes import Routes
from ..engine.counts import add_counts
from ..engine.flow import Flow, Step, table_of
from ..engine.logs import join_totals, records_of
from ..model.totals import Totals
from ..model.values import to_duration, to_names
from . import page, summary, timeline
from .options import SAFE_METHODS, ReplayOptions, check_target
from .requests import COLUMNS
from .scheduling import ScheduleRequestsStep
from .sending import StopFile, send
from .sockets import allow_sockets
from .summary import Span

# Partial results are merged at this size, so that they do not pile up during a long run.
_PARTIAL_BYTES = 2 << 20


class Replayed(NamedTuple):
    """Batches of three tables, and `tallies` that tell of the hits that were not sent."""

    replay: Any
    replay_summary: Any
    replay_mismatches: Any
    tallies: Any


class ReplayStep(Step):
    def __init__(
        self,
        target: str,
        *,
        allow_remote_target: bool = False,
        rate: float | None = None,
        speed: float | None = None,
        concurrency: int = 100,
        max_requests: int | None = None,
        max_duration: str | timedelta | None = None,
        timeout: str | timedelta = "30s",
        methods: Sequence[str] = SAFE_METHODS,
        headers: Mapping[str, str] | None = None,
        routes: Sequence[str] = (),
        lanes: int | None = None,
        wait_for: Sequence[Any] = (),
        stop: StopFile | None = None,
        anonymize_ip: bool = False,
    ) -> None:
        self.options = ReplayOptions(
            target=check_target(target, allow_remote_target),
            rate=rate,
            speed=speed,
            concurrency=concurrency,
            max_requests=max_requests,
            max_duration=None if max_duration is None else to_duration(max_duration),
            timeout=to_duration(timeout),
            methods=to_names(methods),
            headers=dict(headers or {}),
            lanes=lanes,
        )
        self._routes = Routes(to_names(routes))
        self._wait_for, self._stop, self._anonymize_ip = wait_for, stop, anonymize_ip

    @property
    def columns(self) -> set[str]:
        """The columns of hits that it reads."""
        return set(COLUMNS)

    @property
    def target(self) -> str:
        """The server's URL, as it was understood."""
        return str(self.options.target)

    def describe(self, given: Any) -> Replayed:
        hits, options = records_of(given, "hits"), self.options
        table_of(hits, "Replay", "hits", self.columns)
        if not hits.is_bounded:
            raise TypeError("Replay takes bounded hits: it needs the whole log to plan its pace.")
        lanes = self._lanes(hits)
        requests, plan, left_out = ScheduleRequestsStep(options).on(hits)
        replay, unsent = send(
            requests, plan, options, lanes, hits.adopt(self._wait_for), self._stop
        )
        if self._anonymize_ip:
            replay = AnonymizeIpsStep().on(replay)
        span = replay.map(Span.of, gives=Any).combine(_join_spans).single()
        routes = (
            replay.map(summary.sketch_routes, self._routes)
            .gathered(_PARTIAL_BYTES, summary.merge_sketches)
            .regroup(["route"], summary.merge_sketches)
            .map(summary.summarize, span, gives=summary.SUMMARY)
        )
        mismatches = (
            replay.map(summary.count_mismatches)
            .gathered(_PARTIAL_BYTES, add_counts)
            .regroup(["path"], add_counts)
            .typed(summary.MISMATCHES)
        )
        return Replayed(replay, routes, mismatches, join_totals(left_out, unsent))

    def _lanes(self, hits: Flow) -> int:
        """This process has one sender. Too many sockets are refused before the logs are read."""
        allow_sockets(self.options.concurrency)
        return 1


class PlanReplayStep(Step):
    def __init__(self, replay: ReplayStep) -> None:
        self._options = replay.options

    def describe(self, given: Any) -> tuple[Flow, Flow]:
        hits = records_of(given, "hits")
        table_of(hits, "PlanReplay", "hits", COLUMNS)
        return ScheduleRequestsStep(self._options).on(hits)[1:]


class PlotReplayStep(Step):
    def __init__(self, target: str) -> None:
        self._target = target

    def describe(self, replayed: Replayed) -> Flow:
        replay, summaries, mismatches, tallies = replayed
        pace = tallies.flat_map(_if_pace, gives=Totals).single()
        routes = summaries.map(page.shortlist_routes, gives=Any).shared()
        differing = mismatches.map(page.shortlist_mismatches, gives=Any).shared()
        sent = replay.map(timeline.sketch_sent).combine(timeline.merge_timelines, pl.DataFrame)
        return sent.map(_draw, pace, routes, differing, self._target, gives=tuple[str, bytes])


def _join_spans(spans: Iterable[Span]) -> Span:
    return sum(spans, Span())


def _if_pace(totals: Totals) -> Iterator[Totals]:
    if isinstance(totals, timeline.Pace):
        yield totals


def _draw(*parts: Any) -> tuple[str, bytes]:
    return page.PAGE, page.replay_page(*parts)
