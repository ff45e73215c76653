"""Paths as routes."""

from collections.abc import Sequence
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PCollection

from beamlogs.columns.routes import Routes

from .logs import records_of
from .typed import Transform, table_of, typed


class FoldRoutes(Transform):
    """Batches of hits in and out, with each `path` folded into its route. Keeps windows.

    In a route, `:name` is one segment and `*` is any text; the first that fits wins. The
    parameters in `keep_query` are added to the path, as in `/search?q=tents`.
    """

    def __init__(
        self, routes: str | Sequence[str] = (), *, keep_query: str | Sequence[str] = ()
    ) -> None:
        super().__init__()
        self._routes = Routes(routes, keep_query)

    @property
    def columns(self) -> set[str]:
        """The columns of hits that it reads."""
        return self._routes.columns

    def expand(self, given: Any) -> PCollection:
        hits = records_of(given, "hits")
        table = table_of(hits, "FoldRoutes", "hits", self.columns)
        return typed(hits | "Fold" >> beam.Map(self._routes.fold), table)
