"""Give rows the place and the network of their address."""

import os
from dataclasses import replace
from typing import Any

import polars as pl

from ...engine.flow import Flow, Step, table_of
from ...engine.logs import LogFlows, records_of
from ...io.storages import storage_for
from ...model.errors import UsageError, unsealed
from ...model.totals import Totals
from ...model.values import Names, to_names
from ..ranges import Find, RangeIndex, RangeRules, to_join
from .addresses import AddressScale
from .database import Database, TreeDatabase, find_database
from .subjects import NETWORKS, PLACES, Subject


class GeoLookupStep(Step):
    def __init__(
        self,
        geo_db: Names | None = None,
        *,
        asn_db: Names | None = None,
        join: str = "side_input",
        block_bits: int = 16,
        directory: str | os.PathLike[str] | None = None,
    ) -> None:
        if not (geo_db or asn_db):
            raise UsageError("give a database: --geo_db for places, or --asn_db for networks")
        if not 1 <= block_bits <= 32:
            raise UsageError(f"a block is a prefix of 1 to 32 bits, not {block_bits}")
        self._join, self._block_bits, self._directory = to_join(join), block_bits, directory
        self._databases = [
            find_database(to_names(paths), subject, storage_for)
            for paths, subject in ((geo_db, PLACES), (asn_db, NETWORKS))
            if paths
        ]
        self._indexes: dict[str, Find] = {}

    @property
    def columns(self) -> set[str]:
        """The columns of hits that it reads."""
        return {"ip"}

    @property
    def warnings(self) -> set[str]:
        """What a user should know of the databases. `Totals` bring them into the summary."""
        return {warning for database in self._databases for warning in database.warnings}

    @property
    def subjects(self) -> list[Subject]:
        return [database.subject for database in self._databases]

    @property
    def added(self) -> dict[str, Any]:
        return {name: kind for each in self.subjects for name, kind in each.schema.items()}

    def with_warnings(self, logs: LogFlows) -> LogFlows:
        told = [Totals(warnings=self.warnings)]
        return (
            logs.with_totals(logs.hits.start(told, Totals, "GeoWarnings"))
            if self.warnings
            else logs
        )

    def describe(self, given: Any) -> Flow:
        rows = records_of(given, "hits")
        table = table_of(rows, "GeoLookup", columns=self.columns)
        if renamed := {name: f"logged_{name}" for name in self.added.keys() & table.schema.keys()}:
            schema = {renamed.get(name, name): kind for name, kind in table.schema.items()}
            rows = rows.map(_keep_logged, renamed, gives=replace(table, schema=schema))
        for database in self._databases:
            scale = AddressScale(self._block_bits, isinstance(database, TreeDatabase))
            rows = self._joined(rows, database, RangeRules("ip", database.subject.schema, scale))
        return rows

    def _joined(self, rows: Flow, database: Database, rules: RangeRules) -> Flow:
        """In this process, where the threads share one index. The transform has other ways."""
        if (name := database.subject.table) not in self._indexes:
            with unsealed():
                self._indexes[name] = (
                    database.index(database.chunks())
                    if isinstance(database, TreeDatabase)
                    else RangeIndex(rules, filter(len, database.ranges())).find
                )
        table = table_of(rows, "GeoLookup").with_columns(rules.values)
        return rows.map(rules.attach, self._indexes[name], gives=table)


def _keep_logged(batch: pl.DataFrame, names: dict[str, str]) -> pl.DataFrame:
    return batch.rename(names)
