"""Which records count."""

from collections.abc import Iterator
from typing import Any

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import TaggedOutput

from beamlogs.columns.selection import OPTIONAL_FOR_PAGES, select, selection_columns
from beamlogs.model.options import Selection
from beamlogs.model.totals import Totals

from .logs import Logs, as_logs, join_totals
from .progress import count_metrics
from .typed import Transform, table_of, typed


class SelectRecords(Transform):
    """`Logs` in and out, less the records that do not count, which the tallies gain as filtered.

    Times apply to hits and events; `requests` and `bots`, to hits. Requests for which
    `also` holds count although they are no page views. Keeps windows.
    """

    def __init__(self, selection: Selection, *, also: pl.Expr | None = None) -> None:
        super().__init__()
        self._selection, self._also = selection, also

    @property
    def columns(self) -> set[str]:
        """The columns of hits that it reads."""
        return selection_columns(self._selection, "hits")

    @property
    def event_columns(self) -> set[str]:
        """The columns of events that it reads."""
        return selection_columns(self._selection, "events")

    def expand(self, given: Logs) -> Logs:
        logs = as_logs(given, "SelectRecords")
        kept, tallies = {}, [logs.tallies]
        for name in ("hits", "events"):
            batches = getattr(logs, name)
            if table_of(batches, "SelectRecords").schema:
                needed = selection_columns(self._selection, name) - OPTIONAL_FOR_PAGES
                table = table_of(batches, "SelectRecords", name, needed)
                step = beam.FlatMap(_select, self._selection, name, self._also)
                outputs = batches | name >> step.with_outputs("tallies", main="kept")
                kept[name] = typed(outputs.kept, table)
                tallies.append(outputs.tallies)
        return logs._replace(**kept, tallies=join_totals(*tallies))


def _select(
    batch: pl.DataFrame, selection: Selection, table: str, also: pl.Expr | None
) -> Iterator[Any]:
    kept, filtered = select(batch, selection, table, also)
    if kept.height:
        yield kept
    if filtered:
        count_metrics(filtered=filtered.total())
        yield TaggedOutput("tallies", Totals(filtered=filtered))
