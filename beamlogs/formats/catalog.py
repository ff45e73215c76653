"""The built-in formats, read from `built_in/*.yaml`, and the choice among them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import resources
from typing import Any

import yaml

from ..model.errors import unknown_name
from ..model.options import ParseOptions
from . import custom
from .field_types import FIELD_TYPES, FieldType
from .layouts import JsonLayout, Layout, from_regex, from_template, type_of
from .templates import GROWING, from_growing
from .time_patterns import pinned
from .w3c import known_types


@dataclass(frozen=True)
class Format:
    name: str
    description: str
    # "hits" or "events".
    table: str
    layouts: tuple[Layout, ...]
    # Lines with some of their columns, which tests hold the parser to.
    samples: tuple[dict[str, Any], ...] = ()
    # Looser formats that would take those lines too, and so are tried later.
    narrows: tuple[str, ...] = ()
    # For a format with a #Fields line: what its names mean, and the zone that its stamps are in.
    w3c: Mapping[str, str] = field(default_factory=dict)
    zone: str | None = None
    json: JsonLayout | None = None
    # Whether `json` names the keys of logfmt's pairs instead.
    pairs: bool = False
    # Whether its message may be a line in another format, which then wins.
    carrier: bool = False

    @property
    def types(self) -> dict[str, FieldType]:
        """Every field that the format is known to have."""
        layouts = (*self.layouts, self.json.layout) if self.json else self.layouts
        named = {name: type for layout in layouts for name, type in layout.types.items()}
        return named | known_types(self.w3c)


@cache
def built_in_formats() -> dict[str, Format]:
    """By name, in the order in which they are tried: that of the files, then within each."""
    files = sorted(
        (resources.files(__package__) / "built_in").iterdir(), key=lambda file: file.name
    )
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    entries = [entry for file in files for entry in yaml.load(file.read_bytes(), loader)]
    return {entry["name"]: _load(entry) for entry in entries}


def _load(entry: dict[str, Any]) -> Format:
    name, table, types = entry["name"], entry["table"], entry.get("types", {})
    layouts = []
    for template in entry.get("templates", []):
        if GROWING in template:
            layouts += from_growing(name, table, template)
        else:
            layouts.append(from_template(name, table, template))
    for regex in entry.get("regexes", []):
        own = regex if isinstance(regex, dict) else {"regex": regex}
        # A regex may be a list of parts, which YAML's anchors let formats share.
        layouts.append(from_regex(name, table, "".join(own["regex"]), types | own.get("types", {})))
    layouts = [_as_entry_says(layout, entry) for layout in layouts]
    json = None
    if keys := entry.get("json") or entry.get("pairs"):
        types = {"time": "any_time", "request": "plain"} | types
        fields = {field: type_of(field, types.get(field), "plain") for field in keys}
        layout = _as_entry_says(Layout(name, table, "", fields), entry)
        json = JsonLayout(layout, keys, entry["needs"])
    elif "needs" in entry:
        # The same log as JSON, with the names of its #Fields line for keys.
        keys = {spec.partition(":")[0]: [logged] for logged, spec in entry["w3c"].items()}
        keys["time"] += ["timestamp(ms)", "timestamp"]
        fields = known_types(entry["w3c"]) | {"time": type_of("time", "iso_or_epoch")}
        json = JsonLayout(
            _as_entry_says(Layout(name, table, "", fields), entry), keys, entry["needs"]
        )
    return Format(
        name,
        entry["description"],
        table,
        tuple(layouts),
        samples=tuple(entry["samples"]),
        narrows=tuple(entry.get("narrows", ())),
        w3c=entry.get("w3c", {}),
        zone=entry.get("zone"),
        json=json,
        pairs="pairs" in entry,
        carrier=entry.get("carrier", False),
    )


def _as_entry_says(layout: Layout, entry: dict[str, Any]) -> Layout:
    """The layout with the entry's `levels`, the `zone` of its stamps, and its `warning`."""
    types = dict(layout.types)
    if "warning" in entry:
        types["time"] = replace(types["time"], warning=entry["warning"])
    if "zone" in entry:
        types["time"] = pinned(types["time"], log_timezone=entry["zone"])
    if "levels" in entry:
        meanings = {str(logged): level for logged, level in entry["levels"].items()}
        types["level"] = replace(
            types.get("level", FIELD_TYPES["raw"]),
            convert=lambda logged, _: logged.fill_null("").replace(meanings),
        )
    return replace(layout, types=types)


def choose_formats(options: ParseOptions) -> list[Format]:
    formats = built_in_formats()
    if options.json_fields:
        json = custom.from_json_fields(options)
        return [Format(custom.NAME, "as --json_fields says", json.layout.table, (), json=json)]
    if options.log_format and options.log_format.lstrip().lower().startswith("#fields"):
        return [format for format in formats.values() if format.w3c]
    if options.log_format:
        layouts = tuple(custom.from_log_format(options))
        return [Format(custom.NAME, "as --log_format says", layouts[0].table, layouts)]
    name = options.format.lower()
    if name == "auto":
        return list(formats.values())
    if name not in formats:
        raise unknown_name("format", options.format, formats)
    return [formats[name]]
