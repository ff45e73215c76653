"""Remove rows from a store and from its disk, in one commit."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from ...model.tables import REJECTS
from .commit import revised, stored_totals
from .data_files import DataFiles
from .delta import schema_of
from .folder import Snapshot
from .forgotten import is_within, reasons_of, traces
from .ledger import DataFile, Ledger, Period
from .names import FORGOTTEN
from .upkeep import Revision

# Which rows of a file go. It gets a function that reads the named columns, or else all.
Chooser = Callable[[DataFile, Callable[..., pl.DataFrame]], pl.Series | None]


class Erasure:
    """`rows` counts what is chosen, by table. Nothing is changed before `make`."""

    def __init__(self, snapshot: Snapshot, data: DataFiles, choose: Chooser) -> None:
        self._snapshot, self._data, self._choose = snapshot, data, choose
        self.rows, self._files = dict.fromkeys(snapshot.files, 0), list[DataFile]()
        for file in (file for files in snapshot.files.values() for file in files):
            if (chosen := self._chosen(file)) is not None and chosen.any():
                self.rows[file.table] += int(chosen.sum())
                self._files.append(file)

    def _chosen(self, file: DataFile) -> pl.Series | None:
        return self._choose(file, lambda names=None: self._read(file, names))

    def _read(self, file: DataFile, names: set[str] | None = None) -> pl.DataFrame:
        schema = schema_of(self._snapshot.ledger.tables[file.table])
        return self._data.read(file, {k: v for k, v in schema.items() if not names or k in names})

    def make(self, draft: Ledger, period: Period | None) -> None:
        """For the holder of the lock. All records of `period` are among the chosen."""
        snapshot, data, folder = self._snapshot, self._data, self._data.folder
        revisions = {name: Revision(data, {}, files) for name, files in snapshot.files.items()}
        left, reasons = list(draft.forgotten), Counter[str]()
        for file in self._files:
            rows, chosen = self._read(file), self._chosen(file)
            assert chosen is not None
            revisions[file.table].rewrite([file], rows.filter(~chosen))
            gone = rows.filter(chosen)
            if file.table == REJECTS.name:
                reasons += reasons_of(gone)
            elif period:
                gone = gone.filter(~is_within(period))
            if gone.height:
                left.append(data.write_day(FORGOTTEN, file.day, traces(file.table, gone)))
        files = {name: revision.files for name, revision in revisions.items()}
        totals, number = stored_totals(draft), draft.number + 1
        lines = {"reject_reasons": totals.reject_reasons - reasons}
        ledger = replace(
            draft,
            number=number,
            run=data.run,
            tables={
                name: revised(entry, snapshot.files[name], files[name], number)
                for name, entry in draft.tables.items()
            },
            totals=draft.totals | lines | {"skipped": totals.skipped + reasons.total()},
            # A file that has left its table may have copies of the rows.
            retired={},
            summary={},
            forgotten=left,
            forgotten_periods=[*draft.forgotten_periods, *filter(None, [period])],
            forgotten_records=draft.forgotten_records + sum(self.rows.values()) - reasons.total(),
            forgotten_by=number,
        )
        if not folder.commit(ledger):
            raise FileExistsError("another run wrote to it meanwhile, and nothing was removed")
        folder.complete(ledger, snapshot.logs)
        folder.sweep(ledger, files)
