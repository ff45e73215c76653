"""Which records count, and which columns they have: the one way from what is read to an analysis.

A step is added only where a flag asks for it: Flink finds a stream's state by its steps.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import polars as pl

from ..analysis.anonymize import RedactStep
from ..columns.fields import IDS
from ..columns.geo.given import Databases
from ..columns.question import Question
from ..columns.selection import selection_columns
from ..columns.steps import AddColumnsStep, DeriveStep, SelectRecordsStep, WhereStep
from ..engine.local import LocalRun
from ..engine.logs import LogFlows
from ..model.options import Selection
from ..model.tables import Table
from ..parsing.parser import Parsed
from .reading import choose_tables, outputs_for

# Of a table: all its logged and looked-up columns, none of its records, or at least these columns.
Wanted = bool | Iterable[str]


class Refinement:
    """Give the reader `columns_to_read`, and then `apply` it to what that has read.

    Without a `selection`, its columns are not read, and nothing is left out by it. `placed` are the
    tables whose addresses may be looked up.
    """

    def __init__(
        self,
        wanted: Mapping[str, Wanted],
        question: Question,
        selection: Selection | None,
        databases: Databases,
        placed: Collection[str] = ("hits", "events"),
    ) -> None:
        self._wanted = {k: v if isinstance(v, bool) else set(v) for k, v in wanted.items()}
        self._question, self._selection, self._databases = question, selection, databases
        self._placed, self.warnings = placed, set[str]()
        # By table: the looked-up columns that the question needs, and those that are wanted.
        self._places_asked: dict[str, set[str]] = {}
        self._places_wanted: dict[str, set[str]] = {}
        # By table: the wanted columns that are not read.
        self._derived: dict[str, list[str]] = {}

    def columns_to_read(self) -> dict[str, Any]:
        """The reader's `hits` and `events`."""
        return {name: name in self._tables and self._choose for name in ("hits", "events")}

    @property
    def _tables(self) -> list[str]:
        return [name for name, wanted in self._wanted.items() if wanted]

    def _choose(self, table: Table, beside: Table) -> set[str]:
        name, question, added = table.name, self._question, self._databases.added
        places = added if name in self._placed else {}
        wanted = self._wanted[name]
        names = {*table.schema, *places} if isinstance(wanted, bool) else set(wanted)
        if self._selection:
            names |= selection_columns(self._selection, name)
        known, beside = table.with_columns(places), beside.with_columns(added)
        # A named column may be logged as a field in some of the input's formats.
        filled = set() if isinstance(wanted, bool) else {*IDS, *question.options.extra_keys}
        self._derived[name] = sorted(names - {*(known.schema.keys() - filled), *question.columns})
        needs = question.needs(known, beside, names) | (names & set(known.schema))
        self._places_asked[name] = question.needs(known, beside) & set(places)
        self._places_wanted[name] = needs & set(places)
        return (needs | {"ip"} if self._places_wanted[name] else needs) & set(table.schema)

    def apply(self, logs: LogFlows) -> LogFlows:
        question, options = self._question, self._question.options
        if self._selection:
            logs = SelectRecordsStep(self._selection).on(logs)
        # Addresses are looked up as late as may be, when the fewest records are left.
        if is_early := any(self._places_asked.values()):
            logs = self._located(logs, dict.fromkeys(self._tables))
        if question.columns:
            logs = AddColumnsStep(question.columns, options=options).on(logs)
        if question.conditions:
            logs = WhereStep(*question.conditions, options=options).on(logs)
        if not is_early:
            logs = self._located(logs, self._places_wanted)
        # Before the derived columns, in which a secret would stand with no name beside it.
        if options.redact:
            logs = RedactStep().on(logs)
        for name, derived in self._derived.items():
            if derived:
                logs = DeriveStep(name, derived, options).on(logs, f"Derive {name}")
        return logs

    def _located(self, logs: LogFlows, columns: Mapping[str, set[str] | None]) -> LogFlows:
        used = None
        for name, records in logs.records().items():
            if self._places_wanted[name] and (lookup := self._databases.lookup(columns[name])):
                logs, used = logs._replace(**{name: lookup.on(records)}), lookup
        self.warnings |= used.warnings if used else set()
        return used.with_warnings(logs) if used else logs


class BlockRefiner:
    """A `Refinement` as a function of one parsed block, for a reader that is no run.

    `read` are the tables to parse, and `gives` are those that it makes of them.
    """

    def __init__(self, refinement: Refinement, logged: Callable[[str], Table]) -> None:
        self.read = choose_tables(logged, **refinement.columns_to_read())
        blocks = LocalRun().begin.start([])
        logs = refinement.apply(LogFlows(**blocks.split(dict.items, gives=outputs_for(self.read))))
        records: dict[str, Any] = logs.records()
        self.gives: dict[str, Table] = {name: each.table for name, each in records.items()}
        self.warnings = refinement.warnings
        self._apply = blocks.as_function(logs.tallies, *records.values())

    def __call__(self, parsed: Parsed) -> dict[str, pl.DataFrame]:
        """The tables that still have rows. The block's totals gain what was left out."""
        left_out, *kept = self._apply({k: v for k, v in parsed.records.items() if v.height})
        for totals in left_out:
            parsed.totals.add(totals)
        return {name: rows[0] for name, rows in zip(self.gives, kept, strict=True) if rows}
