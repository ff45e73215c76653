"""Windows by the time in the line.

Days that follow a zone are no fixed windows. So an interval's rows are stamped with its last
millisecond, and meet in a fixed window of just that millisecond, which closes when it does.
"""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import PCollection
from apache_beam.transforms.window import FixedWindows, TimestampedValue
from apache_beam.utils.timestamp import Duration, Timestamp

from beamlogs.engine.batches import Merge
from beamlogs.processing.step import by_time
from beamlogs.streaming.migrations import concat_held
from beamlogs.streaming.windows import PLAIN_WINDOW, by_window

from ..internals import attached
from ..logs import Logs, as_totals
from ..typed import Transform, table_of, typed

MILLISECOND = 1000


def lag_of(batches: PCollection) -> int:
    """The microseconds by which Beam's time is ahead of the lines', upstream of here.

    Where the source's watermark is not ours to hold back, this makes windows wait for `max_delay`.
    """
    return max(attached(batches, "lag"), default=0)


def last_milliseconds() -> beam.PTransform:
    return beam.WindowInto(FixedWindows(Duration(micros=MILLISECOND)))


class IntoIntervals(Transform):
    """Unbounded batches in; out, their rows in the window of their interval."""

    def __init__(self, interval: timedelta, zone: str = "UTC", column: str = "time") -> None:
        self._intervals = column, interval, zone

    def expand(self, batches: PCollection) -> PCollection:
        stamp = beam.FlatMap(_stamp, self._intervals, lag_of(batches))
        return batches | stamp.with_output_types(pl.DataFrame) | last_milliseconds()


def _stamp(
    batch: pl.DataFrame,
    intervals: tuple[str, timedelta, str],
    lag: int,
    timestamp: Any = beam.DoFn.TimestampParam,
) -> Iterator[Any]:
    for end, rows in by_window(batch, *intervals):
        # Never back in time, where Beam would drop them. Only FromRows lets such rows through.
        yield TimestampedValue(rows, max(Timestamp(micros=end + lag - MILLISECOND), timestamp))


class WholeWindows(Transform):
    """Windowed batches in; out, one batch for each window, when it closes."""

    def __init__(self, merge: Merge) -> None:
        self._merge = merge

    def expand(self, batches: PCollection) -> PCollection:
        # A key of its own spreads the windows over the workers.
        keyed = batches | beam.Map(key_by_window).with_output_types(tuple[int, pl.DataFrame])
        return keyed | beam.GroupByKey() | beam.Map(_unite, self._merge)


def key_by_window(batch: pl.DataFrame, window: Any = beam.DoFn.WindowParam) -> Any:
    return window.end.micros, batch


def _unite(group: Any, merge: Merge) -> pl.DataFrame:
    return merge(concat_held(group[1]))


class OrderWindows(Transform):
    """Unbounded `Logs` in and out, each minute's records as one batch in the order of time.

    What a processor makes of them then does not depend on how they arrived.
    """

    def expand(self, logs: Logs) -> Logs:
        ordered = {}
        for name in ("hits", "events"):
            batches = getattr(logs, name)
            if (table := table_of(batches, "OrderWindows")).schema:
                batches |= f"Window {name}" >> IntoIntervals(PLAIN_WINDOW)
                ordered[name] = typed(batches | name >> WholeWindows(by_time), table)
        # A later Flatten needs windows of one kind.
        rejects = logs.rejects | "Window rejects" >> last_milliseconds()
        tallies = logs.tallies | "Window tallies" >> last_milliseconds()
        return logs._replace(**ordered, rejects=rejects, tallies=as_totals(tallies))
