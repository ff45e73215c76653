"""The main transforms for Beam YAML, where a step takes one collection and plain arguments.

`python -m beamlogs.transforms.yaml_provider` prints the listing that a pipeline can `include`.
"""

import dataclasses
import itertools
from collections.abc import Callable
from typing import Any

import apache_beam as beam
import yaml
from apache_beam.pvalue import PBegin, PCollection

import beamlogs

from . import (
    columns,
    funnel,
    geo,
    graph,
    histogram,
    levels,
    read,
    report,
    routes,
    rows,
    select,
    sessions,
    top,
    write,
)
from .anonymize import AnonymizeIps
from .internals import attach, attached
from .logs import Logs
from .typed import find_table, table_of

# A YAML step has one main output. So the account of the lines travels beside it, as a note of all
# the `Logs` that led there.
_History = tuple[Logs, ...]


def _history(*collections: PCollection) -> _History:
    """As far as the collections share it."""
    found = [list(history) for each in collections for history in attached(each, "history")]
    shared = [steps[0] for steps in _while_equal(found)]
    if found and not shared:
        raise beamlogs.UsageError("a step cannot account for the lines of two ReadLogs at once")
    return tuple(shared)


def _while_equal(histories: list[list[Logs]]) -> Any:
    return itertools.takewhile(lambda steps: len(set(steps)) == 1, zip(*histories, strict=False))


def _take(config: dict[str, Any], kind: Any) -> Any:
    """Options, from the keys of a step's config that are their fields."""
    names = {field.name for field in dataclasses.fields(kind)} & config.keys()
    return kind(**{name: config.pop(name) for name in names})


def _batches(given: PCollection) -> PCollection:
    """Beam YAML's own steps give rows."""
    return given if find_table(given) else given | rows.FromRows()


def _with_logs(given: PCollection) -> tuple[_History, Logs | None, str]:
    history, name = _history(given), table_of(given, "This step").name
    is_records = history and name in ("hits", "events")
    return history, history[-1]._replace(**{name: given}) if is_records else None, name


class ReadLogs(beam.PTransform):
    _yaml_requires_inputs = False

    def __init__(self, paths: Any, table: str = "hits", **config: Any) -> None:
        super().__init__()
        if table not in ("hits", "events"):
            raise beamlogs.UsageError(f"table must be hits or events, not '{table}'")
        self._paths, self._table = paths, table
        self._options = _take(config, beamlogs.ParseOptions)
        self._config = {"hits": False, "events": False, table: config.pop("columns", True)} | config

    def expand(self, begin: PBegin) -> PCollection:
        logs = begin | read.ReadLogs(self._paths, self._options, **self._config)
        return attach(getattr(logs, self._table), "history", (logs,))


class _Filter(beam.PTransform):
    """A transform that counts what it leaves out, if it is given `Logs`."""

    def __init__(self, transform: beam.PTransform) -> None:
        super().__init__()
        self._transform = transform

    def expand(self, given: PCollection) -> PCollection:
        history, logs, name = _with_logs(given := _batches(given))
        if logs is None:
            return given | self._transform
        logs |= self._transform
        return attach(getattr(logs, name), "history", (*history, logs))


class _Step(beam.PTransform):
    """A transform of batches. Where it gives several tables, each is an output of that name."""

    def __init__(self, transform: beam.PTransform) -> None:
        super().__init__()
        self._transform = transform

    def expand(self, given: PCollection) -> Any:
        result = _batches(given) | self._transform
        if not isinstance(result, tuple):
            return result
        tables, history = result._asdict(), _history(given)  # type: ignore[attr-defined]
        totals = tables.pop("tallies")
        history += tuple(logs.with_totals(totals) for logs in history[-1:])
        return {k: attach(v, "history", history) if history else v for k, v in tables.items()}


class WriteTables(beam.PTransform):
    def __init__(self, directory: str, anonymize_ip: bool = False, **config: Any) -> None:
        super().__init__()
        self._directory, self._anonymize_ip, self._config = directory, anonymize_ip, config

    def expand(self, given: Any) -> PCollection:
        named = given if isinstance(given, dict) else {table_of(given, "WriteTables").name: given}
        logs = next(reversed(_history(*named.values())), None)
        if self._anonymize_ip:
            named = {name: each | f"Mask {name}" >> AnonymizeIps() for name, each in named.items()}
            logs = logs and logs | AnonymizeIps(records=False)
        return named | write.WriteTables(self._directory, logs=logs, **self._config)


class WriteReport(beam.PTransform):
    def __init__(self, directory: str, **config: Any) -> None:
        super().__init__()
        self._options = _take(config, beamlogs.ReportOptions)
        self._directory, self._config = directory, config

    def expand(self, given: PCollection) -> PCollection:
        _, logs, _ = _with_logs(_batches(given))
        if logs is None:
            raise TypeError("WriteReport takes the hits or events of ReadLogs.")
        tables, page, logs = logs | report.Report(self._options)
        if self._options.anonymize_ip:
            logs |= AnonymizeIps(records=False)
        return tables | write.WriteTables(self._directory, logs=logs, files=[page], **self._config)


def SelectRecords(**config: Any) -> beam.PTransform:
    return _Filter(select.SelectRecords(beamlogs.Selection(**config)))


def Where(condition: str, **config: Any) -> beam.PTransform:
    return _Filter(columns.Where(condition, options=beamlogs.ColumnOptions(**config)))


def AddColumns(**config: Any) -> beam.PTransform:
    added = config.pop("columns")
    return _Step(columns.AddColumns(added, options=beamlogs.ColumnOptions(**config)))


def _as_step(transform: Callable[..., beam.PTransform]) -> Callable[..., beam.PTransform]:
    return lambda **config: _Step(transform(**config))


FoldRoutes = _as_step(routes.FoldRoutes)
GeoLookup = _as_step(geo.GeoLookup)
Histogram = _as_step(histogram.Histogram)
Top = _as_step(top.Top)
Sessionize = _as_step(sessions.Sessionize)
PageEdges = _as_step(graph.PageEdges)
Funnel = _as_step(funnel.Funnel)
CountLevels = _as_step(levels.CountLevels)
ToRows, FromRows = rows.ToRows, rows.FromRows

STEPS = (
    *("ReadLogs", "SelectRecords", "Where", "AddColumns", "FoldRoutes", "GeoLookup"),
    *("Histogram", "Top", "Sessionize", "PageEdges", "Funnel", "CountLevels"),
    *("ToRows", "FromRows", "WriteTables", "WriteReport"),
)


def listing() -> str:
    steps = {name: f"beamlogs.transforms.yaml_provider.{name}" for name in STEPS}
    return yaml.safe_dump([{"type": "python", "config": {}, "transforms": steps}], sort_keys=False)


if __name__ == "__main__":
    print(listing(), end="")
