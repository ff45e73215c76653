"""Records as a processor sees them, and rows as it gives them."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from types import GeneratorType
from typing import Any, NoReturn

from .columns import RowError


class Record(Mapping[str, Any]):
    """A record, whose columns read as `record.path` or as `record["path"]`."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.__dict__ = values

    def __getattr__(self, name: str) -> NoReturn:
        # Python comes here only for a name that it has not found.
        raise AttributeError(f"the record has no '{name}'. It has: {', '.join(map(str, self))}")

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.__dict__[name] = value

    def __iter__(self) -> Iterator[str]:
        return iter(self.__dict__)

    def __len__(self) -> int:
        return len(self.__dict__)

    def __repr__(self) -> str:
        return f"Record({self.__dict__!r})"


def as_record(made: Any) -> Any:
    """What the user made as a record. A dict reads both ways, and anything else stays as it is."""
    return Record(dict(made)) if isinstance(made, dict) else made


def rows_of(result: Any) -> list[dict[str, Any]]:
    """What a hook yielded or returned. Each row is copied, since the hook may reuse it."""
    if result is None:
        return []
    if type(result) is not GeneratorType and _is_one(result):
        return [_as_row(result)]
    return [row.copy() if type(row) is dict else _as_row(row) for row in result]


def _is_one(result: Any) -> bool:
    several = isinstance(result, Iterable) and not isinstance(result, Mapping | str)
    return not several or hasattr(result, "_asdict")


def _as_row(row: Any) -> dict[str, Any]:
    if isinstance(row, Record):
        return dict(vars(row))
    if isinstance(row, Mapping):
        return dict(row)
    if hasattr(row, "_asdict"):
        return dict(row._asdict())
    if dataclasses.is_dataclass(row):
        return {field.name: getattr(row, field.name) for field in dataclasses.fields(row)}
    raise RowError(f"a row must be a dict, a named tuple or a dataclass, not {row!r:.100}")
