"""Which formats there are, and how a file is read, with no pipeline."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from ..columns.askable import askable_columns
from ..formats.field_types import CARRIED_REQUESTS_WARNING
from ..io.listing import list_files
from ..io.parse_output import find_parse_output
from ..io.planning import read_head, why_unreadable
from ..io.storages import storage_for
from ..io.store.finding import pass_stores_by
from ..io.stored import PartsTask, StoredTables, part_jobs
from ..io.tasks import Piece
from ..model.errors import UsageError
from ..model.options import ParseOptions
from ..model.tables import Table
from ..model.totals import Totals
from ..model.values import Names, to_names
from ..parsing.parser import Parser
from ..parsing.proposals import propose
from ..parsing.warnings import UNNAMED_FIELDS

# Some thousands of lines: enough to meet each format of a mixed file.
_BYTES = 1 << 20


class KnownFormat(NamedTuple):
    """A log format, the table that its lines go to, and the columns that they can have there."""

    name: str
    description: str
    table: str
    columns: tuple[str, ...]


def list_formats(options: ParseOptions | None = None) -> list[KnownFormat]:
    """The formats that are tried under these options, in that order."""
    parser = Parser(options or ParseOptions())
    return [
        KnownFormat(name, each.description, each.table, (*parser.table(each.table, [name]).schema,))
        for name, each in parser.formats.items()
    ]


class Preview(NamedTuple):
    """The start of a file: its records by table, their totals, and why none can be read, if so."""

    source: str
    records: dict[str, pl.DataFrame]
    totals: Totals
    problem: str | None
    # Flags that read a file which is refused, or which has fields that nothing names.
    proposal: str | None = None

    def askable(self, table: str) -> dict[str, list[str]]:
        """The `logged` columns that these records fill, and those that can be `derived`."""
        return askable_columns(self.records[table])


def preview(
    paths: Names,
    options: ParseOptions | None = None,
    *,
    exclude: Sequence[str] = (),
    most_files: int = 50,
) -> tuple[list[Preview], int]:
    """Parse the first MiB of each file. Gives their previews, and how many more files there are."""
    parser = Parser(options or ParseOptions())
    files = list_files(to_names(paths), storage_for, to_names(exclude))
    pass_stores_by(files, storage_for)
    stored, taken = find_parse_output(files, storage_for)
    logs = [file for file in files if file not in taken]
    previews = [preview for tables in stored for preview in _stored_previews(tables)]
    return previews + [_preview(file, parser) for file in logs[:most_files]], len(logs[most_files:])


def _stored_previews(stored: StoredTables) -> Iterator[Preview]:
    """Of the first part of each table, with the totals of all."""
    for name, schema in stored.schemas.items():
        for part in [part for part in stored.parts if part.table == name and part.rows][:1]:
            read, _ = next(part_jobs(PartsTask((part,)), [Table(name, schema)], storage_for))
            yield Preview(part.file.source, read().records, stored.totals, None)


def _preview(file: Piece, parser: Parser) -> Preview:
    head = read_head(file, _BYTES, storage_for, parser)
    if head.failure:
        raise UsageError(head.failure)
    formats, _ = parser.survey(head.segments)
    tables = [parser.table(name, formats) for name in ("hits", "events")]
    parsed = parser.parse(head.segments, tables)
    problem = why_unreadable(file, head, parsed.totals)
    totals = parsed.totals
    is_partly_read = totals.warnings & {UNNAMED_FIELDS, CARRIED_REQUESTS_WARNING}
    is_poor = problem or is_partly_read or totals.rejected > totals.records
    proposal = propose(head.segments, parser.options) if is_poor else None
    return Preview(file.source, parsed.records, totals, problem, proposal)
