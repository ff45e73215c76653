"""Tables as input: records that were parsed before, in Parquet files.

Whatever keeps such files describes them as a `StoredTables`. Choosing the files that a question
needs, reading their columns and accounting for the rest is then the same for all.
"""

import datetime as dt
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import Any, BinaryIO

import polars as pl
import pyarrow as pa

from ..model.errors import sealed_failure
from ..model.options import Selection
from ..model.tables import REJECTS, Schema, Table
from ..model.totals import Totals
from ..parsing.parser import Parsed
from ..parsing.unmatched import count_rejects
from .migrations import migrated, stored_schema
from .storage import Storage
from .tasks import Piece

# About as many records as a few blocks of a log, for a batch of their size.
_ROWS_PER_TASK = 250_000
# What a record takes as a line, from which shuffles choose their bucket counts.
_BYTES_PER_LINE = 250
# Each costs a few Polars calls, which is more than the whole reading of a small file.
_MOST_CHUNKS = 16

Span = tuple[dt.datetime, dt.datetime]


@dataclass(frozen=True)
class Part:
    """A Parquet file of `hits`, `events` or `rejects`."""

    file: Piece
    table: str
    rows: int
    # No record of it lies before the first time or after the second. None: that is not known.
    span: Span | None = None
    # Ranges of its rows that the run reads elsewhere. They are not among `rows`.
    passed: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class StoredTables:
    # All the columns of `hits` and of `events`. A part that lacks one gives nulls.
    schemas: Mapping[str, Schema]
    parts: Sequence[Part]
    # What became of the lines behind all the parts, as the run that parsed them counted it.
    totals: Totals

    @property
    def text_bytes(self) -> int:
        return sum(part.rows for part in self.parts) * _BYTES_PER_LINE


@dataclass(frozen=True)
class PartsTask:
    """Parts of one table to read, or the totals that stand for all that is not read."""

    parts: tuple[Part, ...] = ()
    totals: Totals | None = None


def plan_parts(
    stored: StoredTables, tables: Iterable[str], selection: Selection, all_rejects: bool = True
) -> list[PartsTask]:
    """Parts of other tables, and of times outside the selection, count as filtered unread.

    Without `all_rejects`, only their first part is read, for its examples. A store may have one for
    each day, and its totals have counted them all.
    """
    totals, wanted = Totals(), {*tables, REJECTS.name}
    totals.add(stored.totals)
    tasks: list[PartsTask] = []
    rejects = [part for part in stored.parts if part.table == REJECTS.name and part.rows]
    records = [part for part in stored.parts if part.table != REJECTS.name]
    for part in records + rejects[: None if all_rejects else 1]:
        if part.span and part.table in wanted:
            totals.cover(*part.span)
        if reason := _why_unread(part, wanted, selection):
            totals.filtered += Counter({reason: part.rows})
        elif part.rows:
            last = tasks[-1].parts if tasks else ()
            rows = part.rows + sum(each.rows for each in last)
            if last and last[0].table == part.table and rows <= _ROWS_PER_TASK:
                tasks[-1] = PartsTask((*last, part))
            else:
                tasks.append(PartsTask((part,)))
    return [PartsTask(totals=totals), *tasks]


def _why_unread(part: Part, wanted: set[str], selection: Selection) -> str | None:
    since, until = selection.since, selection.until
    if part.table not in wanted:
        return part.table
    if part.span is None or isinstance(since, dt.time):
        return None
    if isinstance(since, dt.datetime) and part.span[1] < since:
        return "since"
    return "until" if isinstance(until, dt.datetime) and part.span[0] >= until else None


def part_jobs(
    task: PartsTask, tables: Sequence[Table], storage_for: Callable[[str], Storage]
) -> Iterator[tuple[Callable[[], Parsed], int]]:
    """Functions that each give a batch of the task, and the stored bytes behind each."""
    if task.totals:
        totals = task.totals
        yield lambda: Parsed({}, REJECTS.empty(), replace(totals, filtered=+totals.filtered)), 0
        return
    first, size = task.parts[0], sum(part.file.size for part in task.parts)
    table = next(each for each in (*tables, REJECTS) if each.name == first.table)
    # A part that was made by merging others is read in shares of its row groups.
    shares = max(first.rows // _ROWS_PER_TASK, 1)
    for share in range(shares):

        def read(share: slice = slice(share, None, shares)) -> Parsed:
            schema = stored_schema(table)
            files = (_read(part, schema, share, storage_for) for part in task.parts)
            batch = migrated(as_batch(files, schema), table)
            if table is not REJECTS:
                return Parsed({table.name: batch}, REJECTS.empty(), Totals())
            # The stored totals have counted them.
            return Parsed({}, batch, replace(count_rejects(batch), reject_reasons=Counter()))

        yield read, size // shares


def _read(
    part: Part, schema: Schema, share: slice, storage_for: Callable[[str], Storage]
) -> pa.Table:
    piece = part.file
    try:
        with piece.open(storage_for) as file:
            if not part.passed:
                return read_parquet(file, schema, share)
            rows = read_parquet(file, schema)
        bounds = [0, *chain(*part.passed), rows.num_rows]
        kept = pa.concat_tables(rows[a:b] for a, b in zip(bounds[::2], bounds[1::2], strict=True))
        size = -(-kept.num_rows // share.step)
        return kept.slice(share.start * size, size)
    except (OSError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or error
        raise sealed_failure(f"cannot read {piece.source}: {cause}") from None


def read_parquet(file: BinaryIO, schema: Schema, share: slice = slice(None)) -> pa.Table:
    """Those of the columns that the file has, of some of its row groups."""
    import pyarrow.parquet as pq

    footer = pq.read_metadata(file)
    present = [name for name in footer.schema.to_arrow_schema().names if name in schema]
    texts = [name for name in present if schema[name] == pl.String]
    parquet = pq.ParquetFile(
        file, metadata=footer, read_dictionary=texts, page_checksum_verification=True
    )
    groups = range(footer.num_row_groups)[share]
    return parquet.read_row_groups(groups, present, use_threads=False)


def as_batch(files: Iterable[pa.Table], schema: Schema) -> pl.DataFrame:
    """What `read_parquet` gave. A column that a file lacks is null."""
    alike = groupby(files, lambda file: file.schema)
    return pl.concat(_converted(pa.concat_tables(each), schema) for _, each in alike)


def _converted(stored: pa.Table, schema: Schema) -> pl.DataFrame:
    present = stored.column_names
    if present and stored[0].num_chunks > _MOST_CHUNKS:
        stored = stored.combine_chunks()
    batch = pl.DataFrame([_column(name, stored[name]) for name in present])
    return batch.select(
        (pl.col(name) if name in present else pl.lit(None)).cast(dtype, strict=False).alias(name)
        for name, dtype in schema.items()
    )


def _column(name: str, column: Any) -> pl.Series:
    if not (pa.types.is_dictionary(column.type) and column.num_chunks):
        return pl.Series(name, column)
    # The gathered strings are views of the dictionary, so each text is in memory once.
    return pl.concat(
        pl.Series(name, chunk.dictionary).gather(pl.Series(chunk.indices))
        for chunk in column.chunks
    )
