"""The report: its sections' aggregates meet in one shuffle, and give the tables and the page."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import AsList, AsSingleton, PCollection, TaggedOutput

from beamlogs.columns.masking import mask_totals
from beamlogs.model.tables import Table
from beamlogs.model.totals import add_up
from beamlogs.report import aggregates, shortlist, sites
from beamlogs.report.options import ReportOptions
from beamlogs.report.page import ReportPage
from beamlogs.report.tables import DAILY_TOTALS, FullTable, daily_totals, full_tables

from ..geo import GeoLookup
from ..logs import Logs, as_logs, join_totals
from ..shuffle import Regroup, bucket_count
from ..typed import Transform, table_of, typed
from .sections import AccessSection, ApplicationSection, FunnelSection


class ReportParts(NamedTuple):
    """Batches by table name; one (file name, bytes) of HTML; and the `logs` to account for."""

    tables: dict[str, PCollection]
    page: PCollection
    logs: Logs


class Report(Transform):
    """Bounded `Logs` in; `ReportParts` out, in the global window.

    `lookup` fills the map. The page lists `settings` as they are given.
    """

    def __init__(
        self,
        options: ReportOptions,
        *,
        lookup: GeoLookup | None = None,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__()
        self._options, self._settings = options, dict(settings or {})
        self._access = AccessSection(options, lookup)
        self._funnel = FunnelSection(options) if options.step else None
        self._application = ApplicationSection(options)

    @property
    def columns(self) -> set[str]:
        """The columns of hits that it needs. It also uses CloudFront's, where they were read."""
        return self._access.columns | (self._funnel.columns if self._funnel else set())

    @property
    def event_columns(self) -> set[str]:
        return self._application.columns

    def expand(self, given: Logs) -> ReportParts:
        logs, options = as_logs(given, "Report"), self._options
        hits = table_of(logs.hits, "Report", "hits", self.columns)
        steps = (self._access, self._funnel, self._application)
        sections = [logs | step for step in steps if step]
        tables = {name: each for section in sections for name, each in section.tables.items()}
        tallies = [each for section in sections for each in section.tallies]
        logs = logs._replace(tallies=join_totals(logs.tallies, *tallies))

        parts = [
            typed(each, aggregates.AGGREGATES)
            for section in sections
            for each in section.aggregates
        ]
        # By name alone, so that a page meets its related pages.
        by_name = Regroup(["name"], bucket_count(hits), aggregates.merge)
        buckets = typed(parts | "AllAggregates" >> beam.Flatten(), aggregates.AGGREGATES) | by_name
        listed = (
            buckets
            | "Shortlist" >> beam.Map(shortlist.shortlist)
            | "JoinShortlists" >> beam.CombineGlobally(shortlist.join_shortlists)
        )
        guessed = AsSingleton(listed | "GuessSites" >> beam.Map(sites.guess_sites, options.site))

        tables |= self._full_tables(buckets, hits)
        tables[DAILY_TOTALS.name] = typed(listed | beam.Map(daily_totals), DAILY_TOTALS)
        outside = tables["referrers"] | "Outside" >> beam.Map(sites.outside_only, guessed)
        tables["referrers"] = typed(outside, table_of(tables["referrers"], "Report"))

        page = ReportPage(options, self._settings, located="geo" in tables)
        total = logs.tallies | "AddUp" >> beam.CombineGlobally(add_up)
        total = total | beam.Map(mask_totals) if options.anonymize_ip else total
        funnel = [AsList(tables["funnel"])] if self._funnel else []
        html = listed | "Render" >> beam.Map(page.render, guessed, AsSingleton(total), *funnel)
        return ReportParts(tables, html, logs)

    def _full_tables(self, buckets: PCollection, hits: Table) -> dict[str, PCollection]:
        wanted = full_tables(self._options.timezone, hits.schema)
        tables = {full.kind: replace(full.table, input_bytes=hits.input_bytes) for full in wanted}
        outputs = buckets | "FullTables" >> beam.FlatMap(_tables, wanted).with_outputs(*tables)
        return {table.name: typed(outputs[kind], table) for kind, table in tables.items()}


def _tables(bucket: pl.DataFrame, wanted: list[FullTable]) -> Iterator[Any]:
    kinds = bucket.partition_by("kind", as_dict=True)
    for full in wanted:
        if (full.kind,) in kinds:
            yield TaggedOutput(full.kind, full.shape(kinds[full.kind,]))
