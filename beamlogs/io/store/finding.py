"""Tell which paths are stores. A run that has none imports no more of this package."""

import os
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ...model.errors import UsageError
from ..storage import Storage
from ..tasks import Piece
from .names import FORGOTTEN, LEDGERS, LOCK, MARKER, TABLES

if TYPE_CHECKING:
    from .folder import StoreFolder

_FOLDERS = "|".join([*TABLES, FORGOTTEN])
# A file that may be a store's, and the store's root.
_INSIDE = re.compile(
    rf"(.*)/(?:{MARKER}|{LOCK}|{LEDGERS}/[^/]+|(?:{_FOLDERS})/(?:_delta_log|dt=[^/]+)/[^/]+)"
)

StorageFor = Callable[[str], Storage]


def store_at(path: str, storage_for: StorageFor) -> "StoreFolder":
    from .folder import StoreFolder

    storage = storage_for(path)
    return StoreFolder(storage, storage.resolve(path).rstrip("/") or "/")


def find_stores(paths: Sequence[str], storage_for: StorageFor) -> dict[str, "StoreFolder"]:
    """Those of the paths that name a store."""
    folders = {
        p: store_at(p, storage_for)
        for p in paths
        if "://" in p
        or any(os.path.lexists(os.path.expanduser(f"{p}/{n}")) for n in (MARKER, LEDGERS))
    }
    try:
        return {path: folder for path, folder in folders.items() if _is_store(folder)}
    except OSError as error:
        raise UsageError(f"cannot list '{' '.join(folders)}': {error}") from None


def _is_store(folder: "StoreFolder") -> bool:
    return "*" not in folder.root.partition("://")[2] and folder.is_store()


def pass_stores_by(files: list[Piece], storage_for: StorageFor) -> None:
    """A store's files mean nothing by themselves: some are no longer, or not yet, in a table."""
    roots = {file: found[1] for file in files if (found := _INSIDE.fullmatch(file.path))}
    stores = {root for root in set(roots.values()) if store_at(root, storage_for).is_store()}
    files[:] = [file for file in files if roots.get(file) not in stores]
    if stores and not files:
        raise UsageError(
            f"{min(stores)} is a store, and its files are no logs. To read its records, give that "
            "very folder to a command such as report or top."
        )
