"""One run that adds logs to a store: what there is to read, and what the workers do with it."""

import contextlib
import datetime as dt
import json
import os
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from typing import Any

import polars as pl

from .columns.masking import mask_batch, mask_totals
from .io.found import FileGone
from .io.listing import list_files
from .io.log_file import LogFile
from .io.pipes import is_pipe
from .io.planning import plan_reading
from .io.reading import ReadingRules
from .io.sql import DAY_COLUMN
from .io.store.as_input import pass_stores_by, store_at
from .io.store.commit import TRY_AGAIN, Commit
from .io.store.data_files import DataFiles
from .io.store.delta import type_name
from .io.store.folder import Snapshot
from .io.store.ledger import KnownLog
from .io.store.overlap import Rereader, Rows, find_resumption, holds_all
from .io.store.survey import Growth, Survey, Text
from .io.store.writer import WritingRules
from .io.tasks import BLOCK_BYTES, Piece, Task
from .model.budget import Budget
from .model.errors import RunFailed, UsageError
from .model.options import ParseOptions
from .model.tables import REJECTS, Table
from .model.totals import Totals
from .model.values import Names, to_duration, to_names
from .parsing.parser import Parsed, Parser
from .storages import Storages


@dataclass(frozen=True)
class Work:
    """All that the workers need."""

    tasks: list[Task]
    rules: WritingRules
    commit: Commit
    # Of the text that is to be read, for a progress bar.
    stored_bytes: int


def _masked(parsed: Parsed) -> Parsed:
    records = {name: mask_batch(batch, name) for name, batch in parsed.records.items()}
    return replace(parsed, records=records, totals=mask_totals(parsed.totals))


class Ingestion:
    def __init__(
        self,
        paths: Names,
        store: str | os.PathLike[str],
        options: ParseOptions | None = None,
        *,
        keep: str | dt.timedelta | None = None,
        anonymize_ip: bool = False,
        exclude: Sequence[str] = (),
        max_bad_records: int | None = None,
        split_bytes: int | None = None,
    ) -> None:
        self._paths, self._exclude = to_names(paths), to_names(exclude)
        self._options, self._anonymize = options or ParseOptions(), anonymize_ip
        self._keep = None if keep is None else to_duration(keep)
        self._max_bad_records, self._split_bytes = max_bad_records, split_bytes
        self._storages, self._run = Storages(), uuid.uuid4().hex
        self._folder = store_at(os.fspath(store), self._storages)
        self._is_held = False
        if any(map(is_pipe, self._paths)):
            raise UsageError(
                "ingest reads a log more than once, which a pipe does not allow: save it to a file"
            )

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Wait for other runs, and keep them waiting. Without it, the later of two runs fails."""
        folder = self._folder
        is_new = "://" not in folder.root and not os.path.exists(folder.root)
        with contextlib.ExitStack() as stack:
            stack.callback(self._leave, is_new)
            with self._refusing():
                folder.check()
                stack.enter_context(folder.held(self._run))
            self._is_held = True
            yield

    def _leave(self, is_new: bool) -> None:
        self._is_held = False
        if is_new:
            # A refused run leaves no folder behind.
            with contextlib.suppress(OSError):
                os.rmdir(self._folder.root)

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        from deltalake.exceptions import DeltaError

        try:
            yield
        except FileGone as gone:
            raise RunFailed(f"cannot read {gone.filename}: {gone.strerror}. {TRY_AGAIN}") from None
        except (OSError, DeltaError) as error:
            cause = getattr(error, "strerror", None) or error
            raise RunFailed(f"cannot use the store {self._folder.root}: {cause}") from None

    def plan(self) -> Work:
        with self._refusing():
            snapshot = self._folder.open()
            self._folder.check_files(snapshot)
            if snapshot.ledger.number and snapshot.ledger.anonymize_ip != self._anonymize:
                made, cure = ("without", "leave it out") if self._anonymize else ("with", "give it")
                raise UsageError(
                    f"the store {self._folder.root} was made {made} --anonymize_ip, and cannot mix "
                    f"whole and masked addresses: {cure}, or choose another --store"
                )
            work = _Planner(self, snapshot).work()
            self._folder.mark()
            if self._is_held:
                # What killed runs left may be all that fills the disk.
                self._clear_up(snapshot)
            return work

    def _clear_up(self, snapshot: Snapshot) -> None:
        self._folder.complete(snapshot.ledger, snapshot.logs)
        self._folder.sweep(snapshot.ledger, snapshot.files)

    def discard(self) -> None:
        """Remove what a failed run has written, as far as the storage lets it."""
        with (
            contextlib.suppress(RunFailed, UsageError),
            self._refusing(),
            self._folder.held(self._run),
        ):
            self._clear_up(self._folder.open())

    def summary(self, work: Work) -> dict[str, Any]:
        """That of a run which has ended, as long as the store is held."""
        with self._refusing():
            if (ledger := self._folder.ledger()).run == self._run:
                return ledger.summary
            return work.commit.summary(Totals(), Counter(), Counter(), self._folder.open().files)


class _Planner:
    def __init__(self, run: Ingestion, snapshot: Snapshot) -> None:
        self._run, self._snapshot, self._now = run, snapshot, dt.datetime.now(dt.UTC)
        self._data = DataFiles(run._folder, run._run, self._now.date())
        self._parser = Parser(run._options)
        self._options = list(snapshot.ledger.options)
        if (
            given := json.loads(json.dumps(asdict(run._options), default=str))
        ) not in self._options:
            self._options.append(given)
        self._given = self._options.index(given)
        self._rereader = cache(self._new_rereader)
        self._notes, self._uncounted, self._formats = Totals(), Totals(), set[str]()
        self._taken_back: list[Rows] = []

    def work(self) -> Work:
        run, last = self._run, self._snapshot.ledger
        files = list_files(run._paths, run._storages, run._exclude)
        pass_stores_by(files, run._storages)
        survey = Survey(
            files, last.logs, self._given, run._storages, run._options.encoding, self._is_held
        )
        self._notes.add(Totals(damaged=survey.damaged, warnings=survey.warnings | files.warnings))
        pieces = list(map(self._piece, survey.growths))
        plan = plan_reading(pieces, run._storages, self._parser, run._split_bytes)
        tables = [self._table(name, {*plan.formats, *self._formats}) for name in ("hits", "events")]
        entries = {
            table.name: replace(last.tables[table.name], columns=self._columns(table))
            for table in (*tables, REJECTS)
        }
        draft = replace(
            last,
            number=last.number + 1,
            run=run._run,
            anonymize_ip=run._anonymize,
            horizon=self._horizon(),
            tables=entries,
            options=self._options,
            logs=survey.logs,
        )
        taken_back = {
            name: pl.concat(rows[name] for rows in self._taken_back if name in rows)
            for name in set().union(*self._taken_back)
        }
        budget = Budget(run._max_bad_records, plan.most_lines)
        is_news = survey.logs != last.logs
        commit = Commit(
            self._data, draft, is_news, taken_back, self._uncounted, self._notes, budget
        )
        block_bytes = min(run._split_bytes or BLOCK_BYTES, BLOCK_BYTES)
        new_parser = partial(Parser, run._options)
        rules = ReadingRules(run._storages, new_parser, tables, budget, block_bytes, frozenset())
        size = sum(g.text.file.size * (1 - g.start / g.text.length) for g in survey.growths)
        writing = WritingRules(
            rules, self._data, draft.horizon, _masked if run._anonymize else None
        )
        return Work(plan.tasks, writing, commit, int(size))

    def _horizon(self) -> int | None:
        horizon, keep = self._snapshot.ledger.horizon, self._run._keep
        if keep is None:
            return horizon
        return max(int((self._now.timestamp() - keep.total_seconds()) * 1000), horizon or 0)

    def _new_rereader(self, options: int) -> Rereader:
        parser = (
            self._parser
            if options == self._given
            else Parser(ParseOptions(**self._options[options]))
        )
        mask = mask_batch if self._run._anonymize else lambda rows, table: rows
        return Rereader(self._run._storages, parser, mask)

    def _reread(
        self, file: Piece, log: KnownLog, start: int, end: int
    ) -> Iterator[tuple[Rows, Totals]]:
        for rows, totals in self._rereader(log.options).rows(file, start, end):
            if totals.damaged:
                raise FileGone(file.source)
            yield rows, totals

    def _is_held(self, text: Text, log: KnownLog) -> bool:
        blocks = (rows for rows, _ in self._reread(text.file, log, 0, text.length))
        return holds_all(self._snapshot, self._data, blocks, text.is_cut)

    def _piece(self, growth: Growth) -> Piece:
        file, before, start = growth.text.file, growth.before, growth.start
        if before:
            with LogFile(
                partial(file.open, self._run._storages), self._run._options.encoding
            ) as log:
                start, ahead = find_resumption(log, file.source, start, self._parser.find_record)
            self._formats.update(self._parser.survey([ahead])[0])
            if start < before.length:
                for rows, totals in self._reread(
                    replace(file, source=before.source), before, start, before.length
                ):
                    self._taken_back.append(rows)
                    self._uncounted.add(replace(totals, examples=[], warnings=set()))
            if before.options != self._given:
                self._notes.warnings.add(
                    f"the start of {file.source} was stored with other flags for parsing. "
                    "These hold for its new lines only."
                )
        return replace(file, within=(start, growth.text.length))

    def _table(self, name: str, formats: set[str]) -> Table:
        """With the own columns of the formats, old and new, as far as they fit the store's."""
        ledger = self._snapshot.ledger
        table = self._parser.table(name, {*formats, *ledger.totals.get("formats", ())})
        stored = ledger.tables[name].columns
        taken = {column.lower(): column for column in stored} | {DAY_COLUMN: ""}
        fitting = [
            column
            for column, dtype in table.schema.items()
            if (kind := type_name(dtype))
            and stored.get(column, kind) == kind
            and taken.setdefault(column.lower(), column) == column
        ]
        if formats:
            self._notes.warnings.update(
                f"the field {column} clashes with a column of the store, and is in `extra`"
                for column in table.schema.keys() - set(fitting)
            )
        return table.select(fitting)

    def _columns(self, table: Table) -> dict[str, str]:
        new = {name: str(type_name(dtype)) for name, dtype in table.schema.items()}
        return self._snapshot.ledger.tables[table.name].columns | new
