"""PCollections of batches: their coder, and the `Table` that each carries as it is built."""

from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import PBegin, PCollection
from apache_beam.typehints.decorators import IOTypeHints
from apache_beam.typehints.row_type import RowTypeConstraint

from beamlogs.model.batches import decode, encode
from beamlogs.model.errors import UsageError
from beamlogs.model.tables import Table


class BatchCoder(beam.coders.Coder):
    def encode(self, value: pl.DataFrame) -> bytes:
        return encode(value)

    def decode(self, encoded: bytes) -> pl.DataFrame:
        return decode(encoded)

    def estimate_size(self, value: pl.DataFrame) -> int:
        # Beam samples sizes for its metrics, and would otherwise encode whole batches to do it.
        return int(value.estimated_size())

    def to_type_hint(self) -> type:
        return pl.DataFrame


beam.coders.registry.register_coder(pl.DataFrame, BatchCoder)


class Transform(beam.PTransform):
    """A composite transform that checks its own input, by `table_of`."""

    def default_type_hints(self) -> Any:
        # Beam would read the annotations of `expand`, and warn of each that is no PCollection.
        return IOTypeHints.empty()


def typed(batches: PCollection, table: Table) -> PCollection:
    """Declare that a PCollection holds batches of a table."""
    batches.element_type = pl.DataFrame
    batches.beamlogs_table = table
    return batches


def find_table(batches: Any) -> Table | None:
    if not isinstance(batches, PCollection) or batches.element_type is not pl.DataFrame:
        return None
    # Beam's own steps, such as Flatten, Filter and Reshuffle, pass batches through unchanged.
    tables = list(_tables_upstream(batches))
    if len(names := sorted({table.name for table in tables})) > 1:
        raise TypeError(f"one collection mixes batches of {' and '.join(names)}")
    return tables[0] if tables else None


def _tables_upstream(batches: PCollection) -> Iterator[Table]:
    if hasattr(batches, "beamlogs_table"):
        yield batches.beamlogs_table
        return
    for given in getattr(batches.producer, "inputs", ()):
        if isinstance(given, PCollection):
            yield from _tables_upstream(given)


def kind_of(given: Any) -> str:
    """What a transform was given, for a refusal."""
    if not isinstance(given, PCollection):
        return "the pipeline itself" if isinstance(given, PBegin) else type(given).__name__
    if table := find_table(given):
        return f"batches of {table.name}"
    if isinstance(given.element_type, RowTypeConstraint):
        return "rows"
    return getattr(given.element_type, "__name__", str(given.element_type))


def table_of(
    batches: Any, user: str, name: str | None = None, columns: Iterable[str] = ()
) -> Table:
    """The table of a transform's input, or a refusal that says what the transform needs."""
    table = find_table(batches)
    wanted = f"batches of {name}" if name else "batches"
    if table is None:
        raise TypeError(
            f"{user} takes {wanted}, but was given {kind_of(batches)}. ReadLogs, ParseLines and "
            "FromRows make batches. A step of your own needs .with_output_types(pl.DataFrame)."
        )
    if name and table.name != name:
        raise TypeError(f"{user} takes {wanted}, but was given batches of {table.name}.")
    if missing := sorted(set(columns) - set(table.schema)):
        raise UsageError(f"{user} needs the columns {missing}, which its {table.name} do not have.")
    return table
