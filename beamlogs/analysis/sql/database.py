"""One DuckDB connection, whose tables are batches in a folder that only its owner can enter."""

import contextlib
import json
import os
import re
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import duckdb
import polars as pl

from ...columns.sql.spelling import quoted
from ...engine.spill import needing_room
from ...io.access import PRIVATE
from ...model.errors import BeamlogsError, RunFailed, UsageError, unknown_name
from ...model.tables import TIME, Table
from .names import TABLES, NamedColumns, identifier

# Each needs about 100 MB of the memory before it can spill.
_MOST_THREADS = 4
_ROWS_AT_ONCE = 1 << 16
# DuckDB's types that our tables have under another name. The rest, but for the plain, become text.
_CASTS = {"hugeint": "BIGINT", "uhugeint": "BIGINT", "decimal": "DOUBLE"}
_PLAIN = re.compile(
    r"u?(tiny|small|big)int|u?integer|float|double|boolean|date|timestamp.*|list|struct"
)
_NO_COLUMN = re.compile(
    r'(?:Referenced column|a column named|Column) "(.+?)"(?: not| does|$)', re.M
)
_NO_TABLE = re.compile(r"Table with name (\w+) does not exist")


class SqlDatabase:
    """`declare` the tables, `check` the query, `add` their batches, and then `answer` it."""

    def __init__(self, held: contextlib.ExitStack, timezone: str, memory: str) -> None:
        self._folder = held.enter_context(tempfile.TemporaryDirectory(prefix="beamlogs-sql-"))
        # By table: each file, after what puts it in the order of the logs.
        self._files: dict[str, list[tuple[Any, str]]] = defaultdict(list)
        config: Any = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": os.path.join(self._folder, "spill"),
            "threads": min(pl.thread_pool_size(), _MOST_THREADS),
        }
        self._db = held.enter_context(duckdb.connect(config=config))
        self._db.sql(f"SET TimeZone = {quoted(timezone)}; SET enable_progress_bar = false")
        with _explained(UsageError, "--max_memory"):
            self._db.sql(f"SET memory_limit = {quoted(memory)}")

    def read(self, text: str) -> NamedColumns:
        with _explained(UsageError):
            kinds = [each.type for each in self._db.extract_statements(text)]
            serialize = (
                f"SELECT json_serialize_sql({quoted(text)}, skip_null := true, skip_empty := true)"
            )
            tree = json.loads(self._db.sql(serialize).fetchall()[0][0])
        if kinds != [duckdb.StatementType.SELECT] or tree["error"]:
            raise UsageError(
                "the query must be one SELECT, in which a PIVOT lists its values with IN (...). "
                "To keep its rows, use --output_file."
            )
        return NamedColumns(text, tree)

    def declare(self, table: Table) -> None:
        self._write(table.name, table.empty(), ())
        self._view(table.name)

    def add(self, batch: pl.DataFrame, table: Table) -> Iterable[Any]:
        """Several threads may call it."""
        if batch.height:
            first = batch.select(name for name in ("time", "start", "offset") if name in batch)
            self._write(table.name, table.conform(batch), first.row(0))
        return ()

    def _write(self, table: str, batch: pl.DataFrame, rank: Any) -> None:
        path = os.path.join(self._folder, f"{table}-{uuid.uuid4().hex}.parquet")
        with needing_room("the query's tables"), open(path, "xb", opener=PRIVATE.opener) as file:
            batch.write_parquet(file, compression="lz4", statistics=False)
        self._files[table].append((rank, path))

    def _view(self, table: str) -> None:
        paths = ", ".join(quoted(path) for _, path in sorted(self._files[table]))
        files = f"read_parquet([{paths}], hive_partitioning = false)"
        self._db.sql(f"CREATE OR REPLACE VIEW {table} AS FROM {files}")

    def check(self, text: str, known: Iterable[str], refusals: dict[str, UsageError]) -> None:
        """`known` are the names to suggest, and `refusals` say why some columns cannot be had."""
        with _explained(UsageError):
            try:
                self._relation(text)
            except duckdb.Error as error:
                if found := _NO_TABLE.search(str(error)):
                    raise unknown_name("table", found[1], TABLES) from None
                if not (found := _NO_COLUMN.search(str(error))):
                    raise
                name, offered = found[1], str(error).partition("Candidate bindings:")[2]
                theirs = re.findall(r'([^".]+)"(?:,|$)', offered.partition("\n")[0])
                if name in refusals:
                    raise refusals[name] from None
                if name in (names := {*known, *theirs}) or not names:
                    raise
                raise unknown_name("column", name, names) from None

    def _relation(self, text: str) -> Any:
        """With types that every output has, and no name twice."""
        rows, columns = self._db.sql(text), dict[str, str]()
        for number, (name, kind) in enumerate(zip(rows.columns, rows.types, strict=True), 1):
            cast = _CASTS.get(kind.id, "" if _PLAIN.fullmatch(kind.id) else "VARCHAR")
            while name.lower() in columns:
                name += "_1"
            columns[name.lower()] = f"#{number}{'::' * bool(cast)}{cast} AS {identifier(name)}"
        return rows.project(", ".join(columns.values()))

    def answer(self, text: str) -> Iterator[pl.DataFrame]:
        """At least one batch."""
        with _explained(RunFailed):
            for table in self._files:
                self._view(table)
            reader = self._relation(text).to_arrow_reader(_ROWS_AT_ONCE)
            batches = iter(reader)
            yield _in_utc(pl.DataFrame(next(batches, reader.schema.empty_table())))
            yield from (_in_utc(pl.DataFrame(each)) for each in batches)


def _in_utc(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.with_columns(each.cast(TIME) for each in batch if each.dtype == pl.Datetime)


@contextlib.contextmanager
def _explained(kind: type[BeamlogsError], what: str = "the query") -> Iterator[None]:
    try:
        yield
    # An error among the later rows comes through Arrow.
    except (duckdb.Error, OSError, pl.exceptions.PolarsError) as error:
        cause = str(error).strip().partition("\n\n")[0].replace("\n", " ")
        if "Out of Memory" in cause:
            cause = "it needs more memory than it may use. Raise --max_memory."
        elif "extension" in cause:
            cause += ". sql downloads nothing: it reads CSV, JSON and Parquet files on a disk."
        raise kind(f"{what}: {cause}") from None
