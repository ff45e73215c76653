"""What every way in shares: the tables to parse, and a step's outputs as `Logs`."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PCollection, TaggedOutput

from beamlogs.model.tables import REJECTS, Table
from beamlogs.model.values import to_names
from beamlogs.parsing.parser import Parsed

from .logs import Logs, as_totals
from .progress import count_metrics
from .typed import typed

# True: every column. False: leave the table out, and count its records as filtered. A function
# chooses from the table with all its columns, and is shown the other table too.
Columns = bool | Iterable[str] | Callable[[Table, Table], Iterable[str]]


def choose_tables(
    logged: Callable[[str], Table], hits: Columns, events: Columns, if_logged: Iterable[str] = ()
) -> list[Table]:
    """`logged` gives a table with all the columns that the input has for it."""
    tables = []
    for name, other, columns in (("hits", "events", hits), ("events", "hits", events)):
        if columns is not False:
            table = logged(name)
            if columns is not True:
                chosen = columns(table, logged(other)) if callable(columns) else columns
                optional = set(to_names(if_logged)) & set(table.schema)
                table = table.select({"time", *to_names(chosen), *optional})
            tables.append(table)
    return tables


def parse_with(inputs: PCollection, parse: beam.DoFn, tables: list[Table]) -> Logs:
    """Apply a step that yields `outputs_of` what it parses."""
    declared = {name: Table(name, {}) for name in ("hits", "events")}
    declared |= {table.name: table for table in (*tables, REJECTS)}
    outputs = inputs | "Parse" >> beam.ParDo(parse).with_outputs(*declared, main="tallies")
    batches = {name: typed(outputs[name], table) for name, table in declared.items()}
    return Logs(**batches, tallies=as_totals(outputs.tallies))


def outputs_of(parsed: Parsed, wrap: Callable[[Any], Any] = lambda value: value) -> Iterator[Any]:
    totals = parsed.totals
    count_metrics(
        lines=totals.lines, records=totals.records, rejects=totals.rejected, bytes=totals.bytes
    )
    yield wrap(totals)
    for name, batch in (*parsed.records.items(), ("rejects", parsed.rejects)):
        if batch.height:
            yield TaggedOutput(name, wrap(batch))
