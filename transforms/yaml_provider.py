"""Every transform as a step of Beam YAML, where a step takes plain arguments.

`python -m beamlogs.transforms.yaml_provider` prints the listing that a pipeline can `include`.
"""

import dataclasses
import inspect
import itertools
import typing
from collections.abc import Callable
from typing import Any

import apache_beam as beam
import yaml
from apache_beam.pvalue import PBegin, PCollection

import beamlogs
from beamlogs import transforms
from beamlogs.engine.flow import Step
from beamlogs.model.errors import UsageError, unknown_name
from beamlogs.processing.loading import load, load_processor

from .internals import attach, attached, holds, needs_no_yaml_input, yaml_input_name
from .logs import Logs
from .typed import find_table, table_of

_SOURCES = ("ReadLogs", "FollowLogs", "Ingest", "GenerateLogs")
# They take both kinds of records, or count what they leave out.
_OF_LOGS = (
    *("SelectRecords", "Where", "AnonymizeIps", "CheckBudget", "Compare", "FindThreats"),
    *("FunnelOfLogs", "FunnelBreakdown", "Process", "Report", "Alerts"),
)
_RECORDS = ("hits", "events")
# A YAML step's outputs are tables. So the account of the lines travels beside them, as a note of
# all the `Logs` that led there.
_History = tuple[Logs, ...]


def _made(kind: Any, config: dict[str, Any], known: set[str]) -> Any:
    """An argument that is options or a step is made from its own mapping, or from the same keys."""
    hints, arguments = typing.get_type_hints(kind.__init__), {}
    for name, parameter in inspect.signature(kind.__init__).parameters.items():
        inner = next(filter(_is_made, (hints.get(name), *typing.get_args(hints.get(name)))), None)
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) or name == "self":
            continue
        known.add(name)
        if inner and isinstance(config.get(name), dict):
            arguments[name] = _checked(inner, config[name])
        elif name in config:
            arguments[name] = config[name]
        elif inner and (_keys(inner) & config.keys() or parameter.default is parameter.empty):
            arguments[name] = _made(inner, config, known)
    return kind(**arguments)


def _is_made(kind: Any) -> bool:
    return inspect.isclass(kind) and (dataclasses.is_dataclass(kind) or issubclass(kind, Step))


def _keys(kind: Any) -> set[str]:
    return set(inspect.signature(kind.__init__).parameters)


def _checked(kind: Any, config: dict[str, Any]) -> Any:
    made = _made(kind, config, known := set[str]())
    for key in sorted(config.keys() - known):
        raise unknown_name(f"key of {kind.__name__}", key, known)
    return made


def _history(*collections: Any) -> _History:
    """As far as the collections share it."""
    found = [list(history) for each in collections for history in attached(each, "history")]
    shared = list(itertools.takewhile(lambda at: len(set(at)) == 1, zip(*found, strict=False)))
    if found and not shared:
        raise UsageError("a step cannot account for the lines of two ReadLogs at once")
    return tuple(steps[0] for steps in shared)


def _batches(given: PCollection) -> PCollection:
    """Beam YAML's own steps give rows."""
    return given if find_table(given) else given | transforms.FromRows()


def _noted(result: Any, history: _History, records: Any) -> Any:
    """A transform's result as one collection, or as several by name."""
    if isinstance(result, transforms.Processed):
        result, history = result.rows, (*history, result.logs)
    elif isinstance(result, transforms.ReportParts):
        result, history = result.tables | {"page": result.page}, (*history, result.logs)
    elif isinstance(result, Logs):
        result, history = {name: getattr(result, name) for name in records}, (*history, result)
        result = result if len(result) > 1 else result.popitem()[1]
    elif isinstance(result, tuple):
        is_named = hasattr(result, "_asdict")
        result = result._asdict() if is_named else {"": result[0], "tallies": result[1]}  # type: ignore[attr-defined]
    if isinstance(result, dict) and (totals := result.pop("tallies", None)):
        history += tuple(logs.with_totals(totals) for logs in history[-1:])
        result = result.get("", result)
    for each in result.values() if isinstance(result, dict) else [result]:
        attach(each, "history", history) if history else None
    return result


class _YamlStep(beam.PTransform):
    def __init__(self, name: str, config: dict[str, Any]) -> None:
        self._name, self._config = name, config

    def expand(self, given: Any) -> Any:
        name, config, kind = self._name, dict(self._config), getattr(transforms, self._name)
        if name in (*_SOURCES, "ParseLines"):
            return self._read(kind, config, given)
        inputs = dict(given) if isinstance(given, dict) else {"": given}
        if name == "RangeJoin":
            config["ranges"] = inputs.pop("ranges")
        history = _history(*inputs.values())
        if name == "PlotReplay":
            given, records = transforms.Replayed(**inputs, tallies=history[-1].tallies), {}
        else:
            records = {table_of(each, name).name: each for each in map(_batches, inputs.values())}
            given = next(iter(records.values()))
        if name in _OF_LOGS and history and records.keys() <= set(_RECORDS):
            given = history[-1]._replace(**records)
        if name == "Process":
            config["processor"] = load_processor(config["processor"])
            config |= {"parser": load("parser", config["parser"])} if "parser" in config else {}
        if name == "AddColumns":
            added = config.pop("columns")
            transform = kind(added, options=_checked(beamlogs.ColumnOptions, config))
        else:
            transform = _checked(kind, config)
        return _noted(given | transform, history, records)

    def _read(self, kind: Any, config: dict[str, Any], given: Any) -> Any:
        if "hits" not in _keys(kind):
            return given | _checked(kind, config)
        if (table := config.pop("table", "hits")) not in (*_RECORDS, "both"):
            raise UsageError(f"table must be hits, events or both, not '{table}'")
        tables, columns = _RECORDS if table == "both" else [table], config.pop("columns", True)
        config = {name: name in tables and columns for name in _RECORDS} | config
        if not (isinstance(given, PBegin) or holds(given, str)):
            given |= "Lines" >> beam.Map(_line)
        return _noted(given | _checked(kind, config), (), tables)


def _line(row: Any) -> str:
    return row.line


class _YamlWrite(beam.PTransform):
    def __init__(self, directory: str, anonymize_ip: bool = False, **config: Any) -> None:
        self._directory, self._anonymize_ip, self._config = directory, anonymize_ip, config

    def expand(self, given: Any) -> PCollection:
        named = given
        if not isinstance(given, dict):
            named = {yaml_input_name() or table_of(given, "WriteTables").name: given}
        logs = next(reversed(_history(*named.values())), None)
        files = [each for each in named.values() if holds(each, tuple[str, bytes])]
        named = {name: each for name, each in named.items() if each not in files}
        if self._anonymize_ip:
            mask = transforms.AnonymizeIps
            named = {name: each | f"Mask {name}" >> mask() for name, each in named.items()}
            logs = logs and logs | mask(records=False)
        write = transforms.WriteTables(self._directory, logs=logs, files=files, **self._config)
        return named | write


def WriteReport(directory: str, **config: Any) -> beam.PTransform:
    """`Report` and `WriteTables` in one step."""
    writing = {name: config.pop(name) for name in config.keys() & _keys(transforms.WriteTables)}
    write = _YamlWrite(directory, config.get("anonymize_ip", False), **writing)
    return _YamlStep("Report", config) | write


def _step(name: str) -> Callable[..., beam.PTransform]:
    def make(**config: Any) -> beam.PTransform:
        return _YamlStep(name, config)

    if name in _SOURCES:
        needs_no_yaml_input(make)
    return make


_OWN: dict[str, Any] = {"WriteTables": _YamlWrite, "WriteReport": WriteReport}
_OWN |= {"ToRows": transforms.ToRows, "FromRows": transforms.FromRows}
_PUBLIC = {name: getattr(transforms, name) for name in vars(transforms)["__all__"]}
STEPS = {
    name: _step(name)
    for name, kind in _PUBLIC.items()
    if inspect.isclass(kind) and issubclass(kind, beam.PTransform)
} | _OWN
globals().update(STEPS)


def listing() -> str:
    steps = {name: f"beamlogs.transforms.yaml_provider.{name}" for name in STEPS}
    return yaml.safe_dump([{"type": "python", "config": {}, "transforms": steps}], sort_keys=False)


if __name__ == "__main__":
    print(listing(), end="")
