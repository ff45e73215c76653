"""--column, --where and derived columns, between a job's reading and its command's own steps.

A step is added only where a flag asks for it: Flink finds a stream's state by its steps.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from beamlogs.model.tables import Table
from beamlogs.transforms import AddColumns, Logs, SelectRecords, Where

from .addresses import databases, geo_lookup

if TYPE_CHECKING:
    from .job import Job


class Refinement:
    def __init__(
        self, job: "Job", wanted: Mapping[str, bool | Iterable[str]], selector: SelectRecords
    ) -> None:
        self._job, self._question, self._selector = job, job.question, selector
        self._wanted = {k: v if isinstance(v, bool) else set(v) for k, v in wanted.items()}
        # What the given databases add to hits.
        self._places = {
            k: v for _, paths, added in databases(job) if paths for k, v in added.items()
        }
        self._looks_up = False
        # By table: the wanted columns that are not read.
        self._derived: dict[str, list[str]] = {}

    def columns_to_read(self) -> dict[str, Any]:
        """The reader's `hits` and `events`."""
        return {name: bool(wanted) and self._choose for name, wanted in self._wanted.items()}

    def _choose(self, table: Table, beside: Table) -> set[str]:
        wanted = self._wanted[table.name]
        names = set(table.schema) if isinstance(wanted, bool) else set(wanted)
        if table.name == "hits":
            names |= self._selector.columns
            known, beside_known = table.with_columns(self._places), beside
            self._looks_up = bool(self._question.needs(known, beside) & set(self._places))
        else:
            names |= self._selector.event_columns
            names |= {"client"} & set(table.schema) if self._job.selection.client else set()
            known, beside_known = table, beside.with_columns(self._places)
        self._derived[table.name] = sorted(names - {*known.schema, *self._question.columns})
        needs = self._question.needs(known, beside_known, names) | (names & set(table.schema))
        return (needs | {"ip"} if self._looks_up else needs) & set(table.schema)

    def apply(self, logs: Logs) -> Logs:
        question, options = self._question, self._question.options
        if self._looks_up and (lookup := geo_lookup(self._job)):
            logs = logs._replace(hits=logs.hits | "Places" >> lookup)
            self._job.has_places = True
        if question.columns:
            logs |= AddColumns(question.columns, options=options)
        if question.conditions:
            logs |= Where(*question.conditions, options=options)
        for name, derived in self._derived.items():
            if derived:
                add = f"Derive {name}" >> AddColumns(*derived, options=options)
                logs = logs._replace(**{name: getattr(logs, name) | add})
        return logs
