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
    """

    def expand(self, given: Any) -> Any:
        if isinstance(given, Logs):
            hits = given.hits | "hits" >> AnonymizeIps()
            events = given.events | "events" >> AnonymizeIps()
            return (given | AnonymizeAccount())._replace(hits=hits, events=events)
        table = table_of(given, "AnonymizeIps")
        masked: PCollection = typed(given | "Mask" >> beam.Map(mask_batch, table.name), table)
        if table.name != "sessions" or "session_id" not in table.schema:
            return masked
        if masked.is_bounded:
            masked |= Regroup(["visitor", "start"], bucket_count(table))
        table = replace(table, order=(*table.order, "session_id"))
        return typed(masked | "Renumber" >> beam.Map(renumber_sessions), table)


class AnonymizeAccount(Transform):
    """`Logs` in and out, with the rejects and the tallies masked, and the records as they were."""

    def expand(self, logs: Logs) -> Logs:
        tallies = as_totals(logs.tallies | beam.Map(mask_totals))
        return logs._replace(rejects=logs.rejects | AnonymizeIps(), tallies=tallies)
