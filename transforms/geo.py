"""Where visitors are."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import GoogleCloudOptions, TestOptions
from apache_beam.pvalue import PCollection

from beamlogs.analysis.geo import CountPlacesStep
from beamlogs.columns.geo.database import Database, TreeDatabase
from beamlogs.columns.geo.lookup import GeoLookupStep
from beamlogs.columns.geo.shipping import SMALL_BYTES, local_bytes, ship
from beamlogs.columns.ranges import RangeRules
from beamlogs.engine.flow import Flow
from beamlogs.io.folder import STAGING
from beamlogs.io.publishing import as_closed_as_logs
from beamlogs.io.storages import output_folder, storage_for

from .flow import StepTransform, as_collections, as_flows
from .internals import runs_here
from .range_join import JoinByShuffle, JoinBySideInput, index_ranges
from .typed import Transform

# In a bucket, a byte of a database weighs about as much as this many bytes of logs.
_LOG_BYTES_PER_DATABASE_BYTE = 8


class GeoLookup(GeoLookupStep, StepTransform):
    """Batches with an `ip` column in and out, with the place and the network of each address.

    `geo_db` adds `country_code`, `region`, `city`, `latitude` and `longitude`; `asn_db` adds `asn`
    and `as_owner`. They are null for an address that is not found. A column that has one of these
    names already becomes `logged_NAME`. The databases are checked when the transform is made.

    `side_input` gives them to every worker, and keeps windows. `shuffle` brings addresses and
    ranges together by IPv4 blocks of `block_bits`, and its output is in the global window.

    Workers need no copy of a local database. A small one travels in the job. For a cluster, a large
    one is copied to the pipeline's `--temp_location` if that is a bucket, or else into the output
    folder that `directory` names. With neither, it travels in the job too.
    """

    def _joined(self, rows: Flow, database: Database, rules: RangeRules) -> Flow:
        given = as_collections(rows)
        join = self._join_with(self._ship(database, given), rules, given)
        return as_flows(given | database.subject.table >> join)

    def _ship(self, database: Database, rows: PCollection) -> Database:
        options: Any = rows.pipeline.options
        if local_bytes(database) <= SMALL_BYTES:
            return ship(database, None)
        if runs_here(rows.pipeline) or options.view_as(TestOptions).dry_run:
            return database
        if "://" in (temporary := options.view_as(GoogleCloudOptions).temp_location or ""):
            return ship(database, (storage_for(temporary), f"{temporary.rstrip('/')}/databases"))
        if not self._directory:
            return ship(database, None)
        folder = as_closed_as_logs(output_folder(self._directory), as_flows(rows))
        return ship(database, (folder.storage, folder.path(f"{STAGING}/databases")))

    def _join_with(self, database: Database, rules: RangeRules, rows: PCollection) -> Transform:
        name = database.subject.table

        def read(parts: Callable[[], Iterator[Any]]) -> Any:
            if not rows.is_bounded:
                return _ReadByWorker(parts)
            once = rows.pipeline | f"Once {name}" >> beam.Impulse()
            return once | f"Read {name}" >> beam.FlatMap(lambda _: parts())

        if isinstance(database, TreeDatabase) and self._join == "side_input":
            return JoinBySideInput(rules, read(database.chunks), database.index)
        ranges = read(lambda: filter(len, database.ranges()))
        if self._join == "shuffle":
            return JoinByShuffle(rules, ranges, database.size * _LOG_BYTES_PER_DATABASE_BYTE)
        return JoinBySideInput(rules, ranges, partial(index_ranges, rules))


@dataclass(frozen=True)
class _ReadByWorker:
    """A database for a stream, in which Flink cannot decode a Python side input."""

    parts: Callable[[], Iterator[Any]]

    def __iter__(self) -> Iterator[Any]:
        return self.parts()


class CountPlaces(CountPlacesStep, StepTransform):
    """Bounded batches of hits in; out, a dict of tables with hits and distinct visitors.

    It has `geo` if the lookup has a `geo_db`, and `networks` if it has an `asn_db`. In each, one
    row of nulls holds what was not found. Both are in the global window. `located` says that the
    hits have been through the lookup already.
    """
