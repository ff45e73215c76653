"""Look into an output folder."""

import json
import os
from collections.abc import Iterator
from typing import Any

import polars as pl

from ..engine.in_order import in_order
from ..engine.ordering import ordered
from ..io.encoding import decode_part
from ..io.folder import SUMMARY
from ..io.storages import output_folder
from ..model.tables import REJECTS, Table

_PARTS_SORTED = 3


class Results:
    """An output folder that a command or `WriteTables` writes, local or in a bucket."""

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self._folder = output_folder(directory)

    def path(self, name: str = "") -> str:
        """The full path of the folder, or of a file in it, such as `report.html`."""
        return self._folder.path(name) if name else self._folder.root

    def exist(self) -> bool:
        """Whether a run has published its results here."""
        return self._folder.storage.exists(self.path(SUMMARY))

    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return json.loads(self._folder.read(SUMMARY))

    def read(self, name: str) -> bytes:
        """The content of a file in the folder, such as `summary.md`."""
        return self._folder.read(name)

    def stream_settings(self) -> dict[str, str]:
        """The settings with which a stream took the folder, if one has."""
        return dict(self._folder.stream_manifest().get("settings", {}))

    def head(self, table: str, rows: int = 10, declared: Table | None = None) -> pl.DataFrame:
        """The first rows of a bounded run's table, to show.

        Times are text, and so is all of a CSV but the numbers that `declared` tells of.
        """
        found = pl.DataFrame()
        for part in (name for name in self._folder.files() if name.startswith(f"{table}/")):
            more = decode_part(self._folder.read(part), part.rpartition(".")[2], rows - len(found))
            found = pl.concat([found, more], how="diagonal_relaxed")
            if len(found) >= rows:
                break
        types = pl.Schema(declared.schema if declared else {})
        numbers = {k: v for k, v in types.items() if v.is_numeric() and k in found.columns}
        return found.cast(pl.Schema(numbers), strict=False)

    def batches(self, table: Table, limit: int | None = None) -> Iterator[pl.DataFrame]:
        """A bounded run's Parquet table in its order, or its first `limit` rows."""
        names = [name for name in self._folder.files() if name.startswith(f"{table.name}/")]
        parts = (table.conform(pl.read_parquet(self._folder.read(name))) for name in names)
        # Many records are left in the order in which they were read, as sorting would gain little.
        if table.order == REJECTS.order and len(names) > _PARTS_SORTED and limit is None:
            return (ordered(part, table) for part in parts)
        return in_order(parts, table, limit)
