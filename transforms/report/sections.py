"""The sections of the report. Each takes `Logs`, and wires the transforms of single commands."""

from functools import partial
from typing import NamedTuple

import apache_beam as beam
from apache_beam.pvalue import PCollection

from beamlogs.model.batches import BatchBuffer
from beamlogs.report import aggregates, derived
from beamlogs.report.options import ReportOptions
from beamlogs.report.traffic import TrafficRules

from ..anonymize import AnonymizeIps
from ..funnel import FunnelOfLogs
from ..gather import Gather
from ..geo import CountPlaces, GeoLookup
from ..graph import PageEdges
from ..levels import CountLevels
from ..logs import Logs, without_totals
from ..routes import FoldRoutes
from ..select import SelectRecords
from ..sessions import Sessionize, build_sessions
from ..typed import Transform, table_of, typed

# Aggregating takes some twenty queries, whose fixed cost is half the work of a single block.
_GATHERED_BYTES = 24 << 20


class Section(NamedTuple):
    tables: dict[str, PCollection]
    aggregates: list[PCollection]
    totals: list[PCollection]


class AccessSection(Transform):
    """Traffic, places and journeys."""

    def __init__(self, options: ReportOptions, lookup: GeoLookup | None) -> None:
        super().__init__()
        self._options, self._lookup, self._rules = options, lookup, TrafficRules(options)
        self._sessionize = _sessionizer(options)

    @property
    def columns(self) -> set[str]:
        address = self._lookup.columns if self._lookup else ()
        return {*self._rules.columns, *self._sessionize.columns, *address}

    def expand(self, logs: Logs) -> Section:
        options, source = self._options, table_of(logs.hits, "Report")
        chosen = without_totals(logs) | SelectRecords(options.traffic)
        gather = Gather(partial(BatchBuffer, _GATHERED_BYTES))
        hits = typed(chosen.hits | beam.ParDo(gather), source)
        places = {}
        if self._lookup:
            hits |= self._lookup
            places = hits | CountPlaces(self._lookup, visitor=options.visitor, located=True)

        classified = hits | "Classify" >> beam.Map(self._rules.classify)
        traffic = classified | "HitAggregates" >> beam.Map(self._rules.aggregates)
        if options.anonymize_ip:
            traffic |= "Mask" >> beam.Map(aggregates.masked)
        steps = typed(classified | "JourneySteps" >> beam.Map(self._rules.journey_steps), source)
        journeys = self._journeys(steps)
        return Section(
            journeys.tables | places,
            [traffic, *journeys.aggregates],
            [chosen.tallies, *journeys.totals],
        )

    def _journeys(self, steps: PCollection) -> Section:
        options = self._options
        sessions, nameless = build_sessions(
            steps, self._sessionize, anonymize_ip=options.anonymize_ip
        )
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
        return Section(tables, found, [tables.pop("tallies"), nameless])


class FunnelSection(Transform):
    """It has sessions of its own, since a step such as `POST /checkout` is no page view."""

    def __init__(self, options: ReportOptions) -> None:
        super().__init__()
        self._funnel = FunnelOfLogs(
            options.step,
            selection=options.journeys,
            fold=FoldRoutes(options.routes, keep_query=options.keep_query),
            sessionize=_sessionizer(options),
            top=options.top,
            anonymize_ip=options.anonymize_ip,
            count_left_out=False,
        )
        self.columns = self._funnel.columns

    def expand(self, logs: Logs) -> Section:
        tables = (logs | self._funnel)._asdict()
        return Section(tables, [], [tables.pop("tallies")])


class ApplicationSection(Transform):
    def __init__(self, options: ReportOptions) -> None:
        super().__init__()
        self._options = options
        self._levels = CountLevels(pattern=options.pattern, timezone=options.timezone)
        self.columns = self._levels.columns

    def expand(self, logs: Logs) -> Section:
        events, zone = logs.events, self._options.timezone
        if self._options.anonymize_ip:
            events |= AnonymizeIps()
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


def _sessionizer(options: ReportOptions) -> Sessionize:
    return Sessionize(options.gap, visitor=options.visitor, method=options.session_method)
