"""The bridge between batches and ordinary Beam rows."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, Optional

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import PCollection
from apache_beam.transforms.window import TimestampedValue
from apache_beam.typehints.row_type import RowTypeConstraint
from apache_beam.utils.timestamp import Timestamp

from beamlogs.model.errors import unknown_name
from beamlogs.model.tables import EVENTS, HITS, Table
from beamlogs.model.values import to_utc

from .gather import Gather, ListBuffer
from .logs import records_of
from .typed import Transform, kind_of, table_of, typed

_ROWS_PER_BATCH = 20_000
# An element with no event time has the first or the last that Beam knows.
_EARLIEST, _LATEST = Timestamp(-(10**10)), Timestamp(10**11)
_NO_ROWS = (str, bytes, int, float, pl.DataFrame)


class ToRows(Transform):
    """Batches of any table in; schema'd `beam.Row`s out, each at its own event time.

    Times are Beam `Timestamp`s. Windows stay as they are until the next `WindowInto`.
    """

    def expand(self, given: Any) -> PCollection:
        batches = records_of(given, "hits")
        table = table_of(batches, "ToRows")
        if not table.schema:
            raise TypeError(
                f"ToRows must know the columns of {table.name}. Ask ReadLogs for that table, "
                "or give a processor a `columns` attribute."
            )
        fields = [(name, _hint(dtype)) for name, dtype in table.schema.items()]
        rows = batches | beam.FlatMap(_to_rows, table)
        rows.element_type = RowTypeConstraint.from_fields(fields)
        return rows


def _hint(dtype: Any) -> Any:
    if isinstance(dtype, pl.List):
        return Optional[Sequence[_hint(dtype.inner)]]  # type: ignore[misc]  # noqa: UP045
    return Optional[Timestamp if dtype == pl.Datetime else dtype.to_python()]  # noqa: UP045


def _to_rows(batch: pl.DataFrame, table: Table) -> Iterator[Any]:
    if set(batch.columns) != set(table.schema):
        raise TypeError(f"a step before ToRows changed the columns of {table.name}")
    for row in table.conform(batch).iter_rows(named=True):
        values = {name: _to_beam(value) for name, value in row.items()}
        time = values.get(table.time_column or "")
        yield beam.Row(**values) if time is None else TimestampedValue(beam.Row(**values), time)


def _to_beam(value: Any) -> Any:
    if isinstance(value, list):
        return [_to_beam(item) for item in value]
    return (
        Timestamp.from_utc_datetime(value.astimezone(UTC)) if isinstance(value, datetime) else value
    )


class FromRows(Transform):
    """Beam rows, named tuples or dicts in; batches of `hits` or `events` out. Keeps windows.

    Fields are matched to columns by name: missing ones are null, and others are dropped. `time`
    is a `Timestamp`, a datetime or ISO 8601 text (UTC if naive), or else the element's event time.
    """

    def __init__(self, table: str = "hits") -> None:
        super().__init__()
        tables = {"hits": HITS, "events": EVENTS}
        if table not in tables:
            raise unknown_name("table", table, tables)
        self._table = tables[table]

    def expand(self, rows: PCollection) -> PCollection:
        if not isinstance(rows, PCollection) or rows.element_type in _NO_ROWS:
            raise TypeError(f"FromRows takes rows or dicts, but was given {kind_of(rows)}.")
        batches = (
            rows
            | beam.Map(_to_dict)
            | beam.ParDo(Gather(partial(ListBuffer, _ROWS_PER_BATCH)))
            | beam.Map(_to_batch, self._table)
        )
        return typed(batches, self._table)


def _to_dict(row: Any, timestamp: Any = beam.DoFn.TimestampParam) -> dict[str, Any]:
    if not isinstance(row, Mapping) and not hasattr(row, "_asdict"):
        raise TypeError(f"FromRows takes rows or dicts, but was given {type(row).__name__}.")
    values = dict(row if isinstance(row, Mapping) else row._asdict())
    return values | {"time": _to_utc(timestamp if values.get("time") is None else values["time"])}


def _to_utc(time: Any) -> datetime:
    if isinstance(time, Timestamp):
        if not _EARLIEST < time < _LATEST:
            raise ValueError("FromRows needs a `time` field, or elements that have event times")
        return from_beam(time)
    if isinstance(time, str):
        time = datetime.fromisoformat(time)
    if not isinstance(time, datetime):
        # A number could be seconds or milliseconds.
        raise TypeError(f"`time` must be a Timestamp, a datetime or ISO 8601 text, not {time!r}")
    return to_utc(time)


def from_beam(value: Any) -> Any:
    """A field of a row as Polars takes it, with times in UTC."""
    if isinstance(value, Timestamp):
        return value.to_utc_datetime(has_tz=True)
    return to_utc(value) if isinstance(value, datetime) else value


def _to_batch(rows: list[dict[str, Any]], table: Table) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=dict(table.schema))
