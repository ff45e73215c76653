"""A store as the input of a command."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence

from ...model.errors import UsageError
from ...model.tables import EVENTS, HITS
from ..listing import Listing
from ..storage import Storage
from ..stored import Part, StoredTables
from ..tasks import Piece
from .commit import stored_totals
from .delta import from_millis, schema_of
from .folder import StoreFolder, name_of
from .ledger import MARKER

# A file that may be a store's, and the store's root.
_INSIDE = re.compile(
    rf"(.*)/(?:{MARKER}|_ingest\.lock|_ledger/[^/]+|(?:hits|events|rejects)/(?:_delta_log|dt=[^/]+)/[^/]+)"
)
_MASKED = (
    "the store's addresses are masked to their /24 or /48, so each client stands for a network, "
    "and fewer visitors are counted"
)

StorageFor = Callable[[str], Storage]


def store_at(path: str, storage_for: StorageFor) -> StoreFolder:
    storage = storage_for(path)
    return StoreFolder(storage, storage.resolve(path).rstrip("/") or "/")


def find_stores(paths: Sequence[str], storage_for: StorageFor) -> dict[str, StoreFolder]:
    """Those of the paths that name a store."""
    folders = {
        p: store_at(p, storage_for)
        for p in paths
        if "://" in p or os.path.isdir(os.path.expanduser(p))
    }
    try:
        return {path: folder for path, folder in folders.items() if _is_store(folder)}
    except OSError as error:
        raise UsageError(f"cannot list '{' '.join(folders)}': {error}") from None


def _is_store(folder: StoreFolder) -> bool:
    return "*" not in folder.root.partition("://")[2] and folder.is_store()


def pass_stores_by(files: Listing, storage_for: StorageFor) -> None:
    """A store's files mean nothing by themselves: some are no longer, or not yet, in a table."""
    roots = {file: found[1] for file in files if (found := _INSIDE.fullmatch(file.path))}
    stores = {root for root in set(roots.values()) if store_at(root, storage_for).is_store()}
    files[:] = [file for file in files if roots.get(file) not in stores]
    if stores and not files:
        raise UsageError(
            f"{min(stores)} is a store, and its files are no logs. To read its records, give that "
            "very folder to a command such as report or top."
        )


def read_store(folder: StoreFolder) -> StoredTables:
    try:
        snapshot = folder.open()
    except OSError as error:
        raise UsageError(
            f"cannot open the store {folder.root}: {error.strerror or error}"
        ) from None
    ledger, parts = snapshot.ledger, []
    for file in (file for files in snapshot.files.values() for file in files):
        path = folder.path(name_of(file))
        span = (
            None
            if file.first is None or file.last is None
            else (from_millis(file.first), from_millis(file.last))
        )
        parts.append(Part(Piece(path, path, file.size), file.table, file.rows, span))
    totals = stored_totals(ledger)
    totals.accepted = totals.rejected
    kept = sum(ledger.tables[table.name].rows for table in (HITS, EVENTS))
    totals.filtered += Counter(keep=totals.records - kept)
    if ledger.anonymize_ip:
        totals.warnings.add(_MASKED)
    schemas = {t.name: {**t.schema, **schema_of(ledger.tables[t.name])} for t in (HITS, EVENTS)}
    return StoredTables(schemas, parts, totals)
