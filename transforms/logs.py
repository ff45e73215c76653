"""What reading gives: the records, and the account of every line."""

from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.pvalue import PCollection

from beamlogs.model.totals import Totals

from .typed import find_table


class Logs(NamedTuple):
    """Batches of `hits`, `events` and `rejects`, and the `tallies` that `WriteTables` adds up.

    A table that was not asked for has no columns and no rows.
    """

    hits: PCollection
    events: PCollection
    rejects: PCollection
    tallies: PCollection


def records_of(given: Any, name: str) -> Any:
    """Let a transform take either a table's batches, or the `Logs` that hold them."""
    return getattr(given, name) if isinstance(given, Logs) else given


def as_logs(given: Any, user: str) -> Logs:
    if not isinstance(given, Logs):
        kind = "one table of it" if find_table(given) else type(given).__name__
        raise TypeError(f"{user} takes the whole result of ReadLogs or ParseLines, not {kind}.")
    return given


def as_totals(tallies: PCollection) -> PCollection:
    # Portable runners cannot flatten collections whose coders differ.
    tallies.element_type = Totals
    return tallies


def join_totals(*tallies: PCollection, label: str = "JoinTallies") -> PCollection:
    return as_totals([as_totals(each) for each in tallies] | label >> beam.Flatten())
