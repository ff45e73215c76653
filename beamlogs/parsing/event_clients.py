"""The client that an event names in a well-known message or key. The rules are data."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import polars as pl

from ..model.built_in_data import load_built_in
from . import clients

# An event's column by its name. It is all null if the events have no such column.
Column = Callable[[str], pl.Series]

_ADDRESS = (
    r"(?:[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9A-Fa-f]{0,4}:[0-9A-Fa-f]{0,4}:[0-9A-Fa-f:.]*[0-9A-Fa-f])"
)
_ZONE = r"(?:%[0-9A-Za-z_.-]+)?"


@dataclass(frozen=True)
class _Rule:
    field: str
    logger: str | None
    regexes: list[str]
    unless: str | None


@cache
def _rules() -> tuple[list[str], list[_Rule]]:
    data = load_built_in(Path(__file__).parent / "built_in" / "event_clients.yaml")
    return data["keys"], [
        _Rule(
            entry.get("field", "message"),
            f"^(?:{entry['logger']})$" if "logger" in entry else None,
            [rf"(?m)\A(?:{_spelled(regex)})" for regex in entry["regexes"]],
            _spelled(entry["unless"]) if "unless" in entry else None,
        )
        for entry in data["messages"]
    ]


def _spelled(regex: str) -> str:
    return regex.replace("<client>", f"({_ADDRESS}){_ZONE}").replace("<address>", _ADDRESS)


def named_clients(column: Column) -> pl.Series:
    """The address that each event names, or null. Its format's own `client` is not looked at."""
    keys, rules = _rules()
    message = column("message")
    found = [*_under_keys(column("extra"), keys)]
    for rule in rules:
        texts = message if rule.field == "message" else column(rule.field)
        found += _by_rule(rule, texts, column("logger"))
    named = message.clear(len(message))
    for rows, values in reversed(found):
        values = clients.addresses(values)
        named.scatter(rows.filter(values.is_not_null()), values.drop_nulls())
    return named


def _by_rule(
    rule: _Rule, texts: pl.Series, loggers: pl.Series
) -> Iterator[tuple[pl.Series, pl.Series]]:
    """Rows, and their clients. To cut one out costs far more than to see that it is there."""
    fits = loggers.str.contains(rule.logger) if rule.logger else texts.is_not_null()
    rows = fits.arg_true()
    texts = texts if len(rows) == len(texts) else texts.gather(rows)
    for regex in rule.regexes if len(rows) else ():
        if len(at := texts.str.contains(regex).arg_true()):
            if rule.unless:
                at = at.filter(~texts.gather(at).str.contains(rule.unless))
            groups = texts.gather(at).str.extract_groups(regex).struct.unnest()
            yield rows.gather(at), groups.select(pl.coalesce(pl.all())).to_series()


def _under_keys(extra: pl.Series, keys: list[str]) -> Iterator[tuple[pl.Series, pl.Series]]:
    lasts = "|".join(sorted({key.rpartition(".")[2] for key in keys}))
    rows = extra.str.contains(rf'(?i-u)[".](?:{lasts})" ?: ?"').arg_true()
    if rows.is_empty():
        return
    objects = extra.gather(rows)
    words = "|".join(sorted({re.escape(word) for key in keys for word in (key, *key.split("."))}))
    names = objects.str.extract_all(rf'(?i-u)"(?:{words})" ?:').explode().drop_nulls().unique()
    spelled = sorted({name.split('"')[1] for name in names})
    for key in keys:
        for steps in dict.fromkeys([(key,), tuple(key.split("."))]):
            for path in _paths(steps, spelled):
                yield rows, clients.clean(_alone(objects.str.json_path_match(path)))


def _paths(steps: tuple[str, ...], spelled: list[str]) -> list[str]:
    """JSON paths, in each letter case that the objects have."""
    paths = ["$"]
    for step in steps:
        paths = [
            f"{p}[{json.dumps(name)}]" for p in paths for name in spelled if name.lower() == step
        ]
    return paths


def _alone(values: pl.Series) -> pl.Series:
    """Of a forwarded list, the sender may have made up any part."""
    return values.str.extract(r"^[0-9A-Za-z.:%\[\]]+$", 0)
