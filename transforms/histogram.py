"""Hits and bytes per interval."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PCollection

from beamlogs.analysis.histogram import HistogramRules
from beamlogs.model.values import to_duration, to_zone

from .logs import records_of
from .shuffle import RegroupByInterval, bucket_count
from .streaming.windows import IntoIntervals, WholeWindows
from .typed import Transform, table_of, typed


class Histogram(Transform):
    """Batches of hits in; batches of `histogram` out, in the global window.

    Counts meet in Beam's fixed windows, by the time in the line. Days follow `timezone`. On a
    stream, an interval comes out when it closes, in the window of its last millisecond.
    """

    def __init__(
        self,
        interval: str | timedelta = "1h",
        *,
        by: str | Sequence[str] = ("path",),
        timezone: str = "UTC",
    ) -> None:
        super().__init__()
        columns = tuple(dict.fromkeys([by] if isinstance(by, str) else by))
        self._rules = HistogramRules(to_duration(interval), columns, to_zone(timezone))

    @property
    def columns(self) -> set[str]:
        """The columns of hits that it reads."""
        return {"time", "bytes", *self._rules.by}

    def expand(self, given: Any) -> PCollection:
        hits, rules = records_of(given, "hits"), self._rules
        table = rules.table(table_of(hits, "Histogram", "hits", self.columns))
        if not hits.is_bounded:
            counts = hits | "Count" >> beam.Map(rules.count)
            counts |= IntoIntervals(rules.interval, rules.timezone, "start")
            return typed(counts | WholeWindows(rules.merge), table)
        regroup = RegroupByInterval(rules.interval, rules.keys, bucket_count(table), rules.merge)
        return typed(hits | "Count" >> beam.Map(rules.count) | regroup, table)
