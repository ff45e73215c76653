"""The sections of the report. Each takes `Logs`, and wires the transforms of single commands."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import PCollection

from beamlogs.analysis.geo import CountRules
from beamlogs.columns.visitors import Visitor
from beamlogs.model.batches import BatchBuffer
from beamlogs.report import aggregates, derived
from beamlogs.report.options import ReportOptions
from beamlogs.report.traffic import TrafficRules

from ..anonymize import AnonymizeIps
from ..funnel import MarkedFunnel
from ..gather import Gather
from ..geo import GeoLookup
from ..graph import PageEdges
from ..levels import CountLevels
from ..logs import Logs
from ..routes import FoldRoutes
from ..select import SelectRecords
from ..sessions import CountNameless, Sessionize
from ..shuffle import Regroup, bucket_count
from ..typed import Transform, table_of, typed

# Aggregating takes some twenty queries, whose fixed cost is half the work of a single block.
_GATHERED_BYTES = 24 << 20


class Section(NamedTuple):
    tables: dict[str, PCollection]
    aggregates: list[PCollection]
    tallies: list[PCollection]


class AccessSection(Transform):
    """Traffic, places and journeys."""

    def __init__(self, options: ReportOptions, lookup: GeoLookup | None) -> None:
        super().__init__()
        self._options, self._lookup, self._rules = options, lookup, TrafficRules(options)
        self._subjects = [database.subject for database in lookup._databases] if lookup else []

    @property
    def columns(self) -> set[str]:
        address = self._lookup.columns if self._lookup else ()
        return {*self._rules.columns, *_sessionizer(self._options).columns, *address}

    def expand(self, logs: Logs) -> Section:
        options, source = self._options, table_of(logs.hits, "Report")
        no_totals = logs.tallies | "NoTallies" >> beam.Filter(lambda _: False)
        chosen = logs._replace(tallies=no_totals) | SelectRecords(options.traffic)
        gather = Gather(partial(BatchBuffer, _GATHERED_BYTES))
        hits = typed(chosen.hits | beam.ParDo(gather), source)
        hits = hits | self._lookup if self._lookup else hits

        classified = hits | "Classify" >> beam.Map(self._rules.classify)
        traffic = classified | "HitAggregates" >> beam.Map(self._rules.aggregates)
        if options.anonymize_ip:
            traffic |= "Mask" >> beam.Map(aggregates.masked)
        steps = typed(classified | "JourneySteps" >> beam.Map(self._rules.journey_steps), source)
        journeys = self._journeys(steps)
        return Section(
            journeys.tables | self._places(hits),
            [traffic, *journeys.aggregates],
            [chosen.tallies, *journeys.tallies],
        )

    def _journeys(self, steps: PCollection) -> Section:
        options = self._options
        sessions = _masked(steps | _sessionizer(options), options)
        graph = sessions | PageEdges(
            max_session_pages=options.max_session_pages,
            min_count=options.min_count,
            top=options.top,
        )
        tables = {"sessions": sessions, **graph._asdict()}
        found = [
            sessions | "SessionAggregates" >> beam.Map(derived.session_aggregates, options),
            graph.related_pages | "RelatedAggregates" >> beam.Map(derived.related_aggregates),
        ]
        nameless = steps | CountNameless(options.visitor)
        return Section(tables, found, [tables.pop("tallies"), nameless])

    def _places(self, located: PCollection) -> dict[str, PCollection]:
        """The tables of the geo command, with no second lookup."""
        buckets, tables = bucket_count(table_of(located, "Report")), {}
        for subject in self._subjects:
            rules, name = CountRules(subject), subject.table
            by_visitor = Regroup([*rules.keys, *Visitor.KEYS], buckets, rules.merge_visitors)
            counts = (
                located
                | f"Visits {name}" >> beam.Map(_visits, Visitor(self._options.visitor), rules)
                | f"Visitors {name}" >> by_visitor
                | f"Count {name}" >> beam.Map(rules.count)
                | f"Sum {name}" >> Regroup([], 1, rules.merge)
            )
            tables[name] = typed(counts, rules.table)
        return tables


class FunnelSection(Transform):
    """It has sessions of its own, since a step such as `POST /checkout` is no page view."""

    def __init__(self, options: ReportOptions) -> None:
        super().__init__()
        self._options = options
        self._funnel = MarkedFunnel(options.step, options.journeys, top=options.top)
        self.columns = self._funnel.columns

    def expand(self, logs: Logs) -> Section:
        options, funnel = self._options, self._funnel
        result = (
            (logs | funnel.select).hits
            | FoldRoutes(options.routes, keep_query=options.keep_query)
            | _sessionizer(options, funnel.lists)
            | funnel
        )
        dropouts = _masked(result.funnel_dropouts, options)
        return Section({"funnel": result.funnel, "funnel_dropouts": dropouts}, [], [result.tallies])


class ApplicationSection(Transform):
    def __init__(self, options: ReportOptions) -> None:
        super().__init__()
        self._options = options
        self._levels = CountLevels(pattern=options.pattern, timezone=options.timezone)
        self.columns = self._levels.columns

    def expand(self, logs: Logs) -> Section:
        events, zone = _masked(logs.events, self._options), self._options.timezone
        tables = events | self._levels
        found = [
            tables["level_intervals"]
            | "LevelAggregates" >> beam.Map(derived.level_aggregates, zone),
            events | "ErrorAggregates" >> beam.Map(derived.error_aggregates, zone),
        ]
        if self._options.pattern:
            found.append(
                tables["top_matches"] | "MatchAggregates" >> beam.Map(derived.match_aggregates)
            )
        return Section(tables, found, [])


def _masked(batches: PCollection, options: ReportOptions) -> PCollection:
    return batches | AnonymizeIps() if options.anonymize_ip else batches


def _sessionizer(options: ReportOptions, lists: Mapping[str, str] | None = None) -> Sessionize:
    return Sessionize(
        options.gap, visitor=options.visitor, method=options.session_method, lists=lists
    )


def _visits(located: pl.DataFrame, visitor: Visitor, rules: CountRules) -> pl.DataFrame:
    return rules.merge_visitors(located.with_columns(**visitor.keys(), hits=pl.lit(1, pl.Int64)))
