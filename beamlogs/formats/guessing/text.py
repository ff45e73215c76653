"""Infer --log_format: find the stamp, cut the lines into columns, and name those."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .. import times
from ..field_types import escape
from .values import field_of, is_access_log, mostly, stamps

# Stands for the stamp while a line is cut up, since that has spaces of its own.
_STAMP = "\0"
_CLOSING = {'"': '"', "[": "]", "<": ">", "(": ")", "": ""}
_MOST_COLUMNS = 60
_STATUS = "[1-5][0-9]{2}"
# A level stands among the first columns. Further on, it is a word of the message.
_HEADER_COLUMNS = 7
_VARIABLES = {
    "client": "remote_addr",
    "user": "remote_user",
    "method": "request_method",
    "path": "request_uri",
    "target": "request_uri",
    "protocol": "server_protocol",
    "bytes": "body_bytes_sent",
    "referrer": "http_referer",
    "user_agent": "http_user_agent",
    "forwarded_for": "http_x_forwarded_for",
    "duration_s": "request_time",
    "duration_ms": "request_time_ms",
}


@dataclass
class _Column:
    # What stands before each value, which may be a delimiter, a key and a quote or a bracket.
    gap: str
    key: str
    opening: str
    values: list[str]
    unit: str = ""
    name: str = ""


def for_text(lines: Sequence[str]) -> Iterator[dict[str, Any]]:
    for shape, pattern in _likely_stamps(lines):
        stamp = re.compile(f"(?<![0-9A-Za-z])(?:{shape})(?![0-9])")
        stamped = [(line, found[0]) for line in lines if (found := stamp.search(line))]
        marked = [line.replace(text, _STAMP, 1) for line, text in stamped]
        delimiter = next((c for c in "\t|;," if all(line.count(c) > 1 for line in marked)), " ")
        cuts = {each: _named(_columns(marked, each)) for each in (delimiter, " ")}
        # Any line will pass for an event, so a cut that finds a request goes first.
        for each in sorted(cuts, key=lambda each: not is_access_log(_names(cuts[each]))):
            columns = cuts[each]
            if "time" not in (names := _names(columns)):
                continue
            example = stamped[0][1]
            if is_access_log(names) and re.fullmatch(f"{times.CLF}|{times.ISO}", example):
                yield {"log_format": _as_nginx(columns, example)}
            regex = _as_regex(columns, each, example)
            yield {"log_format": regex} | ({"time_format": pattern} if pattern else {})


def _names(columns: Sequence[_Column]) -> list[str]:
    return [column.name for column in columns]


def _likely_stamps(lines: Sequence[str]) -> list[tuple[str, str | None]]:
    """Those that start earliest in the first line that has one, the longest first."""
    known = stamps()
    for line in lines[:50]:
        found = [
            (re.search(f"(?<![0-9A-Za-z])(?:{each[0]})(?![0-9])", line), each) for each in known
        ]
        if spans := [((m.start(), -m.end()), each) for m, each in found if m]:
            return [each for _, each in sorted(spans, key=lambda span: span[0])][:6]
    return []


def _columns(lines: Sequence[str], delimiter: str) -> list[_Column]:
    """As far as most lines agree."""
    gap, bare = r"\s*", r"\S+"
    if delimiter != " ":
        gap, bare = f"^| *[{delimiter}] *", f"(?: *[^ {delimiter}])*"
    enclosed = r'"(?:[^"\\]|\\.)*"|\[[^\]]*\]|<[^>]*>|\([^)]*\)'
    token = re.compile(rf"({gap})([A-Za-z_][\w.-]*=)?({enclosed}|{bare})")
    rows = [token.findall(line)[:_MOST_COLUMNS] for line in lines]
    columns: list[_Column] = []
    for index in range(_MOST_COLUMNS):
        cells = [_cell(row[index], delimiter) for row in rows if len(row) > index]
        if not cells:
            break
        frame, count = Counter(cell[:3] for cell in cells).most_common(1)[0]
        if count < 0.9 * len(rows):
            break
        columns.append(_Column(*frame, values=[cell[3] for cell in cells]))
    return columns


def _cell(token: Sequence[str], delimiter: str) -> tuple[str, str, str, str]:
    gap, key, value = token
    opening = value[:1] if len(value) > 1 and _CLOSING.get(value[0]) == value[-1] else ""
    gap = gap[:1] if delimiter == " " else re.sub(" +", " ", gap)
    return gap, key, opening, (value[1:-1] if opening else value).strip()


def _named(columns: list[_Column]) -> list[_Column]:
    taken: list[str] = []
    for column in columns:
        units = (
            u for u in ("ms", "s", ":") if all(v.endswith(u) and v != u for v in column.values)
        )
        column.unit = next(units, "")
        if column.unit != ":" and not mostly(column.values, f"[0-9.]+{column.unit}"):
            column.unit = ""
        column.values = [value.removesuffix(column.unit) for value in column.values]
        column.name = _name(column, taken)
        taken.append(column.name)
    if "status" not in taken and {"request", "method"} & set(taken):
        # Some servers log the status before the request.
        for column in columns:
            if not column.name and not column.key and mostly(column.values, _STATUS):
                column.name = "status"
                break
    if not is_access_log(_names(columns)) and "time" in taken:
        columns = _with_message(columns)
    for number, column in enumerate(columns, 1):
        is_constant = len(set(column.values)) == 1 and not re.search(r"[\w\0]", column.values[0])
        if not column.name and not (is_constant and not column.opening and column.values[0] != "-"):
            column.name = re.sub(r"\W", "_", column.key[:-1].lower()) or f"field_{number}"
    return columns


def _with_message(columns: list[_Column]) -> list[_Column]:
    """The columns that surely belong to an event's header, and then the rest of the line."""
    names = _names(columns)
    has_level = "level" in names[:_HEADER_COLUMNS]
    size = 1 + max(names.index("time"), names.index("level") if has_level else 0)
    while size + 1 < len(columns) and _is_header(columns[size]):
        size += 1
    for column in columns:
        column.name = column.name if column.name in ("time", "level", "client") else ""
    gap = columns[size].gap if size < len(columns) else " "
    return [*columns[:size], _Column(gap, "", "", [], name="message")]


def _is_header(column: _Column) -> bool:
    return column.opening in ("[", "<") or set(column.values) in ({"-"}, {"|"}, {":"})


def _name(column: _Column, taken: Sequence[str]) -> str:
    values, before = column.values, taken[-1] if taken else ""
    if all(value == _STAMP for value in values):
        return "time"
    key = f"took_{column.unit}" if column.unit in ("ms", "s") else column.key[:-1]
    if name := field_of(key, values, taken):
        # An address after the request is the upstream's, or one that a proxy passed on.
        return (
            ""
            if name == "client" and is_access_log(taken) and not key and "bytes" in taken
            else name
        )
    if key:
        return ""
    requested = "request" in taken or "path" in taken
    by_place = {
        "status": requested and mostly(values, _STATUS),
        "bytes": before == "status" and mostly(values, "[0-9]+"),
        "referrer": before == "bytes"
        and column.opening == '"'
        and all(re.match("-?$|[a-z-]+://", v) for v in values),
        "user_agent": before == "referrer"
        or (requested and mostly(values, r"[A-Za-z][\w.-]*/[0-9].*")),
        "duration_s": requested
        and "duration_ms" not in taken
        and mostly(values, r"[0-9]+\.[0-9]{3,6}"),
    }
    return next((name for name, fits in by_place.items() if fits and name not in taken), "")


def _as_nginx(columns: Sequence[_Column], stamp: str) -> str:
    variables = _VARIABLES | {
        "time": "time_iso8601" if re.match(times.DATE, stamp) else "time_local"
    }
    if [column.name for column in columns[:4:3]] == ["client", "time"]:
        variables |= {"field_2": "remote_logname", "field_3": "remote_user"}
    parts: list[str] = []
    for column in columns:
        name = variables.get(column.name, column.name)
        value = (
            (f"${{{name}}}" if column.unit.isalpha() else f"${name}") if name else column.values[0]
        )
        closing = column.unit + _CLOSING[column.opening]
        parts.append(f"{column.gap}{column.key}{column.opening}{value}{closing}")
    return "".join(parts).replace("\t", r"\t")


def _as_regex(columns: Sequence[_Column], delimiter: str, stamp: str) -> str:
    parts: list[str] = []
    for column in columns:
        closing = _CLOSING[column.opening]
        value = f"[^{escape(closing or delimiter)}]*" if closing or delimiter != " " else r"\S+"
        if column.name == "time" and not closing and delimiter == " ":
            value = r"\S+" if " " not in stamp else _like(stamp)
        if column.name == "message":
            value = ".*"
        group = f"(?P<{column.name}>{value})" if column.name else escape(column.values[0])
        if column.gap.strip(" ") and column.gap.startswith(" ") and parts:
            parts[-1] = parts[-1].replace("]*)", "]*?)")
        gap = escape(column.gap).replace(" ", " +")
        parts.append(
            f"{gap}{escape(column.key + column.opening)}{group}{escape(column.unit + closing)}"
        )
    return "".join(parts).replace("\t", r"\t")


def _like(stamp: str) -> str:
    """A regex for stamps of the same make."""
    kinds = {"[0-9]+": r"\d+", "[A-Za-z]+": r"\w+", " [+-]": " [+-]", " +": " +"}

    def general(found: re.Match[str]) -> str:
        return next((kinds[k] for k in kinds if re.fullmatch(k, found[0])), escape(found[0]))

    return re.sub("|".join([*kinds, "."]), general, stamp)
