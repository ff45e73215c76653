"""Send logged requests to a server, and measure its replies."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from apache_beam.pvalue import PCollection

from beamlogs.columns.routes import Routes
from beamlogs.model.values import to_duration, to_names
from beamlogs.replay.options import SAFE_METHODS, ReplayOptions, check_target
from beamlogs.replay.requests import COLUMNS

from ..anonymize import AnonymizeIps
from ..logs import join_totals, records_of
from ..typed import Transform, table_of
from .scheduling import ScheduleRequests
from .sending import SendRequests, default_lanes
from .summaries import SummarizeReplay


class Replayed(NamedTuple):
    """Batches of three tables, and `tallies` that tell of the hits that were not sent."""

    replay: PCollection
    replay_summary: PCollection
    replay_mismatches: PCollection
    tallies: PCollection


class Replay(Transform):
    """Bounded batches of hits in; `Replayed` out, in the global window.

    It sends each hit's request to `target`, and nowhere else: at the log's pace, `speed` times
    that, or `rate` a second. `rate` and `concurrency` are totals, which are split into `lanes` for
    the workers to share. A runner's retry can send a request twice.
    """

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
    ) -> None:
        super().__init__()
        self._options = ReplayOptions(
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
        # Set by the command: what must be computed before anything is sent, and when to stop.
        self._after: Sequence[PCollection] = ()
        self._must_stop: Callable[[], bool] | None = None
        # Requests are sent as they were logged. Only what is recorded of them is masked.
        self._anonymize = False

    @property
    def columns(self) -> set[str]:
        """The columns of hits that it reads."""
        return set(COLUMNS)

    def expand(self, given: Any) -> Replayed:
        hits, options = records_of(given, "hits"), self._options
        table = table_of(hits, "Replay", "hits", self.columns)
        if not hits.is_bounded:
            raise TypeError("Replay takes bounded hits: it needs the whole log to plan its pace.")
        # Beam's options do not name a runner that was given to `Pipeline` itself.
        runner = type(hits.pipeline.runner).__name__
        lanes = options.lanes or default_lanes(runner, hits.pipeline.options)
        lanes = min(lanes, options.concurrency)
        schedule = hits | ScheduleRequests(options)
        send = SendRequests(options, lanes, schedule.outline, self._after, self._must_stop)
        replay, tallies = schedule.batches | send
        if self._anonymize:
            replay |= AnonymizeIps()
        summary, mismatches = replay | SummarizeReplay(self._routes, table)
        return Replayed(replay, summary, mismatches, join_totals(schedule.tallies, tallies))
