"""Look into an output folder."""

import json
import os
from typing import Any

import polars as pl

from .io.encoding import decode_part
from .io.folder import SUMMARY, OutputFolder
from .storages import storage_for


class Results:
    """An output folder that a command or `WriteTables` writes, local or in a bucket."""

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        storage = storage_for(os.fspath(directory))
        self._folder = OutputFolder(storage, storage.resolve(os.fspath(directory)))

    def path(self, name: str = "") -> str:
        """The full path of the folder, or of a file in it, such as `report.html`."""
        return self._folder.path(name) if name else self._folder.root

    def exist(self) -> bool:
        """Whether a run has published its results here."""
        return self._folder.storage.exists(self.path(SUMMARY))

    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return json.loads(self._folder.read(SUMMARY))

    def head(self, table: str, rows: int = 10) -> pl.DataFrame:
        """The first rows of a bounded run's table, to show. Times, and all of a CSV, are text."""
        part = next((name for name in self._folder.files() if name.startswith(f"{table}/")), None)
        if part is None:
            return pl.DataFrame()
        return decode_part(self._folder.read(part), part.rpartition(".")[2], rows)
