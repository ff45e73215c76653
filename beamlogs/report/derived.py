"""The aggregates of sessions, related pages, and the levels of application logs."""

import polars as pl

from ..analysis.acquisition import count_cohorts, visitor_weeks
from ..columns.channels import CAMPAIGN
from .aggregates import (
    COUNT_ONLY,
    HOUR,
    MINUTE,
    SLOT,
    aggregate,
    few_minutes,
    interval_name,
    local_day,
)
from .errors import ERROR_LEVELS
from .options import ReportOptions

PATH_STEPS = 4
# No path holds one, since it would end the line.
PATH_SEPARATOR = "\n"
# In seconds. The page has a label for each band.
_DURATION_BANDS = (10, 30, 60, 180, 600, 1800)
SCORE_UNIT = 1_000_000


def session_aggregates(sessions: pl.DataFrame, options: ReportOptions) -> pl.DataFrame:
    """`count` is sessions, `views` their bounces, and `amount` their milliseconds.

    Of channels and campaigns, `amount` is their hits.
    """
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
    visit = pl.when("is_returning").then(pl.lit("returning")).otherwise(pl.lit("new"))
    tagged = rows.filter(pl.any_horizontal(pl.col(CAMPAIGN).is_not_null()))
    kinds = [
        aggregate(rows, "channel", "channel", visit, amount="hits"),
        aggregate(rows, "channel_hour", interval_name(HOUR, options.timezone), "channel"),
        aggregate(tagged, "campaign", _campaign_name(), visit, amount="hits"),
        aggregate(rows, "duration", pl.when(bounced).then(0).otherwise(longer + 1)),
        aggregate(rows, "depth", pl.lit("pages"), count="hits"),
        aggregate(rows, "entry", "entry_page"),
        aggregate(rows, "exit", "exit_page"),
        aggregate(rows, "path", "path"),
    ]
    return pl.concat(kinds)


def _campaign_name() -> pl.Expr:
    """The three parameters as one name. Each is cut, so that a name's limit spares the last."""
    tags = pl.col(CAMPAIGN).fill_null("").str.replace_all(PATH_SEPARATOR, " ").str.head(600)
    return pl.concat_str(tags, separator=PATH_SEPARATOR)


def retention_aggregates(sessions: pl.DataFrame, zone: str) -> pl.DataFrame:
    """From all the sessions of some visitors, before they are masked."""
    cohorts = count_cohorts(visitor_weeks(sessions, zone))
    return aggregate(cohorts, "cohort", "cohort", "week", day=None, count="visitors", **COUNT_ONLY)


def _first_moves(paths: pl.Series) -> pl.Series:
    """Each session's first pages as one name, without reloads. Null if it stays on one page."""
    session, page = pl.col("session"), pl.col("page")
    opens = session.ne_missing(session.shift())
    views = paths.to_frame("page").with_row_index("session").explode("page").drop_nulls("page")
    moves = views.filter(opens | (page != page.shift()))
    steps = (pl.when(session.shift(-n) == session).then(page.shift(-n)) for n in range(PATH_STEPS))
    firsts = moves.select(
        session, opens.alias("opens"), *(s.alias(str(n)) for n, s in enumerate(steps))
    )
    firsts = firsts.filter("opens", pl.col("1").is_not_null())
    name = pl.concat_str(
        pl.exclude("session", "opens"), separator=PATH_SEPARATOR, ignore_nulls=True
    )
    named = firsts.select(session, name=name)
    every = pl.select(session=pl.int_range(len(paths), dtype=pl.UInt32))
    return every.join(named, "session", "left", maintain_order="left")["name"]


def related_aggregates(related: pl.DataFrame) -> pl.DataFrame:
    """`count` is the rank, `views` the shared sessions, and `amount` the score in millionths."""
    score = (pl.col("score") * SCORE_UNIT).round()
    return aggregate(
        related,
        "related",
        "page",
        "related",
        day=None,
        bot=False,
        count="rank",
        views="sessions",
        amount=score,
    )


def level_aggregates(intervals: pl.DataFrame, zone: str) -> pl.DataFrame:
    """From `level_intervals` of a minute.

    The `views` of a slot are its errors, and its `amount` is those and its warnings.
    """
    rows = intervals.with_columns(time=pl.col("start").dt.convert_time_zone("UTC")).with_columns(
        day=local_day(zone), **COUNT_ONLY
    )
    hours = aggregate(rows, "level_hour", interval_name(HOUR, zone), "level")
    minutes = few_minutes(rows.lazy().with_columns(minute=interval_name(MINUTE, "UTC")))
    errors = pl.col("count") * pl.col("level").is_in(ERROR_LEVELS)
    grave = pl.col("count") * pl.col("level").is_in(["WARN", *ERROR_LEVELS])
    slots = aggregate(rows, "level_slot", interval_name(SLOT, "UTC"), views=errors, amount=grave)
    return pl.concat([hours, slots, aggregate(minutes, "level_minute", "minute", "level")])


def match_aggregates(matches: pl.DataFrame) -> pl.DataFrame:
    return aggregate(matches, "match", "match", "level", day=None, **COUNT_ONLY)
