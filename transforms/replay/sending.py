"""Deal a schedule out to the workers, and send it."""

import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import apache_beam as beam
import polars as pl
from apache_beam.options import pipeline_options as beam_options
from apache_beam.pvalue import AsList, AsSingleton, PCollection, TaggedOutput
from apache_beam.transforms.window import GlobalWindows

from beamlogs.model.totals import Totals
from beamlogs.replay.lanes import Piece, Spool, deal, slots_of
from beamlogs.replay.options import ReplayOptions
from beamlogs.replay.summary import REPLAY
from beamlogs.replay.timeline import Pace, merge_timelines, sketch_due

from ..internals import declare
from ..logs import as_totals
from ..typed import Transform, typed

# Flink and Spark place keys by their hash. With one lane a slot, two would often share a slot.
_LANES_PER_SLOT = 4
# For every worker to get its lanes, so that all start at the same moment.
_LEAD_SECONDS = 5.0
# Starts further apart than this bend the rate enough to tell the user.
_SKEW_SECONDS = 1.0

# Of one sender: when it started, how many requests it left unsent, whether it was stopped, and the
# timeline of what fell due.
_Report = tuple[float, int, bool, pl.DataFrame]


def default_lanes(runner: str, options: Any) -> int:
    """Enough for the workers that the options name. Too many might not all run at once."""
    slots = options.view_as(beam_options.FlinkRunnerOptions).parallelism
    master = options.view_as(beam_options.SparkRunnerOptions).spark_master_url
    if "Spark" in runner and (threads := re.match(r"local\[(\d+|\*)", master)):
        slots = os.cpu_count() if threads[1] == "*" else int(threads[1])
    if "Dataflow" in runner:
        return options.view_as(beam_options.WorkerOptions).num_workers or 1
    if slots > 1:
        return slots * _LANES_PER_SLOT
    local = options.view_as(beam_options.DirectOptions)
    together = local.direct_running_mode != "in_memory"
    return (local.direct_num_workers or os.cpu_count() or 1) if together else 1


class SendRequests(Transform):
    """Batches of a schedule in; out, batches of `replay`, and tallies of what was not sent."""

    def __init__(
        self,
        options: ReplayOptions,
        lanes: int,
        plan: PCollection,
        after: Sequence[PCollection],
        must_stop: Callable[[], bool] | None,
    ) -> None:
        super().__init__()
        self._send, self._lanes = _Send(options, lanes, must_stop), lanes
        self._plan, self._after = plan, after

    def expand(self, schedule: PCollection) -> tuple[PCollection, PCollection]:
        lead = _LEAD_SECONDS if self._lanes > 1 else 0.0
        start = self._plan | "Start" >> beam.Map(_start, lead, *map(AsList, self._after))
        send = beam.ParDo(self._send, AsSingleton(start)).with_outputs("reports", main="replay")
        sent = schedule | beam.FlatMap(deal, self._lanes) | beam.GroupByKey() | "Send" >> send
        account = beam.Map(_account, AsList(declare(sent.reports, _Report)))
        return typed(sent.replay, REPLAY), as_totals(schedule.pipeline | beam.Impulse() | account)


def _start(plan: Any, lead: float, *computed: Any) -> float:
    return time.time() + lead


class _Send(beam.DoFn):
    """Collects a bundle's lanes and then sends them as one, as a runner takes keys in turn."""

    def __init__(
        self, options: ReplayOptions, lanes: int, must_stop: Callable[[], bool] | None
    ) -> None:
        self._options, self._lanes, self._must_stop = options, lanes, must_stop
        self._sender: Any = None

    def start_bundle(self) -> None:
        self._spool, self._slots = Spool(), 0

    def process(self, lane: tuple[int, Iterable[Piece]], start: float) -> None:
        self._start = start
        self._slots += slots_of(lane[0], self._lanes, self._options.concurrency)
        for piece in lane[1]:
            self._spool.add(piece)

    def finish_bundle(self) -> Iterator[Any]:
        # Importing aiohttp would slow every other command's start.
        from beamlogs.replay.sender import Sender

        with self._spool as spool:
            if not spool.requests:
                return
            sender = self._sender = Sender(self._options, self._slots, self._start)
            unsent = spool.requests
            for batch in sender.send(spool.in_order(), self._must_stop):
                unsent -= batch.height
                yield GlobalWindows.windowed_value(batch)
            due = sketch_due(spool.in_order(), sender.start, sender.reached)
        report = (sender.start, unsent, sender.stopped, due)
        yield TaggedOutput("reports", GlobalWindows.windowed_value(report))

    def teardown(self) -> None:
        # A later step may have failed the bundle.
        if self._sender:
            self._sender.stop()


def _account(_: Any, reports: list[_Report]) -> Totals:
    timeline = merge_timelines(due for *_, due in reports)
    totals = Pace(counts=Counter(senders=len(reports)), timeline=timeline, unsent=0)
    for _start, unsent, stopped, _due in reports:
        totals.unsent += unsent
        totals.filtered += Counter({"interrupted" if stopped else "max_duration": unsent})
    starts = [start for start, _, stopped, _ in reports if not stopped]
    if starts and (skew := max(starts) - min(starts)) > _SKEW_SECONDS:
        totals.warnings.add(
            f"the workers started sending up to {skew:.1f} s apart, so the rate was lower than "
            "planned at times. Ask for fewer --lanes, or give the job more free slots."
        )
    return totals
