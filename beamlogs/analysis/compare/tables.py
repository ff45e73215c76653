"""Count the causes that were found over all of both windows, and make the tables."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, NamedTuple

import polars as pl

from ...columns.plan import ColumnPlan
from ...engine.sketch import percentiles, sketch_bucket
from ...model.options import ColumnOptions
from ...model.tables import TIME, Table
from ..measures import is_error
from .causes import Findings, draw_lots, find_causes, merge_samples
from .incidents import INCIDENTS
from .minutes import count_minutes
from .survey import Survey
from .windows import AFTER, EARLIER, CompareOptions, Windows

_SIDES = {"before": pl.Float64, "after": pl.Float64}
_TIMES = dict.fromkeys(("since", "until", "baseline_since", "baseline_until"), TIME)
COMPARISON = Table(
    "comparison",
    {"measure": pl.String, **_SIDES, "change": pl.Float64, "moved": pl.Boolean, **_TIMES},
    ranked=True,
)
CHANGES = Table(
    "changes",
    {
        "rank": pl.Int64,
        "measure": pl.String,
        "condition": pl.String,
        **_SIDES,
        "share": pl.Float64,
        "records_before": pl.Int64,
        "records_after": pl.Int64,
    },
    ("rank",),
    ranked=True,
)
_KEYS = {"table": pl.String, "rank": pl.Int64, AFTER: pl.Boolean, "bucket": pl.Int64}
_TALLIES = pl.Schema({**_KEYS, "count": pl.Int64, "errors": pl.Int64})


class Compared(NamedTuple):
    """The tables of `compare`, and `notes` on what could not be compared, and why."""

    comparison: pl.DataFrame
    changes: pl.DataFrame
    incidents: pl.DataFrame
    notes: list[str]


def tally(
    records: pl.DataFrame, table: str, findings: Findings, options: ColumnOptions
) -> pl.DataFrame:
    """Of what `Windows.cut` gave: all as rank 0, and what `--where` keeps for each cause."""
    records = records.filter(~pl.col(EARLIER))
    parts, declared = {0: records}, Table(table, records.schema)
    for rank, (measure, cause) in enumerate(findings.causes, 1):
        if _table_of(measure) == table:
            parts[rank] = ColumnPlan(declared, where=[cause.condition], options=options).apply(
                records
            )
    has = set(records.columns) if table == "hits" else set()
    bucket = sketch_bucket(pl.col("duration_ms")) if "duration_ms" in has else pl.lit(None)
    errors = is_error(table) if "status" in has else pl.lit(False)
    return pl.concat(
        part.select(AFTER, bucket=bucket, errors=errors)
        .group_by(AFTER, "bucket")
        .agg(pl.sum("errors"), count=pl.len())
        .with_columns(table=pl.lit(table), rank=rank)
        .select(_TALLIES.names())
        .cast(_TALLIES)
        for rank, part in parts.items()
    )


def merge_tallies(tallies: pl.DataFrame) -> pl.DataFrame:
    return tallies.group_by(*_KEYS).sum()


def make_tables(tallies: Iterable[pl.DataFrame], survey: Survey, findings: Findings) -> Compared:
    if not (windows := survey.windows):
        return Compared(COMPARISON.empty(), CHANGES.empty(), survey.incidents, survey.notes)
    counted = pl.concat([pl.DataFrame(schema=_TALLIES), *tallies])

    def figures(table: str, rank: int) -> list[dict[str, Any]]:
        own = counted.filter(table=table, rank=rank)
        return [_measures(own.filter(pl.col(AFTER) == side), table) for side in (False, True)]

    comparison, changes = [], []
    for table in survey.tables:
        before, after = figures(table, 0)
        for measure in before:
            sides = (
                [None, None] if table in windows.uncovered else [before[measure], after[measure]]
            )
            if measure != "latency" or sides != [None, None]:
                change = None if None in sides else round(after[measure] - before[measure], 6)
                moved = findings.moved.get("errors" if measure == "error_rate" else measure)
                comparison.append((measure, *sides, change, moved, *windows.after, *windows.before))
    for rank, (measure, cause) in enumerate(findings.causes, 1):
        before, after = figures(table := _table_of(measure), rank)
        records = (side["events" if table == "events" else "traffic"] for side in (before, after))
        row = cause.condition, before[measure], after[measure], round(cause.share, 3), *records
        changes.append((rank, measure, *row))
    return Compared(
        pl.DataFrame(comparison, dict(COMPARISON.schema), orient="row"),
        pl.DataFrame(changes, dict(CHANGES.schema), orient="row"),
        survey.incidents,
        survey.notes + findings.notes,
    )


def _table_of(measure: str) -> str:
    return "events" if measure == "events" else "hits"


def _measures(tallies: pl.DataFrame, table: str) -> dict[str, Any]:
    count, errors = tallies.select(pl.sum("count", "errors")).row(0)
    if table == "events":
        return {"events": count}
    latency = percentiles(tallies, [], {"p95": 95})["p95"].round_sig_figs(6).item()
    rate = round(errors / count, 6) if count else None
    return {"traffic": count, "errors": errors, "error_rate": rate, "latency": latency}


def compare_windows(
    hits: pl.DataFrame | None,
    events: pl.DataFrame | None,
    *,
    before: tuple[datetime, datetime],
    after: tuple[datetime, datetime],
    column_options: ColumnOptions | None = None,
) -> Compared:
    """Set the records of the window `after` against those of `before`, which is as long.

    The frames need to hold those records only: it takes for granted that the logs cover both
    windows, and seeks no incidents. Every column that they have is searched.
    """
    records = _by_table(hits, events)
    survey = Survey(INCIDENTS.empty(), Windows(after, before), list(records), [])
    return compare_batches(survey, lambda table: [records[table]], column_options)


def compare_records(
    hits: pl.DataFrame | None = None,
    events: pl.DataFrame | None = None,
    options: CompareOptions | None = None,
    column_options: ColumnOptions | None = None,
) -> Compared:
    """What the transform `Compare` gives, from frames of all the hits and events."""
    records = _by_table(hits, events)
    counts = (count_minutes(frame, table) for table, frame in records.items())
    survey = Survey.of(counts, options or CompareOptions())
    return compare_batches(survey, lambda table: [records[table]], column_options)


def _by_table(hits: pl.DataFrame | None, events: pl.DataFrame | None) -> dict[str, pl.DataFrame]:
    given = {"hits": hits, "events": events}
    return {table: frame for table, frame in given.items() if frame is not None and frame.height}


def compare_batches(
    survey: Survey, batches: Callable[[str], Iterable[pl.DataFrame]], options: ColumnOptions | None
) -> Compared:
    """In bounded memory. `batches` is asked twice for a table's records of both windows."""
    if not (windows := survey.windows):
        return make_tables([], survey, Findings())
    options = options or ColumnOptions()
    samples: dict[str, pl.DataFrame | None] = dict.fromkeys(survey.tables)
    for table in survey.tables:
        for batch in batches(table):
            drawn, held = draw_lots(windows.cut(batch), table), samples[table]
            samples[table] = drawn if held is None else merge_samples(pl.concat([held, drawn]))
    findings = find_causes(samples, windows, options)
    tallies = (
        tally(windows.cut(batch), table, findings, options)
        for table in survey.tables
        for batch in batches(table)
    )
    return make_tables(tallies, survey, findings)
