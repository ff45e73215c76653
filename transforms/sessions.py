"""Visitor sessions, by either of two methods."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import partial
from itertools import chain
from typing import Any

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import PCollection
from apache_beam.transforms.window import FixedWindows, GlobalWindows, Sessions, TimestampedValue
from apache_beam.utils.timestamp import Duration, Timestamp

from beamlogs.analysis import sessionize as core
from beamlogs.analysis.sessionize import SessionizeStep
from beamlogs.analysis.sessions import mark_returning
from beamlogs.columns.visitors import Visitor
from beamlogs.engine.flow import Flow
from beamlogs.model.tables import Schema, Table
from beamlogs.streaming.migrations import widened_steps
from beamlogs.streaming.windows import PLAIN_WINDOW

from .flow import BeamFlow, StepTransform, as_collections, as_flows
from .gather import Gather, ListBuffer
from .streaming.windows import lag_of
from .typed import Transform

_STEPS_PER_BATCH = 100_000
_MILLISECOND = timedelta(milliseconds=1)


class Sessionize(SessionizeStep, StepTransform):
    """Batches of hits in; batches of `sessions` out, in the global window.

    It takes every hit that names a visitor: `SelectRecords` chooses page views and people first.
    `sort` shuffles whole batches, and is the default for bounded input. `windows` sends each hit
    through Beam's session windows. `lists` adds list columns beside `paths`, such as
    `{"statuses": "status"}`. On a stream, a session comes out when its gap has passed, in the
    fixed window of that minute, and its `is_returning` is null. `channel` and the campaign are
    those of the first hit, and a link from one of the hosts in `site` is direct.

    `earlier` holds bounded hits from before the input's first. They join no session, but tell which
    visitors return. With them, the method is always `sort`.
    """

    def _sessions(self, steps: Flow, source: Table) -> Flow:
        if self._method != "windows" and steps.is_bounded:
            return super()._sessions(steps, source)
        rules = self.rules
        windows = _SessionWindows(rules.gap, rules.steps(source.empty()).schema)
        sessions = BeamFlow(as_collections(steps) | windows, None, steps.input_bytes).map(
            rules.build, False
        )
        if steps.is_bounded and "is_returning" not in rules.lists:
            return sessions.regroup(["visitor"]).map(mark_returning)
        return sessions


def build_sessions(
    hits: PCollection, sessionize: Sessionize, *, anonymize_ip: bool = False
) -> tuple[PCollection, PCollection]:
    """Apply `Sessionize` as the commands do, and mask its sessions if `anonymize_ip` is set.

    Gives the sessions, and `Totals` that count the hits which name no visitor as filtered.
    """
    return as_collections(
        core.build_sessions(as_flows(hits), sessionize, anonymize_ip=anonymize_ip)
    )


class _SessionWindows(Transform):
    """Batches of steps in; out, batches that hold whole sessions."""

    def __init__(self, gap: timedelta | None, schema: Schema) -> None:
        self._gap, self._schema = gap, dict(schema)

    def expand(self, steps: PCollection) -> PCollection:
        windows = GlobalWindows()
        # A stream's sessions are gathered by the minute in which they close.
        after = windows if steps.is_bounded else FixedWindows(PLAIN_WINDOW.total_seconds())
        if self._gap is not None:
            # Runners keep milliseconds only. So these windows join a little too much, and
            # `SessionRules.build` makes the exact cut.
            windows = Sessions(Duration(micros=(self._gap // _MILLISECOND + 1) * 1000))
        return (
            steps
            | beam.FlatMap(_single_steps, lag_of(steps)).with_output_types(tuple[str, Any])
            | beam.WindowInto(windows)
            | beam.GroupByKey()
            | beam.Map(_steps_of)
            | "Rewindow" >> beam.WindowInto(after)
            | beam.ParDo(Gather(partial(ListBuffer, _STEPS_PER_BATCH, len)))
            | beam.Map(_as_batch, self._schema)
        )


def _single_steps(steps: pl.DataFrame, lag: int) -> Iterator[Any]:
    plain = steps.with_columns(pl.col(pl.Datetime).to_physical())
    keys = plain.select(visitor=Visitor.name(), stamp=pl.col("time") // 1000 * 1000 + lag)
    for (visitor, stamp), step in zip(keys.iter_rows(), plain.iter_rows(), strict=True):
        yield TimestampedValue((visitor, step), Timestamp(micros=stamp))


def _steps_of(session: tuple[str, Iterable[Any]]) -> list[Any]:
    return list(session[1])


def _as_batch(sessions: list[Any], schema: Schema) -> pl.DataFrame:
    plain = {name: pl.Int64 if dtype == pl.Datetime else dtype for name, dtype in schema.items()}
    steps = widened_steps(chain(*sessions), len(plain))
    return pl.DataFrame(steps, plain, orient="row").cast(dict(schema))  # type: ignore[arg-type]
