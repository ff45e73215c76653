"""Warnings for what a log leaves open, so that no guess is silent."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from ..formats import times
from . import years
from .fields import Fields
from .hits import Hits
from .lines import Lines

UNNAMED_FIELDS = (
    "most lines of an access log end in fields that nothing names, which only `extra` keeps: "
    "name them with --log_format. `beamlogs formats FILE` proposes one"
)
# Enough lines of a block to tell what most lines are like, and too few to slow it down.
_SAMPLED, _FEWEST = 500, 20
_HALF_DAY = 12 * 3600 * 10**6
_HALF_YEAR = 365 * _HALF_DAY


def warnings_of(fields: Fields, lines: Lines) -> Iterator[str]:
    for name, type in fields.layout.types.items():
        if type.warning and (not type.warn_if or _holds(fields, name, type.warn_if)):
            yield type.warning
    if fields.layout.table == "hits" and _holds(fields, "trailing", times.BEFORE_REQUEST):
        yield (
            "some lines hold several requests, and only the first of each is counted: "
            "put a line end between them"
        )
    if fields.layout.table == "hits" and _has_unnamed_fields(fields, lines):
        yield UNNAMED_FIELDS
    options = fields.options
    if "time" not in fields:
        yield f"some lines have no time stamp: they are put at 00:00 on {times.day_of(options)}"
        return
    if years.lacks_year(fields):
        yield years.WARNING
    elif fields.layout.types["time"].lacks_year:
        if _jumps_back(fields, lines, _HALF_YEAR):
            yield "a log with no years runs past New Year, but --date puts all of it in one year"
    elif _lacks_date(fields):
        if options.date is None:
            yield "some stamps have no date, and are put in 1970: give it with --date"
        if _jumps_back(fields, lines, _HALF_DAY):
            yield "a log with no dates runs past midnight, but all of it is put on one day"
    if options.log_timezone != "UTC" and _has_repeated_hour(fields):
        yield (
            f"some stamps have no offset, and lie in an hour that clocks in {options.log_timezone} "
            "repeated: they are taken as the first of the two"
        )


def _holds(fields: Fields, name: str, pattern: str) -> bool:
    return name in fields and bool(fields.logged(name).str.contains(pattern).any())


def _has_unnamed_fields(fields: Fields, lines: Lines) -> bool:
    if "trailing" not in fields or fields.logged("trailing").null_count() == len(fields.rows):
        return False
    step = len(fields.rows) // _SAMPLED + 1
    sample = fields.keep(pl.Series(np.arange(len(fields.rows)) % step == 0))
    unnamed = sample.rows[Hits(sample, ()).has_unnamed_fields().to_numpy()]
    if not len(unnamed):
        return False
    files = lines.run_numbers
    sizes = np.bincount(files)
    most = 2 * step * np.bincount(files.take(unnamed), minlength=len(sizes)) > sizes
    # The last few lines of a file say nothing of the rest.
    at_start = lines.offsets(np.searchsorted(files, np.arange(len(sizes)))) == 0
    return bool((most & (at_start | (sizes >= _FEWEST))).any())


def _depends_on(fields: Fields, stamps: pl.Series, first: dict, second: dict) -> bool:
    """Whether two settings give the stamps different times."""
    read = fields.layout.types["time"].convert
    one, other = (read(stamps, replace(fields.options, **each)) for each in (first, second))
    return bool((one != other).any())


def _lacks_date(fields: Fields) -> bool:
    if not fields.layout.types["time"].may_lack_date:
        return False
    stamps = fields.logged("time")
    # A stamp with no date is shorter than one with a date.
    shortest = stamps.slice(stamps.str.len_bytes().arg_min() or 0, 1)
    return _depends_on(
        fields, shortest, {"date": dt.date(2000, 1, 2)}, {"date": dt.date(2004, 2, 3)}
    )


def _jumps_back(fields: Fields, lines: Lines, micros: int) -> bool:
    jumps = np.diff(fields.value("time").to_physical().to_numpy()) < -micros
    return bool(jumps.any() and (jumps & (np.diff(lines.run_numbers.take(fields.rows)) == 0)).any())


def _has_repeated_hour(fields: Fields) -> bool:
    zone, time = fields.options.log_timezone, fields.value("time")
    minutes = time.dt.truncate("1m")
    distinct = minutes.unique()
    clock = distinct.dt.convert_time_zone(zone).dt.replace_time_zone(None)
    repeated = distinct.filter(clock.dt.replace_time_zone(zone, ambiguous="null").is_null())
    if repeated.is_empty():
        return False
    stamps = fields.logged("time").filter(minutes.is_in(repeated.implode()))
    return _depends_on(fields, stamps, {"log_timezone": "Asia/Tokyo"}, {"log_timezone": "UTC"})
