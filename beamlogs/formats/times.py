"""Time stamps as logs spell them. A stamp that is no real time becomes null."""

import datetime as dt
import re
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from ..model.errors import UsageError
from ..model.options import ParseOptions
from ..model.tables import TIME

_FRACTION = r"(?:[.,][0-9]{1,9})?"
OFFSET = r"(?:Z|[+-][0-9]{2}(?::?[0-9]{2})?)"
CLF = (
    r"[0-9]{1,2}/[A-Za-z]{3}/[0-9]{4}:[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?(?: [+-][0-9:]{4,5})?"
)
# What marks an access log's line, wherever it stands.
BEFORE_REQUEST = rf'\[{CLF}\] "'
DATE = r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}"
CLOCK = rf"[0-9]{{2}}:[0-9]{{2}}:[0-9]{{2}}{_FRACTION}"
ISO = rf"{DATE}[T \t]{CLOCK}{OFFSET}?"
# ISO or CLOCK. Written with a common start, it needs no backtracking, which is 4 times as fast.
ISO_OR_CLOCK = (
    r"[0-9]{2}(?:[0-9]{2}[-/][0-9]{2}[-/][0-9]{2}[T ][0-9]{2})?:[0-9]{2}:[0-9]{2}"
    rf"{_FRACTION}{OFFSET}?"
)
# With AM, PM or a zone's name after it. Only UTC and GMT are sure to mean one offset.
AMBIGUOUS_ZONE = "(?:[ECMP][SD]T|[CEW]ES?T|[BIJK]ST|MSK|A[CEW][SD]T|NZ[SD]T|HKT|SGT|BRT)"
# A name in capitals at the end of a stamp, but for UTC and GMT.
UNREAD_ZONE = " (?:[A-FH-TV-Z][A-Z]+|G[A-LN-Z][A-Z]*|U[A-SU-Z][A-Z]*)$"
LABELLED = f"{ISO_OR_CLOCK} (?:[AP]M|UTC|GMT|{AMBIGUOUS_ZONE})"
# Python's own servers put a space after the year.
CLF_OR_ISO = CLF.replace("{4}:", "{4}[: ]") + f"|{ISO}"
RFC_3339 = rf"{DATE}T[0-9]{{2}}:[0-9]{{2}}:[0-9]{{2}}(?:\.[0-9]{{1,6}})?{OFFSET}"
SYSLOG = r"[A-Z][a-z]{2} [ 0-9]?[0-9] [0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?"
EPOCH = r"[0-9]{9,19}(?:\.[0-9]+)?"

# Where the lines of a log with no dates are put, if --date does not say.
NO_DATE = dt.date(1970, 1, 1)
# Outside these years a stamp is damage, and would overflow the types of other tools.
_EARLIEST, _LATEST = -2_208_988_800 * 10**6, 7_258_118_400 * 10**6
_PLAIN_ISO = re.compile(
    r"\d{4}([-/])\d\d\1\d\d([T \t])\d\d:\d\d:\d\d(?:([.,])((?:\d{3}){1,3}))?(Z?)"
)


def read_clf(stamps: pl.Series, options: ParseOptions) -> pl.Series:
    """`05/Mar/2024:10:00:00 +0100`"""
    return read_stamps(stamps, "%d/%b/%Y:%H:%M:%S%.f", " %z", options)


def read_iso(stamps: pl.Series, options: ParseOptions) -> pl.Series:
    """`2024-03-05T10:00:00.123Z`, also with a space, slashes or a decimal comma."""
    # Polars reads stamps of one fixed width five times as fast, and a log seldom has two.
    like = _PLAIN_ISO.fullmatch(stamps[0] or "") if len(stamps) else None
    if like and (stamps.str.len_bytes() == len(like[0])).all():
        dash, gap, point, fraction, zulu = like.groups()
        layout = f"%Y{dash}%m{dash}%d{gap}%H:%M:%S" + (f"{point}%{len(fraction)}f" if point else "")
        local = stamps.str.to_datetime(layout + zulu, time_unit="us", strict=False)
        if not local.has_nulls():
            return local.cast(TIME) if zulu else from_local(local, options)
    plain = stamps.str.replace_many(["/", "T", "\t", ",", "Z"], ["-", " ", " ", ".", "+00:00"])
    # W3C logs may leave out the seconds, or the time.
    if (plain.str.len_bytes() < len("2024-03-05 10:00:00")).any():
        plain = plain.str.replace("^(.{10})$", "$1 00:00").str.replace("( [0-9]+:..)$", "$1:00")
    return read_stamps(plain, "%Y-%m-%d %H:%M:%S%.f", "%#z", options)


def read_clf_or_iso(stamps: pl.Series, options: ParseOptions) -> pl.Series:
    times = read_clf(stamps, options)
    if times.has_nulls():
        spaced = read_clf(stamps.str.replace(" ", ":", literal=True), options)
        times = times.fill_null(spaced).fill_null(read_iso(stamps, options))
    return times


def is_clock(stamps: pl.Series) -> pl.Series:
    return stamps.str.contains("^..:")


def read_iso_or_clock(stamps: pl.Series, options: ParseOptions) -> pl.Series:
    dated = pl.when(is_clock(stamps)).then(f"{day_of(options)} " + pl.lit(stamps)).otherwise(stamps)
    return read_iso(pl.select(dated).to_series(), options)


def read_labelled(stamps: pl.Series, options: ParseOptions) -> pl.Series:
    """`2024-03-05 01:00:00 PM` or `13:00:00 UTC`"""
    parts = stamps.str.extract_groups(r"^(?P<day>.*?)(?P<hour>..)(?P<rest>:[^ ]*) (?P<label>.*)")
    hour, label = pl.col("hour").cast(pl.Int8), pl.col("label")
    of_twelve = label.is_in(["AM", "PM"]) & (hour <= 12)
    hour = pl.when(of_twelve).then(hour % 12 + 12 * (label == "PM")).otherwise(hour)
    zulu = pl.when(label.is_in(["UTC", "GMT"])).then(pl.lit("Z"))
    plain = pl.concat_str("day", hour.cast(pl.String).str.zfill(2), "rest", zulu, ignore_nulls=True)
    return read_iso_or_clock(parts.struct.unnest().select(plain).to_series(), options)


def read_zoned(
    read: Callable[[pl.Series, ParseOptions], pl.Series], stamps: pl.Series, options: ParseOptions
) -> pl.Series:
    """Stamps that end in a space and a zone: `UTC`, `+0545`, `Europe/Berlin` or `CST`."""
    parts = stamps.str.extract_groups("^(?P<stamp>.*) (?P<zone>[^ ]+)$").struct.unnest()
    times = pl.Series(dtype=TIME).clear(len(stamps))
    for (zone,), part in parts.with_row_index().drop_nulls().group_by("zone"):
        offset = re.fullmatch(r"(?:UTC|GMT)?(?:([+-])(\d\d):?(\d\d)?)?", str(zone))
        try:
            name = "UTC" if offset else zone if "/" in str(zone) else options.log_timezone
            read_part = read(part["stamp"], replace(options, log_timezone=str(name)))
        except UsageError:
            continue
        if offset and offset[1]:
            ahead = dt.timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
            read_part = read_part - (ahead if offset[1] == "+" else -ahead)
        times = times.scatter(part["index"], read_part)
    return times


def read_iso_or_epoch(stamps: pl.Series, options: ParseOptions) -> pl.Series:
    times = read_iso(stamps, options)
    if times.has_nulls():
        # A date that is logged apart may have been put before the number.
        times = times.fill_null(read_epoch(stamps.str.extract("[0-9]+$", 0), options))
    return times


def read_clock(stamps: pl.Series, options: ParseOptions) -> pl.Series:
    return read_iso(f"{day_of(options)} " + stamps, options)


def read_syslog(stamps: pl.Series, options: ParseOptions) -> pl.Series:
    """`Mar  5 10:00:00`, in the year of `date`."""
    dated = f"{day_of(options)[:4]} " + stamps
    local = dated.str.to_datetime("%Y %b %e %H:%M:%S%.f", time_unit="us", strict=False)
    return from_local(local, options)


def day_of(options: ParseOptions) -> str:
    return str(options.date or NO_DATE)


def read_epoch(stamps: pl.Series, options: ParseOptions) -> pl.Series:
    """Seconds, or thousandths of them and so on, since 1970. The number of digits tells which."""
    parts = stamps.str.extract_groups(r"^([0-9]{9,19})(?:\.([0-9]+))?$").struct.unnest()
    digits = pl.col("1").str.len_bytes()
    # Seconds have had ten digits since 2001, and had nine before.
    whole = pl.when(digits % 3 == 0).then("0" + pl.col("1")).otherwise("1")
    micros = (whole + pl.col("2").fill_null("") + "000000").str.head(16).cast(pl.Int64)
    return parts.select(pl.when(digits % 3 != 2).then(micros).cast(TIME)).to_series()


def read_any(stamps: pl.Series, options: ParseOptions) -> pl.Series:
    """Whichever of the spellings above each stamp has."""
    times = pl.Series(dtype=TIME).clear(len(stamps))
    readers = [read_iso, read_epoch, read_clf, _read_clock_only, _read_named_month]
    # No stamp has two spellings, so the order only saves work.
    readers.sort(key=lambda read: read(stamps.head(1), options).has_nulls())
    for read in readers:
        if times.has_nulls():
            times = times.fill_null(read(stamps, options))
    return times


def _read_clock_only(stamps: pl.Series, options: ParseOptions) -> pl.Series:
    return read_clock(pl.select(pl.when(is_clock(stamps)).then(stamps)).to_series(), options)


def _read_named_month(stamps: pl.Series, options: ParseOptions) -> pl.Series:
    """`March 05, 2024 10:00:00` or `05 Mar 2024 10:00:00.250`"""
    day_first = stamps.str.replace("^([A-Za-z]{3})[a-z]* ([0-9]{1,2}),", "$2 $1")
    return read_stamps(day_first, "%d %b %Y %H:%M:%S%.f", " %z", options)


def read_stamps(stamps: pl.Series, layout: str, offset: str, options: ParseOptions) -> pl.Series:
    """Stamps in a strftime layout. Those that lack the offset are in `log_timezone`."""
    times = stamps.str.to_datetime(layout + offset, time_unit="us", strict=False).cast(TIME)
    if times.has_nulls():
        local = stamps.str.to_datetime(layout, time_unit="us", strict=False)
        times = times.fill_null(from_local(local, options))
    return times


def from_local(local: pl.Series, options: ParseOptions) -> pl.Series:
    """Wall-clock times as instants. An hour that the clocks repeat is taken as the first."""
    zoned = local.dt.replace_time_zone(
        options.log_timezone, ambiguous="earliest", non_existent="null"
    )
    return zoned.dt.convert_time_zone("UTC")


def is_real(times: pl.Series) -> pl.Series:
    micros = times.cast(pl.Int64)
    real = (micros >= _EARLIEST) & (micros <= _LATEST)
    return real.fill_null(False) if real.has_nulls() else real
