"""When things happen in a made-up log: a daily and a weekly rhythm."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from ..parsing.lines import Numbers

# A Monday.
START = int(datetime(2024, 3, 4, tzinfo=UTC).timestamp())
DAY = 86_400
# Every third day, the site fails for a while in its busy hours.
_OUTAGE_MIDDLE, _OUTAGE_REACH = 14 * 3600, 900


def seconds_at(shares: Numbers, days: int) -> Numbers:
    """The time by which each share, from 0 to 1, of all the traffic has passed."""
    grid = np.arange(0, days * DAY + 1, 600)
    daily = 1 + 0.75 * np.sin((grid / DAY - 0.36) * 2 * np.pi)
    passed = np.cumsum(daily * np.where(grid // DAY % 7 >= 5, 0.7, 1))
    return START + np.interp(shares, (passed - passed[0]) / (passed[-1] - passed[0]), grid)


def in_outage(seconds: Numbers) -> Numbers:
    day, second = np.divmod(seconds, DAY)
    return (day % 3 == 0) & (np.abs(second - _OUTAGE_MIDDLE) < _OUTAGE_REACH)


def stamps(ordered_seconds: pl.Series, layout: str) -> pl.Series:
    """Whole seconds in a strftime layout, each formatted once."""
    seconds = ordered_seconds.cast(pl.Int64)
    distinct = pl.from_epoch(seconds.unique(maintain_order=True)).dt.to_string(layout)
    return distinct.gather(seconds.rle_id())
