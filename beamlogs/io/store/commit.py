"""The end of a run: from the workers' files to the next ledger, and on to the Delta logs."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from ...model.budget import Budget
from ...model.errors import sealed_failure
from ...model.tables import REJECTS
from ...model.totals import Totals, add_up
from .data_files import DataFiles
from .delta import from_millis, schema_of
from .folder import Snapshot, day_of, name_of
from .ledger import DataFile, Ledger, TableEntry
from .names import TABLES
from .recovery import Recovered, Recovery
from .upkeep import Revision

# How long a file that has left its table stays on the disk, for those who are reading it.
RETIRED_SECONDS = 3600
TRY_AGAIN = "Nothing was added, and nothing is lost: run it again."
_NOT_FOUND = (
    "a log's last record has grown, and its shorter form was not found in the store, "
    "so both may be there"
)
_COUNTS, _COUNTERS = ("lines", "continued", "skipped"), ("formats", "reject_reasons")
_Files = dict[str, list[DataFile]]


@dataclass(frozen=True)
class Commit:
    data: DataFiles
    # The run's ledger as far as it was known before the run: all but files, totals and summary.
    draft: Ledger
    # Whether it differs from the last in more than its number and a later horizon.
    is_news: bool
    # Rows that were stored before their record was whole, and what their lines were counted as.
    taken_back: dict[str, pl.DataFrame]
    uncounted: Totals
    # The damage and the warnings that were found before the run.
    notes: Totals
    budget: Budget
    recovery: Recovery

    def make(self, written: Sequence[DataFile], totals: Totals) -> dict[str, Any]:
        """The run's summary. It is safe to stop at any point, and to do again."""
        folder = self.data.folder
        with folder.writing(), folder.held(self.draft.run):
            snapshot = folder.open()
            folder.complete(snapshot.ledger, snapshot.logs)
            if snapshot.ledger.run == self.draft.run:
                return snapshot.ledger.summary
            self._check(snapshot, written, totals)
            ledger, unmerged, files = self._revise(snapshot, written, totals)
            has_changed = any(each.changed_by == ledger.number for each in ledger.tables.values())
            has_changed |= files != unmerged
            if self.is_news or has_changed or ledger.tried != self.draft.tried:
                if not folder.commit(ledger):
                    raise self._overtaken()
                folder.complete(ledger, snapshot.logs)
                # No ledger needs this: a table that misses it has the same rows, in more files.
                for name, log in snapshot.logs.items():
                    folder.merge(log, unmerged[name], files[name])
                folder.sweep(ledger, files)
            elif ledger.retired != snapshot.ledger.retired:
                folder.sweep(replace(snapshot.ledger, retired=ledger.retired), files)
            return ledger.summary

    def _overtaken(self) -> Exception:
        return sealed_failure(
            f"another run wrote to {self.data.folder.root} meanwhile. {TRY_AGAIN}"
        )

    def _check(self, snapshot: Snapshot, written: Sequence[DataFile], totals: Totals) -> None:
        if snapshot.ledger.number != self.draft.number - 1:
            raise self._overtaken()
        for source, cause in totals.damaged.items():
            raise sealed_failure(f"{source} could not be read to its end: {cause}. {TRY_AGAIN}")
        self.budget.check_whole(totals)
        sizes = self.data.folder.data_files() if written else {}
        if any(sizes.get(name_of(file)) != file.size for file in written):
            raise sealed_failure(
                f"files that this run wrote are missing from {self.data.folder.root}. Every worker "
                "must see this folder. Nothing was added."
            )

    def _revise(
        self, snapshot: Snapshot, written: Sequence[DataFile], totals: Totals
    ) -> tuple[Ledger, _Files, _Files]:
        """The next ledger, and the tables' files before and after the small ones are merged."""
        draft, now = self.draft, int(time.time())
        entries, files, added, removed = {}, {}, Counter[str](), Counter[str]()
        expired, unmerged, gone = Counter[str](), {}, set[DataFile]()
        recovered = Recovered()
        # The rejects come first, since some may move to the other tables.
        for name in sorted(draft.tables, key=lambda name: name != REJECTS.name):
            entry = draft.tables[name]
            moved = [file for file in recovered.files if file.table == name]
            revision = Revision(self.data, schema_of(entry), [*snapshot.files[name], *moved])
            added[name] += _rows(moved)
            if name in self.taken_back:
                added[name] -= (found := revision.take_back(self.taken_back[name]))
                is_whole = snapshot.ledger.horizon is None and not snapshot.ledger.where
                if found < self.taken_back[name].height and is_whole:
                    totals.warnings.add(_NOT_FOUND)
            if name == REJECTS.name:
                recovered = self.recovery.move(revision, draft.horizon)
                removed[name] -= recovered.reasons.total()
            new = [file for file in written if file.table == name]
            revision.files += new
            added[name] += _rows(new)
            if draft.horizon is not None:
                expired += revision.expire(draft.horizon)
            removed[name] += entry.rows + added[name] - _rows(revision.files)
            unmerged[name] = list(revision.files)
            is_wider = entry.columns != snapshot.ledger.tables[name].columns
            entries[name] = revised(
                entry, snapshot.files[name], unmerged[name], draft.number, is_wider
            )
            revision.compact()
            files[name] = revision.files
            gone |= {*snapshot.files[name], *unmerged[name]} - set(revision.files)
        # With the older records, every file goes at once that may hold a copy of them.
        horizon = (
            str(from_millis(draft.horizon).date()) if removed.total() and draft.horizon else ""
        )
        retired = {
            name: since
            for name, since in (draft.retired | dict.fromkeys(map(name_of, gone), now)).items()
            if now - since < RETIRED_SECONDS and day_of(name) > horizon
        }
        totals.warnings |= recovered.totals.warnings
        ledger = replace(
            draft,
            tables={name: entries[name] for name in draft.tables},
            retired=retired,
            forgotten=[file for file in draft.forgotten if file.day >= horizon],
            totals=self._add_up(totals, expired, recovered),
            tried=self.recovery.tried(draft.tried, files[REJECTS.name]),
            summary=self.summary(totals, added, removed, files, recovered.reasons.total()),
        )
        return ledger, unmerged, files

    def _add_up(
        self, totals: Totals, expired: Counter[str], recovered: Recovered
    ) -> dict[str, Any]:
        whole = add_up([stored_totals(self.draft), totals, recovered.totals])
        less = Totals(lines=expired.total(), reject_reasons=expired + recovered.reasons)
        less.add(self.uncounted)
        kept = {key: getattr(whole, key) - getattr(less, key) for key in (*_COUNTS, *_COUNTERS)}
        # What --keep has left out follows from the rows that are there. These never were.
        own = (whole.filtered - less.filtered)["subrequests"]
        return kept | ({"filtered": Counter(subrequests=own)} if own else {})

    def summary(
        self,
        totals: Totals,
        added: Counter[str],
        removed: Counter[str],
        files: dict[str, list[DataFile]],
        recovered: int = 0,
    ) -> dict[str, Any]:
        """That of `summary.json`, where `tables` has the rows that were added, and `store`."""
        whole = Totals()
        whole.add(totals)
        whole.add(self.notes)
        times = [
            t for each in files.values() for f in each for t in (f.first, f.last) if t is not None
        ]
        store = {
            "rows": {name: _rows(files[name]) for name in TABLES},
            "removed": {name: removed[name] for name in TABLES},
            "recovered": recovered,
            "bytes": sum(file.size for each in files.values() for file in each),
            "first": _iso(min(times, default=None)),
            "last": _iso(max(times, default=None)),
            "horizon": _iso(self.draft.horizon),
        }
        return whole.summary({name: added[name] for name in TABLES}) | {"store": store}


def revised(
    entry: TableEntry,
    before: list[DataFile],
    after: list[DataFile],
    run: int,
    is_wider: bool = False,
) -> TableEntry:
    """A table's entry once the run of that number has changed its files, or added columns."""
    added, removed = (
        sorted(set(a) - set(b), key=name_of) for a, b in ((after, before), (before, after))
    )
    entry = replace(entry, rows=_rows(after), added=added, removed=removed)
    if added or removed or is_wider:
        return replace(entry, changed_by=run, changed_before=entry.changed_by)
    return entry


def stored_totals(ledger: Ledger) -> Totals:
    counters: dict[str, Any] = {
        key: Counter(ledger.totals.get(key)) for key in (*_COUNTERS, "filtered")
    }
    return Totals(**ledger.totals | counters)


def _iso(millis: int | None) -> str | None:
    return None if millis is None else from_millis(millis).isoformat()


def _rows(files: Sequence[DataFile]) -> int:
    return sum(file.rows for file in files)
