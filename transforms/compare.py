"""What changed between two windows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import AsList, AsSingleton, PCollection, TaggedOutput

from beamlogs.analysis.compare.causes import Findings, draw_lots, find_causes, merge_samples
from beamlogs.analysis.compare.dimensions import NOT_SEARCHED
from beamlogs.analysis.compare.incidents import INCIDENTS
from beamlogs.analysis.compare.minutes import count_minutes, merge_minutes
from beamlogs.analysis.compare.survey import Survey
from beamlogs.analysis.compare.tables import CHANGES, COMPARISON, make_tables, merge_tallies, tally
from beamlogs.analysis.compare.windows import CompareOptions
from beamlogs.model.errors import UsageError, sealed_refusal
from beamlogs.model.options import ColumnOptions
from beamlogs.model.totals import Totals, add_up

from .logs import Logs, as_logs, as_totals
from .shuffle import Regroup
from .typed import Transform, table_of, typed

_TABLES = (CHANGES, COMPARISON, INCIDENTS)


class CompareTables(NamedTuple):
    """One batch of each table, if it has rows. `tallies` warn of what could not be compared."""

    changes: PCollection
    comparison: PCollection
    incidents: PCollection
    tallies: PCollection


class Compare(Transform):
    """Bounded `Logs` in the global window in; `CompareTables` out.

    It finds the incidents, and sets the largest, or the window of `options`, against a baseline.
    It searches every column that the hits and events have, and those derived from them by
    `column_options`. A runner keeps the records until the windows are known. A window outside
    the logs fails the run.
    """

    # The columns of hits and events that it has no use for.
    unused_columns = frozenset({*NOT_SEARCHED, "bytes"})

    def __init__(
        self, options: CompareOptions | None = None, column_options: ColumnOptions | None = None
    ) -> None:
        super().__init__()
        self._options = options or CompareOptions()
        self._columns = column_options or ColumnOptions()

    def expand(self, given: Logs) -> CompareTables:
        logs, columns = as_logs(given, "Compare"), self._columns
        both = {"hits": logs.hits, "events": logs.events}
        records = {name: each for name, each in both.items() if table_of(each, "Compare").schema}
        if not all(each.is_bounded and each.windowing.is_default() for each in records.values()):
            raise UsageError("Compare takes bounded input in the global window.")
        start = logs.hits.pipeline | beam.Impulse()

        def merged(label: str, batches: PCollection, step: Any, merge: Any) -> AsList:
            parts = batches | label >> step.with_output_types(pl.DataFrame)
            return AsList(parts | f"Merge {label}" >> Regroup([], 1, merge))

        minutes = [
            merged(f"Minutes of {name}", each, beam.Map(count_minutes, name), merge_minutes)
            for name, each in records.items()
        ]
        totals = AsList(logs.tallies)
        survey = AsSingleton(start | "Survey" >> beam.Map(_survey, self._options, totals, *minutes))
        cut = {
            name: each | f"Cut {name}" >> beam.FlatMap(_cut, survey).with_output_types(pl.DataFrame)
            for name, each in records.items()
        }
        samples = {
            name: merged(f"Sample of {name}", each, beam.Map(draw_lots, name), merge_samples)
            for name, each in cut.items()
        }
        found = AsSingleton(start | "Search" >> beam.Map(_search, survey, columns, **samples))
        tallies = [
            merged(f"Tally of {name}", each, beam.Map(tally, name, found, columns), merge_tallies)
            for name, each in cut.items()
        ]
        finish = beam.FlatMap(_finish, survey, found, *tallies)
        outputs = start | "Tables" >> finish.with_outputs(*(t.name for t in _TABLES), main="notes")
        tables = {table.name: typed(outputs[table.name], table) for table in _TABLES}
        return CompareTables(**tables, tallies=as_totals(outputs.notes))


def _survey(_: bytes, options: CompareOptions, totals: list[Totals], *minutes: Any) -> Any:
    try:
        return Survey.of((batch for each in minutes for batch in each), options, add_up(totals))
    except UsageError as refusal:
        raise sealed_refusal(str(refusal)) from None


def _cut(records: pl.DataFrame, survey: Survey) -> Iterator[pl.DataFrame]:
    if survey.windows and (kept := survey.windows.cut(records)).height:
        yield kept


def _search(_: bytes, survey: Survey, options: ColumnOptions, **samples: Any) -> Any:
    drawn = {name: next(iter(samples[name]), None) for name in survey.tables}
    return find_causes(drawn, survey.windows, options) if survey.windows else Findings()


def _finish(_: bytes, survey: Survey, findings: Findings, *tallies: Any) -> Iterator[Any]:
    compared = make_tables((batch for each in tallies for batch in each), survey, findings)
    yield Totals(warnings=set(compared.notes))
    for table in _TABLES:
        if (rows := getattr(compared, table.name)).height:
            yield TaggedOutput(table.name, rows)
