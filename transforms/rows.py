"""The bridge between batches and ordinary Beam rows."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from functools import partial
from typing import Any, Optional, get_args, get_origin

import apache_beam as beam
import numpy as np
import polars as pl
from apache_beam.pvalue import PCollection
from apache_beam.transforms.window import TimestampedValue
from apache_beam.utils.timestamp import Timestamp

from beamlogs.engine.flow import conformed
from beamlogs.engine.news import count_metrics
from beamlogs.model.errors import unknown_name
from beamlogs.model.tables import EVENTS, HITS, TIME, Schema, Table
from beamlogs.model.values import to_utc

from .gather import Gather, ListBuffer
from .internals import attached, declare, row_fields, row_type
from .logs import records_of
from .typed import Batch, Transform, kind_of, table_of, typed

_ROWS_PER_BATCH = 20_000
# An element with no event time has the first or the last that Beam knows.
_EARLIEST, _LATEST = Timestamp(-(10**10)), Timestamp(10**11)
_NO_ROWS = (str, bytes, int, float, pl.DataFrame, Batch)
# As Beam's schemas tell them.
_COLUMN_TYPES = {
    **dict.fromkeys((int, np.int64, np.int32, np.int16, np.int8), pl.Int64),
    **dict.fromkeys((float, np.float64, np.float32), pl.Float64),
    str: pl.String,
    bool: pl.Boolean,
    bytes: pl.Binary,
    Timestamp: TIME,
    date: pl.Date,
}
_LOG = logging.getLogger(__name__)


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
        return declare(rows, row_type(fields))


def _hint(dtype: Any) -> Any:
    if isinstance(dtype, pl.List):
        return Optional[Sequence[_hint(dtype.inner)]]  # type: ignore[misc]  # noqa: UP045
    return Optional[Timestamp if dtype == pl.Datetime else dtype.to_python()]  # noqa: UP045


def _to_rows(batch: pl.DataFrame, table: Table) -> Iterator[Any]:
    for row in conformed(batch, table, "ToRows").iter_rows(named=True):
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

    Fields are matched to columns by name, and a column with no field is null. `time` is a
    `Timestamp`, a datetime or ISO 8601 text (UTC if naive), or else the element's event time.

    Other fields become columns too. Their types come from `columns`, as in `{"tier": str}`, from
    the batches that the rows were made of, or from the rows' schema, in which an unknown type
    gives text. Dicts have no schema, so a key that none of these names is left out, with a warning.
    """

    def __init__(self, table: str = "hits", *, columns: Mapping[str, Any] | None = None) -> None:
        tables = {"hits": HITS, "events": EVENTS}
        if table not in tables:
            raise unknown_name("table", table, tables)
        self._table = tables[table]
        self._columns = pl.DataFrame(schema=dict(columns or {})).schema

    def expand(self, rows: PCollection) -> PCollection:
        if not isinstance(rows, PCollection) or rows.element_type in _NO_ROWS:
            raise TypeError(f"FromRows takes rows or dicts, but was given {kind_of(rows)}.")
        known = self._earlier_columns(rows)
        if (fields := row_fields(rows)) is not None:
            known = {name: _column_type(hint, known.get(name)) for name, hint in fields.items()}
        added = {k: v for k, v in {**known, **self._columns}.items() if k not in self._table.schema}
        table = self._table.with_columns({k: v or pl.String for k, v in added.items()})
        untyped = [name for name, dtype in added.items() if dtype is None]
        batches = (
            rows
            | beam.Map(_to_dict)
            | beam.ParDo(Gather(partial(ListBuffer, _ROWS_PER_BATCH)))
            | beam.ParDo(_ToBatch(table, untyped))
        )
        return typed(batches, table)

    def _earlier_columns(self, rows: PCollection) -> Schema:
        tables = (table for table in attached(rows, "table") if table.name == self._table.name)
        return {name: dtype for table in tables for name, dtype in table.schema.items()}


def _column_type(hint: Any, earlier: Any) -> Any:
    """None if it is not known. The earlier type is finer than a row's, unless it has changed."""
    found = _polars_type(hint)
    unchanged = earlier is not None and found in (None, _polars_type(_hint(earlier)))
    return earlier if unchanged else found


def _polars_type(hint: Any) -> Any:
    inner = [each for each in get_args(hint) if each is not type(None)]
    if len(inner) != 1:
        return _COLUMN_TYPES.get(hint)
    found = _polars_type(inner[0])
    return pl.List(found) if found and get_origin(hint) in (Sequence, list) else found


def _to_dict(row: Any, timestamp: Any = beam.DoFn.TimestampParam) -> dict[str, Any]:
    if not isinstance(row, Mapping) and not hasattr(row, "_asdict"):
        raise TypeError(f"FromRows takes rows or dicts, but was given {type(row).__name__}.")
    values = row if isinstance(row, Mapping) else row._asdict()
    time = _to_utc(timestamp if values.get("time") is None else values["time"])
    return {name: from_beam(value) for name, value in values.items()} | {"time": time}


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
    if isinstance(value, list):
        return [from_beam(item) for item in value]
    if isinstance(value, Timestamp):
        return value.to_utc_datetime(has_tz=True)
    return to_utc(value) if isinstance(value, datetime) else value


class _ToBatch(beam.DoFn):
    def __init__(self, table: Table, untyped: list[str]) -> None:
        self._schema, self._untyped = dict(table.schema), untyped
        self._warned_of: set[str] = set()

    def process(self, rows: list[dict[str, Any]]) -> Iterator[pl.DataFrame]:
        for name in sorted(set().union(*rows) - set(self._schema) - self._warned_of, key=str):
            self._warned_of.add(name)
            count_metrics(fields_left_out=1)
            _LOG.warning("FromRows leaves out the field %r: give its type in `columns`", name)
        for name in self._untyped:
            rows = [row | {name: None if row[name] is None else str(row[name])} for row in rows]
        yield pl.DataFrame(rows, schema=self._schema)
