"""Complete the stamps that lack an offset, a year or a date, by the `Dating` of their file."""

import datetime as dt
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from ..formats import times
from ..model.tables import TIME
from ..model.zones import repeated_hours
from .fields import Fields
from .line_order import EPOCH, SECOND, in_order
from .lines import Lines, Numbers
from .segments import Dating

_FROM_CHANGE = "the time at which their file was last changed (with no file, from the clock)"
NO_YEAR = (
    f"some stamps have no year: it is taken from {_FROM_CHANGE}. If that is wrong, give a day of "
    "the right year with --date"
)
NO_DATE = (
    f"some stamps have no date: it is counted back from {_FROM_CHANGE}. If that is wrong, give "
    "the first line's day with --date"
)
_NO_STAMP = "some lines have no time stamp: they are put at 00:00 on the day of "
# A stamp in an unstated zone may be 14 hours ahead of UTC, and its clock a little fast.
_AHEAD_SECONDS = 15 * 3600
# The longest wait for a 29 February.
_YEARS_BACK = 8
_IN_UTC, _ELSEWHERE = {"log_timezone": "UTC"}, {"log_timezone": "Asia/Tokyo"}
_ONE_DAY, _ANOTHER_DAY = {"date": dt.date(2000, 1, 2)}, {"date": dt.date(2004, 2, 3)}
_MOST_ANSWERS = 1000
_answers: dict[tuple, bool] = {}


def dated(fields: Fields, lines: Lines) -> Iterator[Fields]:
    """The fields with their whole times, apart for each zone that their files are in."""
    usual = fields.options.log_timezone
    zones = np.array([segment.dating.zone or usual for segment in lines.segments])
    if (zones == usual).all():
        yield _completed(fields, lines)
        return
    of_rows = zones.take(lines.segment_numbers.take(fields.rows))
    for zone in np.unique(zones):
        if len((part := fields.take(np.flatnonzero(of_rows == zone))).rows):
            yield _completed(part.in_zone(str(zone)), lines)


def stamps_of(fields: Fields, lines: Lines) -> pl.DataFrame:
    """Each stamp as the microseconds that its `wall` clock shows, and what it leaves open.

    It is `local` if it has no offset. One that is `undated` has only the time of day right.
    """
    stamps, wall = _stamps(fields), _read(fields, _stamps(fields), **_IN_UTC, **_ONE_DAY)
    local = wall != _read(fields, stamps, **_ELSEWHERE, **_ONE_DAY)
    undated = (
        (wall != _read(fields, stamps, **_IN_UTC, **_ANOTHER_DAY)) if _lacks_date(fields) else False
    )
    if _lacks_year(fields):
        wall = _with_year(fields.in_zone("UTC"), lines)
    return (
        pl.DataFrame({"offset": lines.offsets(fields.rows), "source": lines.sources(fields.rows)})
        .with_columns(wall=wall.to_physical(), local=local, undated=undated)
        .with_columns(pl.col("local").fill_null(True), yearless=_lacks_year(fields))
        .filter(times.is_real(wall))
    )


def _completed(fields: Fields, lines: Lines) -> Fields:
    options, guesses = fields.options, set()
    zone, lacks_date = options.log_timezone, _lacks_date(fields)
    if _lacks_year(fields):
        fields = fields.with_value("time", _with_year(fields, lines))
        guesses |= set() if options.date else {NO_YEAR}
    elif "time" not in fields:
        guesses.add(_NO_STAMP + ("--date" if options.date else "their file's last change"))
    elif lacks_date and not options.date:
        guesses.add(NO_DATE)
    if options.may_be_utc and zone != "UTC" and _is_local(fields.take(np.zeros(1, int))):
        guesses.add(
            f"some stamps have no offset: they are taken in {zone}, the zone of this machine. If "
            "that is wrong, give --log_timezone"
        )
    is_repeated = not lacks_date and _has_repeated_hour(fields)
    if lacks_date or is_repeated:
        fields = fields.with_value("time", _in_order(fields, lines, lacks_date))
    if is_repeated or (lacks_date and _has_repeated_hour(fields)):
        guesses.add(
            f"some stamps have no offset, and lie in an hour that clocks in {zone} repeated: the "
            "order of the lines tells which of the two, and else they are taken as the first"
        )
    fields.guesses = frozenset(guesses)
    return fields


def _stamps(fields: Fields) -> pl.Series:
    return fields.logged("time") if "time" in fields else fields.nulls().fill_null("00:00:00")


def _read(fields: Fields, stamps: pl.Series, **settings: Any) -> pl.Series:
    read = fields.layout.types["time"].convert if "time" in fields else times.read_clock
    return read(stamps, replace(fields.options, **settings))


def _lacks_year(fields: Fields) -> bool:
    return "time" in fields and fields.layout.types["time"].lacks_year


def _lacks_date(fields: Fields) -> bool:
    if "time" not in fields:
        return True
    if _lacks_year(fields) or not fields.layout.types["time"].may_lack_date:
        return False
    # A stamp with no date is shorter than one with a date.
    if (cut := fields.cut("time")) and len(lengths := cut.lengths()) and lengths.min():
        shortest = cut[np.array([lengths.argmin()])]()
    else:
        stamps = fields.logged("time")
        shortest = stamps.slice(stamps.str.len_bytes().arg_min() or 0, 1)
    return _leaves_open(fields, shortest, _ONE_DAY, _ANOTHER_DAY)


def _is_local(fields: Fields) -> bool:
    return _leaves_open(fields, _stamps(fields), _IN_UTC | _ONE_DAY, _ELSEWHERE | _ONE_DAY)


def _leaves_open(fields: Fields, stamps: pl.Series, one: dict, other: dict) -> bool:
    """Whether two settings give the stamps different times."""
    # Every block asks this of one stamp, and the answer follows from the stamp's shape.
    shape = re.sub("[0-9]", "0", stamps[0] or "") if len(stamps) == 1 else None
    key = fields.layout.types.get("time"), shape, *one
    if key in _answers:
        return _answers[key]
    differs = _read(fields, stamps, **one) != _read(fields, stamps, **other)
    if shape and not differs.has_nulls() and len(_answers) < _MOST_ANSWERS:
        _answers[key] = differs.any()
    return differs.any()


def _has_repeated_hour(fields: Fields) -> bool:
    if (zone := fields.options.log_timezone) == "UTC":
        return False
    micros: Any = fields.value("time").to_physical()
    # A damaged stamp may lie in any year.
    ends = np.clip([(micros.min() or 0) / SECOND, (micros.max() or 0) / SECOND], 0, 1 << 32)
    for at, by in repeated_hours(zone, *ends):
        inside = micros.is_between((at - by) * SECOND, (at + by) * SECOND, "left")
        if inside.any() and _is_local(fields.keep(inside.fill_null(False))):
            return True
    return False


def _with_year(fields: Fields, lines: Lines) -> pl.Series:
    """The year of --date, or else the latest that puts a stamp before its file's last change."""
    if fields.options.date:
        return fields.value("time")
    now = time.time()
    # A stream knows its file's last change only at times, so it goes by the clock.
    datings = (segment.dating for segment in lines.segments)
    changed = np.array([now if each.after else each.changed or now for each in datings])
    changed = changed + _AHEAD_SECONDS
    latest = pl.Series(changed.take(lines.segment_numbers.take(fields.rows)) * 1e6).cast(TIME)
    stamps, years = fields.logged("time"), latest.dt.year().unique().to_list()
    found = pl.Series(dtype=TIME).clear(len(stamps))
    for year in range(max(years), max(min(years) - _YEARS_BACK - 1, 1900), -1):
        if not found.has_nulls():
            break
        undated = found.is_null().arg_true()
        tried = _read(fields, stamps.gather(undated), date=dt.date(year, 1, 1))
        past = pl.when(tried <= latest.gather(undated)).then(tried)
        found = found.scatter(undated, pl.select(past).to_series())
    return found


def _in_order(fields: Fields, lines: Lines, lacks_date: bool) -> pl.Series:
    """A file whose order nobody has looked at is judged by the lines of this block."""
    zone, date, offsets = (
        fields.options.log_timezone,
        fields.options.date,
        lines.offsets(fields.rows),
    )
    days, is_second = np.zeros(len(offsets), np.int64), np.zeros(len(offsets), bool)
    for dating, rows in _by_file(fields, lines):
        if dating.second_hour is None or (lacks_date and not dating.days):
            dating = in_order(stamps_of(fields.take(rows), lines), dating, zone, date)  # type: ignore[arg-type]
        is_second[rows] = np.searchsorted(dating.second_hour or (), offsets[rows], "right") % 2
        if dating.days:
            starts, numbers = np.array(dating.days).T
            days[rows] = numbers[(np.searchsorted(starts, offsets[rows], "right") - 1).clip(0)]
    found = pl.Series(dtype=TIME).clear(len(offsets)) if lacks_date else fields.value("time")
    for day in np.unique(days).tolist() if lacks_date else ():
        rows = np.flatnonzero(days == day)
        on_day = _read(fields, _stamps(fields).gather(rows), date=EPOCH + dt.timedelta(day))
        found = found.scatter(rows, on_day)
    if not is_second.any():
        return found
    wall = found.dt.convert_time_zone(zone).dt.replace_time_zone(None)
    later = wall.dt.replace_time_zone(zone, ambiguous="latest").dt.convert_time_zone("UTC")
    return later.zip_with(pl.Series(is_second), found)


def _by_file(fields: Fields, lines: Lines) -> Iterator[tuple[Dating, Numbers]]:
    """Each file's dating, and the indexes of its lines among the fields."""
    numbers, end = lines.segment_numbers.take(fields.rows), 0
    for (_, dating), segments in groupby(lines.segments, lambda each: (each.source, each.dating)):
        start, end = end, end + len(list(segments))
        if len(rows := np.arange(*np.searchsorted(numbers, [start, end]))):
            yield dating, rows
