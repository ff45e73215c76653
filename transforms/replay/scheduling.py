"""From hits to a schedule. Nothing here sends."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import AsSingleton, PCollection, TaggedOutput
from apache_beam.transforms.window import GlobalWindows

from beamlogs.model.totals import Totals
from beamlogs.replay import schedule
from beamlogs.replay.options import ReplayOptions
from beamlogs.replay.requests import requests_of
from beamlogs.replay.schedule import Calendar, Outline, pack, unpack

from ..internals import declare
from ..logs import join_totals
from ..progress import announce
from ..typed import Transform


class ReplayPlan(NamedTuple):
    """What a replay sends: its requests by method, and the seconds until the last is due."""

    methods: dict[str, int]
    seconds: float


class Schedule(NamedTuple):
    """Batches of numbered requests, their one `ReplayPlan`, and totals of the hits left out."""

    batches: PCollection
    plan: PCollection
    totals: PCollection


class ScheduleRequests(Transform):
    """Bounded batches of hits in; a `Schedule` out, in the global window."""

    def __init__(self, options: ReplayOptions) -> None:
        super().__init__()
        self._options = options

    def expand(self, hits: PCollection) -> Schedule:
        options = self._options
        choose = beam.FlatMap(_choose, options).with_outputs("minutes", "tallies", main="packed")
        chosen = hits | beam.WindowInto(GlobalWindows()) | "Choose" >> choose
        calendar = (
            declare(chosen.minutes, pl.DataFrame)
            | "Minutes" >> beam.CombineGlobally(schedule.merge_minutes)
            | "Calendar" >> beam.Map(_make_calendar, options)
        )
        known = AsSingleton(calendar)
        batches = (
            declare(chosen.packed, bytes)
            | "Stretches" >> beam.FlatMap(_by_stretch, known)
            | beam.GroupByKey()
            | "Number" >> beam.Map(_number, known, options)
        )
        outline = (
            batches
            | "Outlines" >> beam.Map(_outline)
            | "Outline" >> beam.CombineGlobally(schedule.merge_outlines)
        )
        plan = outline | "Announce" >> beam.Map(_announce)
        beyond = outline | "BeyondLimits" >> beam.Map(_beyond_limits, known, options)
        return Schedule(batches, plan, join_totals(chosen.tallies, beyond))


def _choose(hits: pl.DataFrame, options: ReplayOptions) -> Iterator[Any]:
    requests, left_out = requests_of(hits, options.methods)
    yield TaggedOutput("tallies", Totals(filtered=left_out))
    if requests.height:
        yield TaggedOutput("minutes", schedule.count_minutes(requests))
        yield pack(schedule.within_count(requests, options))


def _make_calendar(minutes: pl.DataFrame, options: ReplayOptions) -> Calendar:
    return Calendar.of(minutes, options)


def _by_stretch(packed: bytes, calendar: Calendar) -> Iterator[tuple[int, bytes]]:
    for stretch, rows in calendar.stretches(unpack([packed])):
        yield stretch, pack(rows)


def _number(
    stretch: tuple[int, Iterable[bytes]], calendar: Calendar, options: ReplayOptions
) -> pl.DataFrame:
    return calendar.schedule(stretch[0], unpack(stretch[1]), options)


def _outline(batch: pl.DataFrame) -> Outline:
    return Outline.of(batch)


def _beyond_limits(outline: Outline, calendar: Calendar, options: ReplayOptions) -> Totals:
    return Totals(filtered=outline.left_out(calendar, options))


def _announce(outline: Outline) -> ReplayPlan:
    return announce(ReplayPlan(dict(outline.methods), outline.last_due))
