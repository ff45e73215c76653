"""Columns of one's own, and conditions."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import TaggedOutput

from beamlogs.columns.plan import ColumnPlan, Expression
from beamlogs.model.options import ColumnOptions
from beamlogs.model.totals import Totals

from .logs import Logs, join_totals
from .typed import Transform, table_of, typed


class AddColumns(Transform):
    """Batches of any table, or `Logs`, in and out, with more columns. Keeps windows.

    `AddColumns(slow="duration_ms > 500")` takes SQL text or a Polars expression, which sees one
    row at a time and may name derived columns and those added before it. A column of the same
    name is replaced. `AddColumns("route", "bot")` adds derived columns by name, and a mapping
    serves for names that are no Python names. Of `Logs`, hits and events both gain the columns,
    and what only one of them has is null for the other.
    """

    def __init__(
        self,
        *names: str | Mapping[str, Expression],
        options: ColumnOptions | None = None,
        **columns: Expression,
    ) -> None:
        super().__init__()
        mapped = {k: v for each in names if not isinstance(each, str) for k, v in each.items()}
        derived = [name for name in names if isinstance(name, str)]
        self._asked = {"columns": mapped | columns, "names": derived, "options": options}

    def expand(self, given: Any) -> Any:
        added = {
            name: typed(batches | name >> beam.Map(plan.apply), plan.table())
            for name, batches, plan in _plans(given, "AddColumns", self._asked)
        }
        return given._replace(**added) if isinstance(given, Logs) else added.popitem()[1]


class Where(Transform):
    """Batches of any table, or `Logs`, in and out, with the rows for which all conditions hold.

    A condition is SQL text or a Polars expression, and may name derived columns. Of `Logs`, the
    records that are left out are counted as `filtered.where`, and a column that only hits have is
    null for events, and the other way round. Keeps windows.
    """

    def __init__(
        self, condition: Expression, *more: Expression, options: ColumnOptions | None = None
    ) -> None:
        super().__init__()
        self._asked = {"where": (condition, *more), "options": options}

    def expand(self, given: Any) -> Any:
        kept, counts = {}, []
        for name, batches, plan in _plans(given, "Where", self._asked):
            outputs = batches | name >> beam.FlatMap(_keep, plan).with_outputs("left", main="kept")
            kept[name] = typed(outputs.kept, plan.table())
            counts.append(outputs.left)
        if not isinstance(given, Logs):
            return kept.popitem()[1]
        return given._replace(**kept, tallies=join_totals(given.tallies, *counts))


def _plans(
    given: Any, user: str, asked: Mapping[str, Any]
) -> Iterator[tuple[str, Any, ColumnPlan]]:
    if not isinstance(given, Logs):
        table = table_of(given, user)
        yield table.name, given, ColumnPlan(table, **asked)
        return
    hits, events = table_of(given.hits, user), table_of(given.events, user)
    for batches, table, beside in ((given.hits, hits, events), (given.events, events, hits)):
        if table.schema:
            yield table.name, batches, ColumnPlan(table, beside=beside, **asked)


def _keep(batch: pl.DataFrame, plan: ColumnPlan) -> Iterator[Any]:
    kept = plan.apply(batch)
    if kept.height:
        yield kept
    if left := batch.height - kept.height:
        yield TaggedOutput("left", Totals(filtered=Counter(where=left)))
