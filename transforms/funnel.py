"""Funnels."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import AsList, PCollection, TaggedOutput

from beamlogs.analysis.funnel import tables
from beamlogs.analysis.funnel.matching import NO_NEAREST, STEP_BITS, Steps, keep_nearest
from beamlogs.analysis.funnel.walking import requests_of, walk
from beamlogs.analysis.sessions import OPTIONAL_FOR_SESSIONS
from beamlogs.model.counts import add_counts
from beamlogs.model.errors import UsageError, unknown_name
from beamlogs.model.options import SPLITS, Selection
from beamlogs.model.tables import Schema
from beamlogs.model.totals import Totals
from beamlogs.model.values import to_names

from .internals import declare
from .logs import Logs, as_logs, as_totals, join_totals, without_totals
from .routes import FoldRoutes
from .select import SelectRecords
from .sessions import Sessionize, build_sessions
from .shuffle import Regroup, bucket_count
from .typed import Batch, Transform, table_of, typed

_VALUES_OF_A_SPLIT = 20


class FunnelTables(NamedTuple):
    """Batches of two tables, and `tallies` that warn of steps which match nothing."""

    funnel: PCollection
    funnel_dropouts: PCollection
    tallies: PCollection


class Funnel(Transform):
    """Bounded batches of `sessions` in; `FunnelTables` out, in the global window.

    A step is a path, a glob or a route. One that names a method, as `POST /checkout` does, needs
    sessions from `Sessionize(lists={"methods": "method"})`. `funnel_dropouts` lists up to `top`
    next pages for each step. `split_by` names columns of the sessions, such as `channel`: both
    tables then begin with those, and have a funnel for each of their values.
    """

    def __init__(
        self, steps: Sequence[str], *, top: int = 10, split_by: str | Sequence[str] = ()
    ) -> None:
        super().__init__()
        self._steps, self._top = Steps(steps), _checked(top)
        self._split_by = _splits(split_by)

    def expand(self, sessions: PCollection) -> FunnelTables:
        table_of(sessions, "Funnel", "sessions", ["paths", "times", *self._split_by])
        nearest = sessions | "Nearest" >> beam.Map(_nearest_in_sessions, self._steps)
        return sessions | _CountSteps(self._steps, self._top, nearest, self._split_by)


class FunnelOfLogs(Transform):
    """Bounded `Logs` in; `FunnelTables` out, as the `funnel` command counts them.

    Unlike `Funnel`, it matches the steps on the paths and queries as they were logged. Then it
    keeps what `selection` counts (by default, people's page views) and the requests that a step
    names by method, applies `fold`, and builds sessions with `sessionize`. With `count_left_out`,
    its `tallies` also count the records that these steps leave out.
    """

    def __init__(
        self,
        steps: Sequence[str],
        *,
        selection: Selection | None = None,
        fold: FoldRoutes | None = None,
        sessionize: Sessionize | None = None,
        top: int = 10,
        anonymize_ip: bool = False,
        count_left_out: bool = True,
        split_by: str | Sequence[str] = (),
    ) -> None:
        super().__init__()
        self._steps, self._top, self._fold = Steps(steps), _checked(top), fold or FoldRoutes()
        self._selection = selection or Selection(requests="pages", bots="exclude")
        self._select = SelectRecords(self._selection, also=pl.col(STEP_BITS) != 0)
        lists = {STEP_BITS: STEP_BITS} | ({"methods": "method"} if self._steps.name_methods else {})
        self._sessionize = (sessionize or Sessionize()).with_lists(lists)
        self._anonymize_ip, self._count_left_out = anonymize_ip, count_left_out
        self._split_by = _splits(split_by)

    @property
    def columns(self) -> set[str]:
        """The columns of hits that it reads."""
        own = {"method", "status", "path", *(["query"] if self._steps.name_queries else [])}
        later = self._select.columns | self._fold.columns | self._sessionize.columns
        return own | later - {STEP_BITS}

    def expand(self, given: Logs) -> Any:
        return self._follow(given)[1]

    def _follow(self, given: Logs) -> tuple[PCollection, FunnelTables]:
        """The sessions, and their funnel."""
        logs, steps, selection = as_logs(given, "FunnelOfLogs"), self._steps, self._selection
        optional = OPTIONAL_FOR_SESSIONS - ({"query"} if steps.name_queries else set())
        table = table_of(logs.hits, "FunnelOfLogs", "hits", self.columns - optional)
        hits = logs.hits | "Match" >> beam.Map(steps.match, selection)
        hits = typed(hits, table.with_columns({STEP_BITS: pl.Int64}))
        chosen = without_totals(logs._replace(hits=hits)) | self._select
        sessions, nameless = build_sessions(
            chosen.hits | self._fold, self._sessionize, anonymize_ip=self._anonymize_ip
        )
        nearest = hits | "Nearest" >> beam.Map(_nearest_in_hits, steps)
        result = sessions | _CountSteps(steps, self._top, nearest, self._split_by)
        left_out = [chosen.tallies, nameless] if self._count_left_out else []
        return sessions, result._replace(tallies=join_totals(result.tallies, *left_out))


class FunnelBreakdown(FunnelOfLogs):
    """Bounded `Logs` in; out, what `FunnelOfLogs` gives and `funnel_splits`, by their names.

    `funnel_splits` is the funnel by each of `channel`, `utm_source`, `utm_medium`, `utm_campaign`
    and `is_returning` in turn, for the 20 values of each that most sessions have.
    """

    def expand(self, given: Logs) -> dict[str, PCollection]:
        sessions, result = self._follow(given)
        source = table_of(sessions, "FunnelBreakdown")
        split = {name: source.schema[name] for name in SPLITS}
        arrivals = (
            sessions
            | "WalkSplit" >> beam.Map(_arrivals, self._steps, split)
            | "SplitArrivals" >> Regroup(["milliseconds"], bucket_count(source), add_counts)
        )
        once = sessions.pipeline | "Once" >> beam.Impulse()
        splits = once | "Splits" >> beam.Map(_splits_table, AsList(arrivals), self._steps, split)
        return result._asdict() | {tables.FUNNEL_SPLITS.name: typed(splits, tables.FUNNEL_SPLITS)}


def _splits(split_by: str | Sequence[str]) -> tuple[str, ...]:
    for name in to_names(split_by):
        if name not in SPLITS:
            raise unknown_name("column to split by", name, SPLITS)
    return tuple(dict.fromkeys(to_names(split_by)))


def _checked(top: int) -> int:
    if top < 1:
        raise UsageError("top must be 1 or more")
    return top


class _CountSteps(Transform):
    """`nearest` holds the requests that are most like each step, for warning of a misspelt one."""

    def __init__(
        self, steps: Steps, top: int, nearest: PCollection, split_by: Sequence[str]
    ) -> None:
        super().__init__()
        self._steps, self._top, self._nearest = steps, top, declare(nearest, Batch)
        self._split_by = split_by

    def expand(self, sessions: PCollection) -> FunnelTables:
        steps, top = self._steps, self._top
        source = table_of(sessions, "Funnel")
        if steps.name_methods and "methods" not in source.schema:
            raise UsageError(
                'a step names a method, so Funnel needs Sessionize(lists={"methods": "method"}).'
            )
        buckets = bucket_count(source)
        split = {name: source.schema[name] for name in self._split_by}
        follow = beam.FlatMap(_walk, steps, split).with_outputs(
            "dropouts", "matched", main="arrivals"
        )
        walks = sessions | "Walk" >> follow

        arrivals = declare(walks.arrivals, Batch) | "Arrivals" >> Regroup(
            ["milliseconds"], buckets, add_counts
        )
        dropouts = (
            declare(walks.dropouts, Batch)
            | "Dropouts" >> Regroup(["next_page"], buckets, add_counts)
            | "Commonest" >> beam.Map(tables.commonest, top, split)
        )
        matched = declare(walks.matched, int) | "Matched" >> beam.Distinct()
        nearest = self._nearest | "AllNearest" >> Regroup([], 1, keep_nearest)

        # From an impulse, so that each step has its row even where there is no session.
        once = sessions.pipeline | beam.Impulse()
        funnel = once | "Table" >> beam.Map(_funnel_table, AsList(arrivals), steps, split)
        lost = funnel | "DropoutsTable" >> beam.Map(
            tables.dropouts_table, AsList(dropouts), top, split
        )
        tallies = once | "Warn" >> beam.Map(_warn, steps, AsList(matched), AsList(nearest))
        return FunnelTables(
            typed(funnel, tables.split_table(tables.FUNNEL, split)),
            typed(lost, tables.split_table(tables.FUNNEL_DROPOUTS, split)),
            as_totals(tallies),
        )


def _walk(sessions: pl.DataFrame, steps: Steps, split: Schema) -> Iterator[Any]:
    arrivals, dropouts, matched = walk(sessions, steps, list(split))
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


def _funnel_table(
    _: Any, arrivals: list[pl.DataFrame], steps: Steps, split: Schema
) -> pl.DataFrame:
    return tables.funnel_table(arrivals, steps, split)


def _arrivals(sessions: pl.DataFrame, steps: Steps, split: Schema) -> pl.DataFrame:
    return walk(sessions, steps, list(split)).arrivals


def _splits_table(
    _: Any, arrivals: list[pl.DataFrame], steps: Steps, split: Schema
) -> pl.DataFrame:
    return tables.splits_table(arrivals, steps, split, _VALUES_OF_A_SPLIT)


def _warn(_: Any, steps: Steps, matched: list[int], nearest: list[pl.DataFrame]) -> Totals:
    return Totals(warnings=set(steps.warnings(set(matched), pl.concat([NO_NEAREST, *nearest]))))
