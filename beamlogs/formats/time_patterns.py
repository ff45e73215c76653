"""Field types for the time stamps that a strftime or a Java date pattern describes."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from ..model.errors import UsageError
from ..model.options import ParseOptions
from ..model.tables import TIME
from . import times
from .field_types import FIELD_TYPES, ZONE_NAME_WARNING, FieldType, escape

_TWO, _NAME = "[0-9]{2}", "[A-Za-z]+"
_SHAPES = {
    **dict.fromkeys(("%y", "%m", "%d", "%H", "%I", "%M", "%S"), _TWO),
    **dict.fromkeys(("%-m", "%-d", "%-H", "%-I"), "[0-9]{1,2}"),
    **dict.fromkeys(("%a", "%A", "%b", "%B"), _NAME),
    **{f"%{digits}f": f"[0-9]{{{digits}}}" for digits in (3, 6, 9)},
    "%Y": "[0-9]{4}",
    "%e": " ?[0-9]{1,2}",
    "%p": "[AaPp][Mm]",
    "%.f": r"(?:\.[0-9]{1,9})?",
    "%#z": times.OFFSET,
    "%Z": "[A-Za-z0-9_/+:-]+",
}
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%D": "%m/%d/%y", "%R": "%H:%M", "%h": "%b"}
_SHORTHANDS |= {"%z": "%#z", "%f": "%6f", "%X": "%H:%M:%S"}
_CODE = re.compile(r"(%[-.#369]?.)")

_JAVA_NAMED = {
    "ABSOLUTE": "HH:mm:ss,SSS",
    "DATE": "dd MMM yyyy HH:mm:ss,SSS",
    "COMPACT": "yyyyMMddHHmmssSSS",
    "ISO8601_BASIC": "yyyyMMdd'T'HHmmss,SSS",
}
_JAVA_LETTERS = {
    "yyyy": "%Y",
    "YYYY": "%Y",
    "uuuu": "%Y",
    "y": "%Y",
    "yy": "%y",
    "YY": "%y",
    "M": "%-m",
    "MM": "%m",
    "MMM": "%b",
    "MMMM": "%B",
    "d": "%-d",
    "dd": "%d",
    "H": "%-H",
    "HH": "%H",
    "h": "%-I",
    "hh": "%I",
    "mm": "%M",
    "ss": "%S",
    "a": "%p",
    **{letter * digits: f"%{digits}f" for letter in "Sn" for digits in (3, 6, 9)},
    **{letter * count: "%#z" for letter in "XxZ" for count in (1, 2, 3)},
    "E": "%a",
    "EEE": "%a",
    "EEEE": "%A",
    "z": "%Z",
    "zzz": "%Z",
}


def from_java(pattern: str) -> FieldType:
    """The type for what stands in the braces of logback's or log4j's `%d{...}`."""
    if pattern in ("UNIX", "UNIX_MILLIS"):
        return FIELD_TYPES["epoch"]
    if pattern not in _JAVA_NAMED and re.fullmatch(r"|STRICT|(DEFAULT|ISO8601)\w*", pattern):
        return FIELD_TYPES["iso_time"]

    def code(found: re.Match[str]) -> str:
        if found[0].startswith("'"):
            return found[0][1:-1]
        if found[0] not in _JAVA_LETTERS:
            raise UsageError(f"'{found[0]}' in the date pattern '{pattern}' is not supported")
        return _JAVA_LETTERS[found[0]]

    java = _JAVA_NAMED.get(pattern, pattern)
    return from_strftime(re.sub(r"'[^']*'|([A-Za-z])\1*", code, java))


def from_strftime(pattern: str) -> FieldType:
    if pattern.endswith(" %Z") and "%z" not in pattern:
        local = from_strftime(pattern.removesuffix(" %Z"))
        return replace(
            local,
            convert=partial(times.read_zoned, local.convert),
            shape=f"{local.shape} {_SHAPES['%Z']}",
            spaces=local.spaces + 1,
            warning=ZONE_NAME_WARNING,
            warn_if=times.UNREAD_ZONE,
        )
    layout = _CODE.sub(lambda found: _SHORTHANDS.get(found[0], found[0]), pattern)
    parts = _CODE.split(re.sub(r"(?<=%S|.f)Z$", "%#z", layout))
    codes = {code[-1] for code in parts[1::2]}
    for code in parts[1::2]:
        if code not in _SHAPES:
            raise UsageError(f"'{code}' in the time pattern '{pattern}' is not supported")
    if not codes:
        raise UsageError(f"the time pattern '{pattern}' needs strftime codes, as in '%d/%m/%Y %T'")
    if "I" in codes and "p" not in codes:
        raise UsageError(f"the time pattern '{pattern}' has a 12-hour clock, and no AM or PM")
    if "M" not in codes or not codes & set("HI"):
        raise UsageError(f"the time pattern '{pattern}' has no hour and minute")
    layout = "".join(parts)
    # --date supplies what the stamps lack.
    needed = (("%Y", "Yy"), ("%m", "mbB"), ("%d", "de"))
    lacking = "".join(f"{code} " for code, given in needed if not codes & set(given))

    def read(stamps: pl.Series, options: ParseOptions) -> pl.Series:
        whole = (options.date or times.NO_DATE).strftime(lacking) + stamps  # type: ignore[union-attr]
        read = whole.str.to_datetime(lacking + layout, time_unit="us", strict=False)
        return read.cast(TIME) if "z" in codes else times.from_local(read, options)

    shape = "".join(_SHAPES[part] if i % 2 else escape(part) for i, part in enumerate(parts))
    return FieldType(
        read,
        TIME,
        shape,
        spaces=layout.count(" "),
        warning=ZONE_NAME_WARNING if "Z" in codes else None,
        may_lack_date=bool(lacking),
        lacks_year=lacking == "%Y ",
    )


def pinned(type: FieldType, **known: Any) -> FieldType:
    """The type for stamps whose `log_timezone` or `date` is known, whatever the flags say."""

    def read(stamps: pl.Series, options: ParseOptions) -> pl.Series:
        return type.convert(stamps, replace(options, **known))

    return replace(type, convert=read)
