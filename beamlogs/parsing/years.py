"""The year of a stamp that has none: the latest that puts it before its file's last change."""

import datetime as dt
import time
from dataclasses import replace

import numpy as np
import polars as pl

from ..model.tables import TIME
from .fields import Fields
from .lines import Lines

WARNING = (
    "some stamps have no year: it is taken from the time at which their file was last changed "
    "(with no file, from the clock). If that is wrong, give a day of the right year with --date"
)
# A stamp in an unstated zone may be 14 hours ahead of UTC, and its clock a little fast.
_AHEAD_SECONDS = 15 * 3600
# The longest wait for a 29 February.
_YEARS_BACK = 8


def lacks_year(fields: Fields) -> bool:
    """Whether the year is left to guess."""
    return "time" in fields and fields.layout.types["time"].lacks_year and not fields.options.date


def with_year(fields: Fields, lines: Lines) -> Fields:
    if not lacks_year(fields):
        return fields
    now = time.time()
    changed = np.array([segment.modified or now for segment in lines.segments]) + _AHEAD_SECONDS
    latest = pl.Series(changed.take(lines.segment_numbers.take(fields.rows)) * 1e6).cast(TIME)
    stamps, read = fields.logged("time"), fields.layout.types["time"].convert
    years = latest.dt.year().unique().to_list()
    times = pl.Series(dtype=TIME).clear(len(stamps))
    for year in range(max(years), min(years) - _YEARS_BACK - 1, -1):
        if not times.has_nulls():
            break
        undated = times.is_null().arg_true()
        tried = read(stamps.gather(undated), replace(fields.options, date=dt.date(year, 1, 1)))
        past = pl.when(tried <= latest.gather(undated)).then(tried)
        times = times.scatter(undated, pl.select(past).to_series())
    return fields.with_value("time", times)
