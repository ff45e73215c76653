"""The formats in a user's YAML files. A fault in one is told with its file and key."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import polars as pl
import yaml

from ..model.errors import UsageError, unknown_name
from ..model.options import FormatFile
from ..model.tables import EVENTS, HITS
from ..model.values import to_zone
from .entries import Entry, Format, from_entry
from .field_types import FIELD_TYPES
from .layouts import Layout, type_of
from .levels import level_of

_TABLES = {"hits": HITS, "events": EVENTS}
_KINDS: dict[str, type] = {
    **dict.fromkeys(("name", "description", "table", "log_format", "zone", "warning"), str),
    **dict.fromkeys(("templates", "regexes", "needs", "narrows", "samples"), list),
    **dict.fromkeys(("json", "pairs", "types", "levels"), dict),
    "carrier": bool,
}
_KIND_NAMES = {str: "text", list: "a list", dict: "a mapping", bool: "true or false"}
# The keys that say what a line looks like.
_LAYOUT_KEYS = ("log_format", "templates", "regexes", "json", "pairs")
# Columns that are worked out, and never logged.
_RESERVED = {"source", "offset", "extra", "ip", "logged_level", "other_members"}


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Put the place of a fault before its message."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None
    except pl.exceptions.PolarsError as error:
        cause = re.search(r"(?m)^error: (.*)", str(error))
        raise UsageError(f"{place}: the regex is wrong: {cause[1] if cause else error}") from None


def load(file: FormatFile, taken: Collection[str]) -> list[Format]:
    """A file holds one entry, or a list of them. Their names must not be among those taken."""
    with blaming(file.name):
        try:
            entries = yaml.safe_load(file.text)
        except (yaml.YAMLError, ValueError) as error:
            raise UsageError(f"it is not valid YAML: {error}") from None
        entries = entries if isinstance(entries, list) and entries else [entries]
        if not all(isinstance(entry, dict) for entry in entries):
            raise UsageError("it must hold a list of formats, each with `name`, `table` and so on")
    formats: list[Format] = []
    for number, entry in enumerate(entries, 1):
        place = f"{file.name}, format {entry.get('name', number)}"
        with blaming(place):
            format = _checked(entry, {*taken, *(format.name for format in formats)})
        formats.append(replace(format, place=place))
    return formats


def _checked(given: Entry, taken: Collection[str]) -> Format:
    entry = _with_defaults(given)
    for key, value in entry.items():
        if key not in _KINDS:
            raise unknown_name("key", str(key), _KINDS)
        with blaming(f"key `{key}`"):
            if not isinstance(value, _KINDS[key]):
                raise UsageError(f"it must be {_KIND_NAMES[_KINDS[key]]}")
            _check_value(key, value, taken)
    if missing := [key for key in ("name", "table") if key not in entry]:
        raise UsageError(f"the key `{missing[0]}` is missing")
    if not entry.keys() & _LAYOUT_KEYS or {"json", "pairs"} <= entry.keys():
        raise UsageError(
            "it needs `templates`, `regexes`, `log_format`, or one of `json` and `pairs`"
        )
    with blaming("key `needs`"):
        keyed = entry.get("json") or entry.get("pairs") or {}
        for name in "|".join(entry["needs"]).split("|") if keyed else ():
            if name not in keyed:
                raise UsageError(f"`{name}` is no field of this format")
    entry["templates"] = [
        _typed(each, entry.get("types", {})) for each in entry.get("templates", [])
    ]
    for key in _LAYOUT_KEYS:
        if entry.get(key):
            with blaming(f"key `{key}`"):
                _check_layouts(
                    {k: v for k, v in entry.items() if k == key or k not in _LAYOUT_KEYS}
                )
    return from_entry(entry)


def _with_defaults(given: Entry) -> Entry:
    """One value may stand for a list of one, and a key with no value is left out."""

    def listed(value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    entry = {"description": "your own format", "needs": ["time"], "samples": []} | {
        key: listed(value) if _KINDS.get(key) is list else value
        for key, value in given.items()
        if value is not None
    }
    if isinstance(table := entry.get("table"), str):
        entry["table"] = table.lower()
    for key in ("json", "pairs"):
        if isinstance(keyed := entry.get(key), dict):
            entry[key] = {field: listed(keys) for field, keys in keyed.items()}
    return entry


def _are_texts(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(each, str) and each for each in values)


def _check_value(key: str, value: Any, taken: Collection[str]) -> None:
    if key == "name" and (value in taken or not re.fullmatch("[a-z][a-z0-9_-]*", value)):
        raise UsageError("a name has small letters, digits and _, and is no other format's")
    if key == "table" and value not in _TABLES:
        raise UsageError("it must be hits or events")
    if key == "zone":
        to_zone(value)
    if key in ("templates", "needs", "narrows") and not _are_texts(value):
        raise UsageError("each item must be text. Quote one that starts with { or [")
    if key in ("json", "pairs"):
        for field, keys in value.items():
            if not re.fullmatch("[a-z][a-z0-9_]*", str(field)) or not (keys and _are_texts(keys)):
                raise UsageError(
                    f"`{field}` must be a field's name with its keys, as in `time: [ts]`"
                )
            for test in (each.partition(" ~")[2] for each in keys):
                pl.Series([""]).str.contains(test)
    if key == "regexes":
        for regex in value:
            own = regex if isinstance(regex, dict) else {"regex": regex}
            parts, types = own.get("regex"), own.get("types", {})
            if not (_are_texts([parts]) or _are_texts(parts)) or not isinstance(types, dict):
                raise UsageError("each item must be a regex in quotes, or a list of its parts")
            _check_value("types", types, taken)
    if key == "types":
        for type in map(str, value.values()):
            if "%" not in type and type not in FIELD_TYPES:
                raise unknown_name("type", type, FIELD_TYPES)
            type_of("", type)
    if key == "levels" and (odd := [each for each in value.values() if not level_of(str(each))]):
        raise UsageError(f"'{odd[0]}' is no level such as DEBUG, INFO, WARN or ERROR")
    if key == "levels" and any(isinstance(logged, bool | None) for logged in value):
        raise UsageError("put words such as no, off and null in quotes, or YAML changes them")
    if key == "samples" and not all(
        isinstance(sample, dict) and _are_texts([sample.get("line")]) for sample in value
    ):
        raise UsageError("each sample needs a `line`")


def _typed(template: str, types: Mapping[str, str]) -> str:
    return re.sub(
        r"\{(\w+)\}", lambda m: f"{{{m[1]}:{types[m[1]]}}}" if m[1] in types else m[0], template
    )


def _check_layouts(entry: Entry) -> None:
    try:
        format = from_entry({k: v for k, v in entry.items() if k not in ("zone", "warning")})
    except KeyError as error:
        raise unknown_name("type", str(error.args[0]), FIELD_TYPES) from None
    for layout in (*format.layouts, *([format.json.layout] if format.json else ())):
        pl.Series([""]).str.extract_groups(layout.pattern or "()")
        _check_fields(layout)


def _check_fields(layout: Layout) -> None:
    if "time" not in layout.types:
        raise UsageError("it has no field named `time`")
    schema = _TABLES[layout.table].schema
    for name, type in layout.types.items():
        if name in _RESERVED:
            raise UsageError(
                f"`{name}` is a column that beamlogs fills: give the field another name"
            )
        if type.dtype != schema.get(name, type.dtype):
            fitting = [each for each in FIELD_TYPES if FIELD_TYPES[each].dtype == schema[name]]
            raise UsageError(f"`{name}` needs a type such as {', '.join(fitting[:3])}")
