"""What went wrong or changed, found in the report's counts by five minutes."""

import polars as pl

from ..analysis.compare.incidents import find_incidents
from ..analysis.compare.minutes import SLOW
from ..model.tables import TIME
from .aggregates import MINUTE, SLOT, of_kind
from .bursts import find_bursts

# The search takes time for every minute, so it is kept to the latest days.
INCIDENT_DAYS = 92
_START = pl.col("name").cast(pl.Int64).alias("start")


def incidents(shortlist: pl.DataFrame) -> pl.DataFrame:
    """As `compare` finds them, but to five minutes."""
    start, count = pl.from_epoch(_START, "s").cast(TIME), pl.col("count")
    limit = pl.col("detail").cast(pl.Float64)
    slots = [
        of_kind(shortlist, "slot").select(start=start, hits=count, errors="views"),
        of_kind(shortlist, "slow_slot").select(
            start=start, timed=count, **{name: count * (limit > ms) for name, ms in SLOW.items()}
        ),
        of_kind(shortlist, "level_slot").select(
            start=start, events=count, error_events="views", warning_events="amount"
        ),
    ]
    day = pl.col("start").dt.date().rank("dense", descending=True)
    latest = pl.concat(slots, how="diagonal").filter(day <= INCIDENT_DAYS)
    return find_incidents(latest, SLOT // MINUTE)


def bursts(shortlist: pl.DataFrame, slots: str, causes: str) -> pl.DataFrame:
    """The worst first, each with its errors, those of bots, and their commonest `cause`."""
    errors = pl.col("views")
    counts = (
        of_kind(shortlist, slots)
        .group_by(_START)
        .agg(pl.sum("count"), errors=errors.sum(), of_bots=errors.filter("bot").sum())
    )
    members = find_bursts(counts).join(counts.select("start", "of_bots"), "start")
    commonest = (
        of_kind(shortlist, causes)
        .drop_nulls("detail")
        .select(_START, cause="detail", times="count")
        .join(members, "start")
        .group_by("burst", "cause")
        .agg(pl.sum("times"))
        .sort(-pl.col("times"), "cause")
        .unique("burst", keep="first")
    )
    start = pl.col("start")
    return (
        members.group_by("burst")
        .agg(start.min(), pl.sum("count", "errors", "of_bots"), end=start.max() + SLOT.seconds)
        .join(commonest, "burst", "left")
        .drop("burst", "times")
        .sort(-pl.col("errors"), "start")
    )
