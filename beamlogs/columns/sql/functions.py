"""The SQL functions. Each looks at one row only, and none can fail on what a log holds."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from ...formats.layouts import escape
from ...model.errors import UsageError, unknown_name
from .values import DAY, NUMBER, TEXT, TIME, TRUTH

# Arguments that must be literals. `apply` gets them as Python values.
PATTERN, WORD, WHOLE = "a regex in quotes", "text in quotes", "a whole number"

_UNITS = {"second": "1s", "minute": "1m", "hour": "1h", "day": "1d", "week": "1w"}
_UNITS |= {"month": "1mo", "year": "1y"}
_PARTS = {name: name for name in _UNITS} | {"isodow": "weekday", "epoch": "epoch"}


@dataclass(frozen=True)
class Function:
    gives: str
    takes: tuple[str, ...]
    apply: Callable[..., pl.Expr]
    # How many of the last arguments may be left out.
    optional: int = 0


def check_regex(pattern: str) -> str:
    try:
        pl.Series([""]).str.contains(pattern)
    except pl.exceptions.PolarsError as error:
        cause = re.search(r"error: (.*)", str(error).partition("\n")[2])
        raise UsageError(f"'{pattern}' is no regex: {cause[1] if cause else 'too large'}") from None
    return pattern


def like_regex(pattern: str, escape_mark: str, any_case: bool) -> str:
    pieces = re.findall(f"(?s){re.escape(escape_mark)}.|." if escape_mark else "(?s).", pattern)
    body = "".join({"%": ".*", "_": "."}.get(piece) or escape(piece[-1]) for piece in pieces)
    return f"(?s{'i' * any_case})^{body}$"


def _choose(word: str, choices: dict[str, str]) -> str:
    if word.lower() not in choices:
        raise unknown_name("unit of time", word, choices)
    return choices[word.lower()]


def _part_of_time(unit: str, time: pl.Expr) -> pl.Expr:
    part = _choose(unit, _PARTS)
    return (time.dt.epoch("s") if part == "epoch" else getattr(time.dt, part)()).cast(pl.Int64)


def _substring(text: pl.Expr, start: int, length: int | None = None) -> pl.Expr:
    if start == 0 or (length or 0) < 0:
        raise UsageError("substring counts from 1, and takes no negative length")
    return text.str.slice(start - (start > 0), length)


def _split_part(text: pl.Expr, delimiter: str, number: int) -> pl.Expr:
    if number == 0:
        raise UsageError("split_part counts from 1")
    part = text.str.split(delimiter).list.get(number - (number > 0), null_on_oob=True)
    return pl.when(text.is_not_null()).then(part.fill_null(""))


def _regexp_replace(text: pl.Expr, pattern: str, new: str, flags: str = "") -> pl.Expr:
    pattern = f"(?i){pattern}" if "i" in flags else pattern
    new = re.sub(r"\\([0-9])", r"${\1}", new.replace("$", "$$"))
    return text.str.replace_all(pattern, new) if "g" in flags else text.str.replace(pattern, new)


def _position(text: pl.Expr, part: str) -> pl.Expr:
    before = text.str.splitn(part, 2).struct[0].str.len_chars().cast(pl.Int64)
    return (before + 1) * text.str.contains(part, literal=True)


def _text(apply: Callable[..., Any], *takes: str, optional: int = 0) -> Function:
    return Function(TEXT, (TEXT, *takes), apply, optional)


def _test(apply: Callable[..., Any], takes: str) -> Function:
    return Function(TRUTH, (TEXT, takes), apply)


def _number(apply: Callable[..., Any]) -> Function:
    return Function(NUMBER, (NUMBER,), apply)


# By the names that sqlglot gives them, with the arguments in its order.
FUNCTIONS = {
    "lower": _text(lambda text: text.str.to_lowercase()),
    "upper": _text(lambda text: text.str.to_uppercase()),
    "trim": _text(lambda text, marks=None: text.str.strip_chars(marks), WORD, optional=1),
    "ltrim": _text(lambda text, marks=None: text.str.strip_chars_start(marks), WORD, optional=1),
    "rtrim": _text(lambda text, marks=None: text.str.strip_chars_end(marks), WORD, optional=1),
    "left": _text(lambda text, count: text.str.head(count), WHOLE),
    "right": _text(lambda text, count: text.str.tail(count), WHOLE),
    "substring": _text(_substring, WHOLE, WHOLE, optional=1),
    "split_part": _text(_split_part, WORD, WHOLE),
    "replace": _text(
        lambda text, old, new: text.str.replace_all(old, new, literal=True), WORD, WORD
    ),
    "regexp_extract": _text(
        lambda text, pattern, group=0: text.str.extract(pattern, group), PATTERN, WHOLE, optional=1
    ),
    "regexp_replace": _text(_regexp_replace, PATTERN, WORD, WORD, optional=1),
    "length": Function(NUMBER, (TEXT,), lambda text: text.str.len_chars().cast(pl.Int64)),
    "str_position": Function(NUMBER, (TEXT, WORD), _position),
    "starts_with": _test(lambda text, start: text.str.starts_with(start), TEXT),
    "ends_with": _test(lambda text, end: text.str.ends_with(end), TEXT),
    "contains": _test(lambda text, part: text.str.contains(part, literal=True), TEXT),
    "regexp_like": _test(lambda text, pattern: text.str.contains(pattern), PATTERN),
    "regexp_matches": _test(lambda text, pattern: text.str.contains(pattern), PATTERN),
    "regexp_i_like": _test(lambda text, pattern: text.str.contains(f"(?i){pattern}"), PATTERN),
    "abs": _number(lambda number: number.abs()),
    "floor": _number(lambda number: number.floor()),
    "ceil": _number(lambda number: number.ceil()),
    "round": Function(
        NUMBER,
        (NUMBER, WHOLE),
        lambda number, places=0: number.round(places, mode="half_away_from_zero"),
        optional=1,
    ),
    "date": Function(DAY, (TIME,), lambda time: time.dt.date()),
    "extract": Function(NUMBER, (WORD, TIME), _part_of_time),
    "timestamp_trunc": Function(
        TIME, (TIME, WORD), lambda time, unit: time.dt.truncate(_choose(unit, _UNITS))
    ),
    "strftime": Function(TEXT, (TIME, WORD), lambda time, layout: time.dt.strftime(layout)),
}
# What people type for those that sqlglot renames, and the functions that take any kind of value.
TYPED_NAMES = {*FUNCTIONS, "strpos", "date_trunc", "coalesce", "nullif", "concat", "if", "cast"} - {
    "str_position",
    "timestamp_trunc",
    "regexp_i_like",
}
