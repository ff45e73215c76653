"""The aggregates of sessions, related pages, and application logs."""

import polars as pl

from .aggregates import HOUR, MINUTE, SLOT, aggregate, few_minutes, interval_name, local_day
from .options import ReportOptions

PATH_STEPS = 4
# No path holds one, since it would end the line.
PATH_SEPARATOR = "\n"
# In seconds. The page has a label for each band.
_DURATION_BANDS = (10, 30, 60, 180, 600, 1800)
SCORE_UNIT = 1_000_000
_COUNT_ONLY = {"bot": None, "views": 0, "amount": 0}
# Also hexadecimal ones, such as request ids.
_NUMBER = r"(?-u)\b[0-9a-f]*[0-9][0-9a-f]*\b|[0-9]+"


def session_aggregates(sessions: pl.DataFrame, options: ReportOptions) -> pl.DataFrame:
    """`count` is sessions, `views` their bounces, and `amount` their milliseconds."""
    bounced = pl.col("hits") == 1
    rows = (
        sessions.drop("times", "paths")
        .with_columns(time="start", path=_first_moves(sessions["paths"]))
        .with_columns(
            day=local_day(options.timezone),
            bot={"exclude": False, "only": True}.get(options.journeys.bots),
            count=1,
            views=bounced,
            amount=(pl.col("duration_s") * 1000).round(),
        )
        .lazy()
    )
    longer = pl.sum_horizontal(pl.col("duration_s") >= limit for limit in _DURATION_BANDS)
    kinds = [
        aggregate(rows, "duration", pl.when(bounced).then(0).otherwise(longer + 1)),
        aggregate(rows, "depth", pl.lit("pages"), count="hits"),
        aggregate(rows, "entry", "entry_page"),
        aggregate(rows, "exit", "exit_page"),
        aggregate(rows, "path", "path"),
    ]
    return pl.concat(pl.collect_all(kinds))


def _first_moves(paths: pl.Series) -> pl.Series:
    """Each session's first pages as one name, without reloads. Null if it stays on one page."""
    page = pl.element()
    moves = paths.list.drop_nulls().list.filter(page.ne_missing(page.shift())).list.head(PATH_STEPS)
    return pl.select(
        pl.when(moves.list.len() > 1).then(moves.list.join(PATH_SEPARATOR))
    ).to_series()


def related_aggregates(related: pl.DataFrame) -> pl.DataFrame:
    """`count` is the rank, and `amount` the score in millionths."""
    score = (pl.col("score") * SCORE_UNIT).round()
    return aggregate(
        related,
        "related",
        "page",
        "related",
        day=None,
        bot=False,
        count="rank",
        views=0,
        amount=score,
    )


def level_aggregates(intervals: pl.DataFrame, zone: str) -> pl.DataFrame:
    """From `level_intervals` of a minute."""
    rows = intervals.with_columns(time=pl.col("start").dt.convert_time_zone("UTC")).with_columns(
        day=local_day(zone), **_COUNT_ONLY
    )
    hours = aggregate(rows, "level_hour", interval_name(HOUR, zone), "level")
    minutes = few_minutes(rows.lazy().with_columns(minute=interval_name(MINUTE, "UTC")))
    return pl.concat([hours, aggregate(minutes, "level_minute", "minute", "level").collect()])


def error_aggregates(events: pl.DataFrame, zone: str) -> pl.DataFrame:
    """Errors by the first line of their message, with its numbers masked."""
    first_line = pl.col("message").fill_null("").str.extract(r"^([^\n]{0,300})")
    errors = events.filter(pl.col("level").is_in(["ERROR", "FATAL"])).with_columns(
        text=first_line.str.replace_all(_NUMBER, "#"), day=local_day(zone), count=1, **_COUNT_ONLY
    )
    bursts = aggregate(errors, "level_burst", interval_name(SLOT, zone), "text")
    return pl.concat([bursts, aggregate(errors, "message", "text", "level")])


def match_aggregates(matches: pl.DataFrame) -> pl.DataFrame:
    return aggregate(matches, "match", "match", "level", day=None, **_COUNT_ONLY)
