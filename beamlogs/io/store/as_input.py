"""A store as the input of a command."""

import datetime as dt
from collections import Counter
from collections.abc import Mapping

import numpy as np
import polars as pl

from ...model.errors import UsageError
from ...model.tables import EVENTS, HITS, REJECTS
from ...parsing.lines import Numbers
from ..stored import Part, StoredTables
from ..tasks import Piece
from .commit import stored_totals
from .contents import StoreContents
from .data_files import DataFiles
from .delta import from_millis, schema_of
from .finding import StorageFor
from .folder import StoreFolder, name_of
from .ledger import DataFile
from .writer import Intake

_MASKED = (
    "the store's addresses are masked to their /24 or /48, so each client stands for a network, "
    "and fewer visitors are counted"
)


def open_store(
    folder: StoreFolder, storage_for: StorageFor, intake: Intake, with_logs: bool
) -> StoreContents:
    """`with_logs` is needed to compare it with other input."""
    try:
        snapshot = folder.open(with_logs)
    except OSError as error:
        raise UsageError(
            f"cannot open the store {folder.root}: {error.strerror or error}"
        ) from None
    data = DataFiles(folder, "", dt.date.min)
    return StoreContents(snapshot, data, storage_for, intake)


def as_tables(store: StoreContents, passed: Mapping[DataFile, list[Numbers]]) -> StoredTables:
    """Without the rows of these numbers, which the run reads elsewhere."""
    snapshot, folder = store.snapshot, store.data.folder
    totals = stored_totals(snapshot.ledger)
    ledger, parts = snapshot.ledger, []
    for file in (file for files in snapshot.files.values() for file in files):
        path = folder.path(name_of(file))
        span = (
            None
            if file.first is None or file.last is None
            else (from_millis(file.first), from_millis(file.last))
        )
        rows = np.unique(np.concatenate(passed.get(file) or [np.zeros(0, int)])).astype(int)
        piece = Piece(path, path, file.size)
        parts.append(Part(piece, file.table, file.rows - len(rows), span, _ranges(rows)))
        if len(rows) and file.table == REJECTS.name:
            reasons = store.data.read(file, {"reason": pl.String})["reason"].gather(rows)
            totals.reject_reasons -= Counter(dict(reasons.value_counts().rows()))
            totals.lines -= len(rows)
        elif len(rows):
            totals.filtered["repeated"] += len(rows)
    totals.accepted = totals.rejected
    kept = sum(ledger.tables[table.name].rows for table in (HITS, EVENTS))
    cause = "where" if ledger.where else "forget" if ledger.horizon is None else "keep"
    totals.filtered += Counter(forget=ledger.forgotten_records)
    gone = totals.records - kept - ledger.forgotten_records - totals.filtered["subrequests"]
    totals.filtered += Counter({cause: gone})
    if ledger.where:
        totals.warnings.add(f"the store was filled with --where: {'; '.join(ledger.where)}")
    if ledger.redact:
        totals.warnings.add("the store was made with --redact, and has no users or cookies")
    if ledger.anonymize_ip:
        totals.warnings.add(_MASKED)
    schemas = {t.name: {**t.schema, **schema_of(ledger.tables[t.name])} for t in (HITS, EVENTS)}
    return StoredTables(schemas, parts, totals)


def _ranges(rows: Numbers) -> tuple[tuple[int, int], ...]:
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if len(rows) else ()
    return tuple((int(run[0]), int(run[-1]) + 1) for run in runs)
