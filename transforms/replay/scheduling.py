"""From hits to a schedule. Nothing here sends."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import AsSingleton, PCollection, TaggedOutput
from apache_beam.transforms.window import GlobalWindows

from beamlogs.model.budget import Budget
from beamlogs.model.totals import Totals, add_up
from beamlogs.replay import schedule
from beamlogs.replay.options import ReplayOptions
from beamlogs.replay.requests import requests_of
from beamlogs.replay.schedule import Calendar, Outline, pack, unpack

from ..logs import as_totals, join_totals
from ..typed import Transform

# Told what the workers in this process have planned or read. They only feed the terminal.
listeners: list[Callable[[Outline | Totals], None]] = []


class Schedule(NamedTuple):
    """Batches of numbered requests, their one `Outline`, and tallies of the hits left out."""

    batches: PCollection
    outline: PCollection
    tallies: PCollection


class ScheduleRequests(Transform):
    """Bounded batches of hits in; a `Schedule` out, in the global window."""

    def __init__(self, options: ReplayOptions) -> None:
        super().__init__()
        self._options = options

    def expand(self, hits: PCollection) -> Schedule:
        options = self._options
        choose = beam.FlatMap(_choose, options).with_outputs("minutes", "tallies", main="packed")
        chosen = hits | beam.WindowInto(GlobalWindows()) | "Choose" >> choose
        chosen.packed.element_type, chosen.minutes.element_type = bytes, pl.DataFrame
        calendar = (
            chosen.minutes
            | "Minutes" >> beam.CombineGlobally(schedule.merge_minutes)
            | "Calendar" >> beam.Map(_make_calendar, options)
        )
        known = AsSingleton(calendar)
        batches = (
            chosen.packed
            | "Stretches" >> beam.FlatMap(_by_stretch, known)
            | beam.GroupByKey()
            | "Number" >> beam.Map(_number, known, options)
        )
        outline = (
            batches
            | "Outlines" >> beam.Map(_outline)
            | "Outline" >> beam.CombineGlobally(schedule.merge_outlines)
            | "Announce" >> beam.Map(_announce)
        )
        beyond = outline | "BeyondLimits" >> beam.Map(_beyond_limits, known, options)
        return Schedule(batches, outline, join_totals(chosen.tallies, beyond))


class CheckBudget(Transform):
    """Tallies in; their total out, unless it has too many bad records."""

    def __init__(self, max_bad_records: int | None) -> None:
        super().__init__()
        self._budget = Budget(max_bad_records)

    def expand(self, tallies: PCollection) -> PCollection:
        total = tallies | beam.CombineGlobally(add_up)
        return as_totals(total | beam.Map(_check, self._budget))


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


def _check(total: Totals, budget: Budget) -> Totals:
    budget.check_whole(total)
    return _announce(total)


def _announce(news: Any) -> Any:
    for listener in listeners:
        listener(news)
    return news
