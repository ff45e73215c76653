"""Mask addresses."""

from dataclasses import replace
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PCollection

from beamlogs.analysis.sessions import renumber_sessions
from beamlogs.columns.masking import mask_batch, mask_totals

from .logs import Logs, as_totals
from .shuffle import Regroup, bucket_count
from .typed import Transform, table_of, typed


class AnonymizeIps(Transform):
    """Batches of any table, or `Logs`, in and out, with the addresses in every text masked.

    IPv4 keeps its /24, and IPv6 its /48. Sessions get new ids. Apply it after `GeoLookup` and
    `Sessionize`, which need whole addresses. Keeps windows.

    Given `Logs` and `records=False`, it masks only the rejects and the totals, and leaves the
    records whole for the steps that follow.
    """

    def __init__(self, label: str | None = None, *, records: bool = True) -> None:
        super().__init__(label)
        self._records = records

    def expand(self, given: Any) -> Any:
        if isinstance(given, Logs):
            names = ["hits", "events", "rejects"] if self._records else ["rejects"]
            tables = {name: getattr(given, name) | name >> AnonymizeIps() for name in names}
            return given._replace(
                **tables, tallies=as_totals(given.tallies | beam.Map(mask_totals))
            )
        table = table_of(given, "AnonymizeIps")
        masked: PCollection = typed(given | "Mask" >> beam.Map(mask_batch, table.name), table)
        if table.name != "sessions" or "session_id" not in table.schema:
            return masked
        if masked.is_bounded:
            masked |= Regroup(["visitor", "start"], bucket_count(table))
        table = replace(table, order=(*table.order, "session_id"))
        return typed(masked | "Renumber" >> beam.Map(renumber_sessions), table)
