"""Lines whose columns a `#Fields` line names: CloudFront, IIS and other W3C extended logs."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from ..model.errors import UsageError
from ..model.options import ParseOptions
from . import time_patterns, times
from .decoding import unquote_cells
from .field_types import FIELD_TYPES, FieldType
from .headers import Header
from .layouts import Layout, free_name, type_of

# By format: the `FIELD:TYPE` of each name that a header may hold, and the zone of its stamps.
Vocabularies = Mapping[str, tuple[Mapping[str, str], str | None]]

# Far more than any server writes. A longer header would make a regex too large to compile.
MOST_FIELDS = 200
_CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?"
_SHAPES = {
    "date": times.DATE,
    "time": _CLOCK,
    "status": "[0-9]{1,3}|-",
    "duration_ms": r"[0-9]*(?:\.[0-9]+)?|-1?",
}


class HeaderLayouts:
    """The layouts that the lines below a header may have."""

    def __init__(self, vocabularies: Vocabularies) -> None:
        self._vocabularies = vocabularies
        self.of = lru_cache(256)(self._make_layouts)

    def _make_layouts(self, header: Header) -> list[Layout]:
        names = header.fields.lower().split()
        if not 1 < len(names) <= MOST_FIELDS:
            return []
        formats = {gap: self._producer(names, header.software, gap) for gap in "\t "}
        return [
            layout
            for gap, format in formats.items()
            for layout in _layouts(
                format, _fields(names, *self._vocabularies[format], header.date), gap
            )
        ]

    def _producer(self, names: list[str], software: str, gap: str) -> str:
        known = self._vocabularies
        if len(known) == 1:
            return next(iter(known))
        foreign = set(names) & (set(known["w3c"][0]) - set(known["cloudfront"][0]))
        if any(name.startswith("x-edge-") for name in names):
            return "cloudfront"
        if re.search("(?i)microsoft|iis", software):
            return "iis"
        return "cloudfront" if gap == "\t" and not software and not foreign else "w3c"


def known_types(vocabulary: Mapping[str, str]) -> dict[str, FieldType]:
    specs = (spec.partition(":") for spec in vocabulary.values())
    return {name: type_of(name, type or None, "plain") for name, _, type in specs}


def _fields(
    names: list[str], vocabulary: Mapping[str, str], zone: str | None, day: str
) -> dict[str, FieldType]:
    known, fields = known_types(vocabulary), {}
    epochs = [name for name in ("timestamp(ms)", "timestamp") if name in names]
    dated = {"date", "time"} <= set(names)
    for logged in names:
        name = vocabulary.get(logged, "").partition(":")[0]
        if epochs and not dated and logged in ("date", "time"):
            name = ""
        if epochs and not dated and logged == epochs[0] and "time" not in fields:
            fields["time"] = FIELD_TYPES["epoch"]
        elif name in ("date", "time") and name not in fields:
            name = name if "time" in names else "time"
            stamp = _stamp_type(logged, dated, zone, day) if name == "time" else known[name]
            fields[name] = replace(stamp, shape=_SHAPES[logged], spaces=0)
        elif name and name not in fields:
            fields[name] = replace(known[name], shape=_SHAPES.get(name, known[name].shape))
        else:
            fields[free_name(logged, {*fields, *known})] = FIELD_TYPES["plain"]
    return fields


def _stamp_type(logged: str, dated: bool, zone: str | None, day: str) -> FieldType:
    """The type of `time`, which by now has its `date` before it, if there is one."""
    type = FIELD_TYPES["iso_time" if dated or logged == "date" else "clock"]
    if zone:
        type = time_patterns.pinned(type, log_timezone=zone)
    try:
        return time_patterns.pinned(type, date=ParseOptions(date=day or None).date) if day else type
    except UsageError:
        return type


def _layouts(format: str, fields: dict[str, FieldType], gap: str) -> list[Layout]:
    """With tabs, more columns than the header names are harmless. With spaces they are a shift."""
    cell = r"[^\t]*" if gap == "\t" else r'"(?:[^"]|"")*"|[^ \t]+'
    groups = [f"(?P<{name}>{type.shape or cell})" for name, type in fields.items()]
    types = {name: type if type.shape else _unquoting(type) for name, type in fields.items()}
    if gap == " ":
        return [Layout(format, "hits", "^ *" + " +".join(groups) + r"\s*$", types)]
    start, more = "^" + r"\t".join(groups), {**types, "trailing": FIELD_TYPES["raw"]}
    return [
        Layout(format, "hits", f"{start}$", types),
        Layout(format, "hits", rf"{start}(?P<trailing>\t.*)$", more),
    ]


def _unquoting(type: FieldType) -> FieldType:
    return replace(type, convert=lambda cells, options: type.convert(unquote_cells(cells), options))
