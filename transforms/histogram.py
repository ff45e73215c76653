"""Measures per interval."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PCollection

from beamlogs.analysis.histogram import HistogramRules
from beamlogs.model.values import to_duration, to_names, to_zone

from .logs import records_of
from .shuffle import RegroupByInterval, bucket_count
from .streaming.windows import IntoIntervals, WholeWindows
from .typed import Transform, table_of, typed


class Histogram(Transform):
    """Batches of hits in; batches of `histogram` out, in the global window.

    It counts `hits` and `bytes`, or with `table="events"` the events' `count`. `measures` become
    further columns; they, `visitor` and `anonymize_ip` are as for `Top`.

    Counts meet in Beam's fixed windows, by the time in the line. Days follow `timezone`. On a
    stream, an interval comes out when it closes, in the window of its last millisecond.
    """

    def __init__(
        self,
        interval: str | timedelta = "1h",
        *,
        by: str | Sequence[str] = ("path",),
        timezone: str = "UTC",
        measures: str | Sequence[str] = (),
        visitor: str = "ip_ua",
        table: str = "hits",
        anonymize_ip: bool = False,
    ) -> None:
        super().__init__()
        columns, zone = tuple(dict.fromkeys(to_names(by))), to_zone(timezone)
        measured = to_names(measures), table, visitor, anonymize_ip
        self._rules = HistogramRules(to_duration(interval), columns, zone, *measured)

    @property
    def columns(self) -> set[str]:
        """The columns of the records that it reads."""
        return {*self._rules.measures.columns, *self._rules.by}

    def expand(self, given: Any) -> PCollection:
        rules = self._rules
        records = records_of(given, rules.records)
        table = rules.table(table_of(records, "Histogram", rules.records, self.columns))
        counts = records | "Count" >> beam.Map(rules.count)
        if records.is_bounded:
            buckets = bucket_count(table)
            counts |= RegroupByInterval(rules.interval, rules.keys, buckets, rules.merge)
        else:
            counts |= IntoIntervals(rules.interval, rules.timezone, "start")
            counts |= WholeWindows(rules.merge)
        # Flink finds a stream's state by the number of its steps, so only measures add one.
        return typed(counts | "Finish" >> beam.Map(rules.finish) if rules.more else counts, table)
