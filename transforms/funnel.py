"""Funnels."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import AsList, PCollection, TaggedOutput

from beamlogs.analysis.funnel import tables
from beamlogs.analysis.funnel.matching import NO_NEAREST, STEP_BITS, Steps, keep_nearest
from beamlogs.analysis.funnel.walking import requests_of, walk
from beamlogs.columns.selection import is_page_view
from beamlogs.model.counts import add_counts
from beamlogs.model.errors import UsageError
from beamlogs.model.options import Selection
from beamlogs.model.totals import Totals

from .logs import Logs, as_totals
from .select import SelectRecords
from .shuffle import Regroup, bucket_count
from .typed import Transform, table_of, typed


class FunnelTables(NamedTuple):
    """Batches of two tables, and `tallies` that warn of steps which match nothing."""

    funnel: PCollection
    funnel_dropouts: PCollection
    tallies: PCollection


class Funnel(Transform):
    """Bounded batches of `sessions` in; `FunnelTables` out, in the global window.

    A step is a path, a glob or a route. One that names a method, as `POST /checkout` does, needs
    sessions from `Sessionize(lists={"methods": "method"})`. `funnel_dropouts` lists up to `top`
    next pages for each step.
    """

    def __init__(self, steps: Sequence[str], *, top: int = 10) -> None:
        super().__init__()
        if top < 1:
            raise UsageError("top must be 1 or more")
        self._steps, self._top = Steps(steps), top

    def expand(self, sessions: PCollection) -> FunnelTables:
        steps, top = self._steps, self._top
        source = table_of(sessions, "Funnel", "sessions", ["paths", "times"])
        if steps.name_methods and "methods" not in source.schema:
            raise UsageError(
                'a step names a method, so Funnel needs Sessionize(lists={"methods": "method"}).'
            )
        buckets = bucket_count(source)
        follow = beam.FlatMap(_walk, steps).with_outputs("dropouts", "matched", main="arrivals")
        walks = sessions | "Walk" >> follow
        walks.arrivals.element_type = walks.dropouts.element_type = pl.DataFrame
        walks.matched.element_type = int

        arrivals = walks.arrivals | "Arrivals" >> Regroup(["milliseconds"], buckets, add_counts)
        dropouts = (
            walks.dropouts
            | "Dropouts" >> Regroup(["next_page"], buckets, add_counts)
            | "Commonest" >> beam.Map(tables.commonest, top)
        )
        matched = walks.matched | "Matched" >> beam.Distinct()
        nearest = self._nearest(sessions) | "AllNearest" >> Regroup([], 1, keep_nearest)

        # From an impulse, so that each step has its row even where there is no session.
        once = sessions.pipeline | beam.Impulse()
        funnel = once | "Table" >> beam.Map(_funnel_table, AsList(arrivals), steps)
        lost = funnel | "DropoutsTable" >> beam.Map(tables.dropouts_table, AsList(dropouts), top)
        tallies = once | "Warn" >> beam.Map(_warn, steps, AsList(matched), AsList(nearest))
        return FunnelTables(
            typed(funnel, tables.FUNNEL), typed(lost, tables.FUNNEL_DROPOUTS), as_totals(tallies)
        )

    def _nearest(self, sessions: PCollection) -> PCollection:
        return sessions | "Nearest" >> beam.Map(_nearest_in_sessions, self._steps)


class MarkedFunnel(Funnel):
    """A `Funnel` whose steps are matched as the logs are read, before filters and routes.

    Read `columns`, apply `select` in place of `SelectRecords`, and give `lists` to `Sessionize`.
    """

    def __init__(self, steps: Sequence[str], selection: Selection, *, top: int = 10) -> None:
        super().__init__(steps, top=top)
        self.select = _SelectAndMark(selection, self._steps)
        self.lists = {STEP_BITS: STEP_BITS} | (
            {"methods": "method"} if self._steps.name_methods else {}
        )
        self.columns = {"method", "status", "path"}
        if self._steps.name_queries:
            self.columns.add("query")

    def _nearest(self, sessions: PCollection) -> PCollection:
        return self.select.nearest


class _SelectAndMark(SelectRecords):
    """Also keeps the requests that a step names by method, and marks the steps that each fits."""

    def __init__(self, selection: Selection, steps: Steps) -> None:
        super().__init__(selection)
        self._steps, self._also = steps, pl.col(STEP_BITS) != 0

    def expand(self, given: Logs) -> Logs:
        selection = self._selection
        is_page = selection.requests == "all" or is_page_view(selection.asset_extensions)
        table = table_of(given.hits, "Funnel", "hits").with_columns({STEP_BITS: pl.Int64})
        hits = typed(given.hits | "Mark" >> beam.Map(self._steps.match, is_page), table)
        self.nearest = hits | "Nearest" >> beam.Map(_nearest_in_hits, self._steps)
        return super().expand(given._replace(hits=hits))


def _walk(sessions: pl.DataFrame, steps: Steps) -> Iterator[Any]:
    arrivals, dropouts, matched = walk(requests_of(sessions, steps), steps)
    yield arrivals
    yield TaggedOutput("dropouts", dropouts)
    for number in matched:
        yield TaggedOutput("matched", number)


def _nearest_in_sessions(sessions: pl.DataFrame, steps: Steps) -> pl.DataFrame:
    return steps.nearest(requests_of(sessions, steps))


def _nearest_in_hits(hits: pl.DataFrame, steps: Steps) -> pl.DataFrame:
    # A path that was answered with an error is no real one.
    real = hits.select("method", "path", STEP_BITS).filter(hits["status"].fill_null(0) < 400)
    return steps.nearest(real)


def _funnel_table(_: Any, arrivals: list[pl.DataFrame], steps: Steps) -> pl.DataFrame:
    return tables.funnel_table(arrivals, steps)


def _warn(_: Any, steps: Steps, matched: list[int], nearest: list[pl.DataFrame]) -> Totals:
    return Totals(warnings=set(steps.warnings(set(matched), pl.concat([NO_NEAREST, *nearest]))))
