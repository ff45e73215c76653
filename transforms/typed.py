"""PCollections of batches: their coder, and the `Table` that each carries as it is built."""

import dataclasses
import inspect
import os
from collections.abc import Iterable, Iterator
from datetime import date, time, timedelta
from types import SimpleNamespace
from typing import Any, Self

import apache_beam as beam
import polars as pl
from apache_beam.metrics import Metrics
from apache_beam.pvalue import PBegin, PCollection

from beamlogs.engine import flow, news
from beamlogs.engine.packing import decode, encode
from beamlogs.model.tables import Table

from .internals import Composite, attach, attached, declare, flattened_into, holds, row_fields

_DISPLAYED = str | int | float | os.PathLike | timedelta | date | time
_LONGEST_DISPLAYED = 500


class _AnyFrame(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, pl.DataFrame)


class Batch(pl.DataFrame, metaclass=_AnyFrame):
    """The type hint of a collection of batches, whose elements are plain Polars frames.

    Such a collection travels as compressed Arrow data. Other frames in a pipeline do not.
    """


class BatchCoder(beam.coders.Coder):
    def encode(self, value: pl.DataFrame) -> bytes:
        return encode(value)

    def decode(self, encoded: bytes) -> pl.DataFrame:
        return decode(encoded)

    def estimate_size(self, value: pl.DataFrame) -> int:
        # Beam samples sizes for its metrics, and would otherwise encode whole batches to do it.
        return int(value.estimated_size())

    def to_type_hint(self) -> type:
        return Batch


beam.coders.registry.register_coder(Batch, BatchCoder)
news.meters.append(lambda name, amount: Metrics.counter("beamlogs", name).inc(amount))


class Transform(Composite):
    """The frames inside it travel as batches, and a runner's pages show its arguments."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        transform = super().__new__(cls)
        # Here, so that no transform or step has to call it.
        Composite.__init__(transform)
        transform.arguments = args, kwargs
        return transform

    def display_data(self) -> dict[str, str]:
        names, (args, kwargs) = list(inspect.signature(self.__init__).parameters), self.arguments  # type: ignore[misc]
        return dict(_as_texts(dict(zip(names, args, strict=False)) | kwargs))

    def retype(self, element_type: Any) -> Any:
        return Batch if element_type is pl.DataFrame else element_type


def _as_texts(arguments: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Mappings are left out: headers and a client's settings may hold secrets."""
    for name, value in arguments.items():
        values = value if isinstance(value, list | tuple | set | frozenset) else [value]
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            yield from _as_texts(vars(value))
        elif values and all(isinstance(each, _DISPLAYED) for each in values):
            text = ", ".join(map(str, values))[:_LONGEST_DISPLAYED]
            yield name, text.encode(errors="replace").decode()


def typed(batches: PCollection, table: Table) -> PCollection:
    """Declare that a PCollection holds batches of a table."""
    return attach(declare(batches, Batch), "table", table)


def find_table(batches: Any) -> Table | None:
    if not holds(batches, pl.DataFrame):
        return None
    # Beam's own steps, such as Flatten, Filter and Reshuffle, pass batches through unchanged.
    tables = list(attached(batches, "table"))
    if len(names := sorted({table.name for table in tables})) > 1:
        raise TypeError(f"one collection mixes batches of {' and '.join(names)}")
    if not tables:
        return None
    for part in flattened_into(batches):
        declare(part, Batch)
    return tables[0]


def kind_of(given: Any) -> str:
    """What a transform was given, for a refusal."""
    if not isinstance(given, PCollection):
        return "the pipeline itself" if isinstance(given, PBegin) else type(given).__name__
    if table := find_table(given):
        return f"batches of {table.name}"
    if row_fields(given) is not None:
        return "rows"
    return getattr(given.element_type, "__name__", str(given.element_type))


def table_of(
    batches: Any, user: str, name: str | None = None, columns: Iterable[str] = ()
) -> Table:
    """The table of a transform's input, or a refusal that says what the transform needs."""
    held = SimpleNamespace(table=find_table(batches), kind=kind_of(batches))
    return flow.table_of(held, user, name, columns)
