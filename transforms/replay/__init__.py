"""Send logged requests to a server, and measure its replies."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from apache_beam.pvalue import PCollection

from beamlogs.columns.routes import Routes
from beamlogs.model.values import to_duration, to_names
from beamlogs.replay.options import SAFE_METHODS, ReplayOptions, check_target
from beamlogs.replay.requests import COLUMNS
from beamlogs.replay.sockets import allow_sockets

from ..anonymize import AnonymizeIps
from ..internals import runs_here
from ..logs import join_totals, records_of
from ..typed import Transform, table_of
from .scheduling import ScheduleRequests
from .sending import SendRequests, default_lanes
from .stop import StopFile
from .summaries import SummarizeReplay, plot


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

    Nothing is sent before the collections in `wait_for` are complete, such as that of
    `CheckBudget`. Once `stop` is set it sends no more, and keeps what it has measured.
    `anonymize_ip` masks what is recorded: the requests are sent as they were logged.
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
        wait_for: Sequence[PCollection] = (),
        stop: StopFile | None = None,
        anonymize_ip: bool = False,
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
        self._wait_for, self._stop, self._anonymize_ip = wait_for, stop, anonymize_ip

    @property
    def columns(self) -> set[str]:
        """The columns of hits that it reads."""
        return set(COLUMNS)

    @property
    def target(self) -> str:
        """The server's URL, as it was understood."""
        return str(self._options.target)

    def expand(self, given: Any) -> Replayed:
        hits, options = records_of(given, "hits"), self._options
        table = table_of(hits, "Replay", "hits", self.columns)
        if not hits.is_bounded:
            raise TypeError("Replay takes bounded hits: it needs the whole log to plan its pace.")
        # Beam's options do not name a runner that was given to `Pipeline` itself.
        runner = type(hits.pipeline.runner).__name__
        lanes = options.lanes or default_lanes(runner, hits.pipeline.options)
        lanes = min(lanes, options.concurrency)
        if lanes == 1 and runs_here(hits.pipeline):
            # Refused now, before the logs are read. Elsewhere each sender sees to it.
            allow_sockets(options.concurrency)
        schedule = hits | ScheduleRequests(options)
        must_stop = self._stop.is_set if self._stop else None
        send = SendRequests(options, lanes, schedule.plan, self._wait_for, must_stop)
        replay, tallies = schedule.batches | send
        if self._anonymize_ip:
            replay |= AnonymizeIps()
        summary, mismatches = replay | SummarizeReplay(self._routes, table)
        return Replayed(replay, summary, mismatches, join_totals(schedule.totals, tallies))


class PlanReplay(Transform):
    """Bounded batches of hits in; out, one `ReplayPlan`, and `Totals` of the hits left out.

    It tells what `replay` would do, and sends nothing.
    """

    def __init__(self, replay: Replay) -> None:
        super().__init__()
        self._options = replay._options

    def expand(self, given: Any) -> tuple[PCollection, PCollection]:
        hits = records_of(given, "hits")
        table_of(hits, "PlanReplay", "hits", COLUMNS)
        schedule = hits | ScheduleRequests(self._options)
        return schedule.plan, schedule.totals


class PlotReplay(Transform):
    """`Replayed` in; out, the file `replay.html` for `WriteTables`. The page names `target`."""

    def __init__(self, target: str) -> None:
        super().__init__()
        self._target = target

    def expand(self, replayed: Replayed) -> PCollection:
        return plot(replayed, self._target)
