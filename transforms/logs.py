"""What reading gives: the records, and the account of every line."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.pvalue import PCollection, TaggedOutput

from beamlogs.api import reading
from beamlogs.model.tables import Table
from beamlogs.model.totals import Totals
from beamlogs.parsing.parser import Parsed

from .internals import declare, unused_label
from .typed import typed


class Logs(NamedTuple):
    """Batches of `hits`, `events` and `rejects`, and the `tallies` that `WriteTables` adds up.

    A table that was not asked for has no columns and no rows.
    """

    hits: PCollection
    events: PCollection
    rejects: PCollection
    tallies: PCollection

    def with_totals(self, *totals: PCollection) -> "Logs":
        """The logs with more `Totals` for the summary, such as the `tallies` of a `PageGraph`."""
        return self._replace(tallies=_join_totals(self.tallies, *totals)) if totals else self


def records_of(given: Any, name: str) -> Any:
    """Let a transform take either a table's batches, or the `Logs` that hold them."""
    return getattr(given, name) if isinstance(given, Logs) else given


def as_totals(totals: PCollection) -> PCollection:
    # Portable runners cannot flatten collections whose coders differ.
    return declare(totals, Totals)


def _join_totals(*totals: PCollection) -> PCollection:
    """Flink finds a stream's state by the names of its steps, so the label must stay."""
    label = unused_label(totals[0].pipeline, "JoinTallies")
    return as_totals([as_totals(each) for each in totals] | label >> beam.Flatten())


def parse_with(inputs: PCollection, parse: beam.DoFn, tables: list[Table]) -> Logs:
    """Apply a step that yields `outputs_of` what it parses."""
    (main, _), *declared = reading.outputs_for(tables).items()
    outputs = inputs | "Parse" >> beam.ParDo(parse).with_outputs(*dict(declared), main=main)
    batches = {name: typed(outputs[name], table) for name, table in declared}
    return Logs(**batches, tallies=as_totals(outputs[main]))


def outputs_of(parsed: Parsed, wrap: Callable[[Any], Any] = lambda value: value) -> Iterator[Any]:
    for name, value in reading.outputs_of(parsed):
        yield wrap(value) if name == "tallies" else TaggedOutput(name, wrap(value))
