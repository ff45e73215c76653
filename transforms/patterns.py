"""Message patterns."""

from typing import Any

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import AsList, AsSingleton, PCollection

from beamlogs.analysis.patterns.tables import (
    PATTERN_EVENTS,
    PATTERNS,
    Templates,
    count_shapes,
    merge_patterns,
    merge_shapes,
    shortlist,
)
from beamlogs.model.errors import UsageError

from .logs import records_of
from .shuffle import Regroup, bucket_count
from .typed import Transform, table_of, typed

# Where every message differs, a bucket holds all of its share of the text, twice.
_INPUT_PER_BUCKET = 32 << 20


class MinePatterns(Transform):
    """Bounded batches of events in the global window in; out, a dict of tables' batches.

    `patterns` has a row for each template and level. With `assign`, `pattern_events` names each
    event's pattern; a runner then keeps the messages until the templates are mined.
    """

    def __init__(self, *, assign: bool = False) -> None:
        super().__init__()
        self._assign = assign

    @property
    def columns(self) -> set[str]:
        """The columns of events that it reads."""
        return {"time", "level", "message", *(("source", "offset") if self._assign else ())}

    def expand(self, given: Any) -> dict[str, PCollection]:
        events = records_of(given, "events")
        source = table_of(events, "MinePatterns", "events", self.columns)
        buckets = bucket_count(source, _INPUT_PER_BUCKET)
        if not (events.is_bounded and events.windowing.is_default()):
            raise UsageError("MinePatterns takes bounded input in the global window.")
        shapes = (
            events
            | "Count" >> beam.Map(count_shapes).with_output_types(pl.DataFrame)
            | "Shapes" >> Regroup(["shape"], buckets, merge_shapes)
        )
        listed = (
            shapes
            | "ShortlistOfBucket" >> beam.Map(shortlist).with_output_types(pl.DataFrame)
            | "Shortlist" >> Regroup([], 1, shortlist)
        )
        mined = events.pipeline | beam.Impulse() | "Mine" >> beam.Map(_mine, AsList(listed))
        patterns = (
            shapes
            | "Name" >> beam.Map(_name, AsSingleton(mined)).with_output_types(pl.DataFrame)
            | "Patterns" >> Regroup([], 1, merge_patterns)
        )
        tables = {PATTERNS.name: typed(patterns, PATTERNS)}
        if self._assign:
            assigned = events | "Assign" >> beam.Map(_assign, AsSingleton(mined))
            tables[PATTERN_EVENTS.name] = typed(assigned, PATTERN_EVENTS)
        return tables


def _mine(_: bytes, listed: list[pl.DataFrame]) -> Any:
    return Templates.mined(listed[0]) if listed else None


def _name(shapes: pl.DataFrame, templates: Templates) -> pl.DataFrame:
    return templates.patterns(shapes)


def _assign(events: pl.DataFrame, templates: Templates) -> pl.DataFrame:
    return PATTERN_EVENTS.conform(templates.assign(events))
