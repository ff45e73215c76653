"""One run that adds logs to a store: hold it, plan and commit the work, or clear up after it."""

import contextlib
import datetime as dt
import os
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from ..columns.masking import Masking
from ..engine.flow import Flow, Output, Step
from ..engine.news import announce, count_metrics
from ..io.access import Access
from ..io.found import FileGone
from ..io.listing import Listing, list_files
from ..io.pipes import is_pipe, spool
from ..io.storage import LocalStorage
from ..io.storages import Storages
from ..io.store.commit import TRY_AGAIN, Commit
from ..io.store.finding import pass_stores_by, store_at
from ..io.store.folder import Snapshot
from ..io.store.ledger import DataFile
from ..io.store.planner import Planner, Request, Work
from ..io.store.writer import Writer, WritingRules
from ..io.tasks import Piece, Task
from ..model.errors import RunFailed, UnreadableFiles, UsageError, unseal
from ..model.options import ParseOptions
from ..model.totals import Totals, add_up
from ..model.values import Names, to_names, to_period
from .intake import intake
from .reading import count_lines


class Ingestion:
    """The driver's part of `Ingest`, whose arguments it takes."""

    def __init__(
        self,
        paths: Names,
        store: str | os.PathLike[str],
        options: ParseOptions | None = None,
        *,
        keep: str | dt.timedelta | None = None,
        where: Names = (),
        anonymize_ip: bool = False,
        redact: bool = False,
        exclude: Sequence[str] = (),
        max_bad_records: int | None = None,
        split_bytes: int | None = None,
    ) -> None:
        self._paths, self._exclude, self._is_held = to_names(paths), to_names(exclude), False
        storages, self._masking = Storages(), Masking(anonymize_ip, redact)
        # From `Arrivals`: more files, and the positions that are committed with their lines.
        self.kept, self.positions = list[Piece](), dict[str, Any]()
        self._folder = store_at(os.fspath(store), storages)
        self._request = Request(
            self._folder,
            storages,
            uuid.uuid4().hex,
            options or ParseOptions(),
            None if keep is None else to_period(keep),
            intake,
            max_bad_records,
            split_bytes,
            to_names(where),
            anonymize_ip,
            redact,
        )

    @contextlib.contextmanager
    def held(self, on_wait: Callable[[str], object] = str) -> Iterator[None]:
        """Wait for other runs, and keep them waiting. Apply it and run the pipeline within.

        `on_wait` is told, in a sentence, if there is a run to wait for.
        """
        on_disk = [path for path in self._paths if "://" not in path]
        # The lock makes a new store's folder, before there is a plan. That gives any refusal.
        with contextlib.suppress(UsageError):
            self._limit(self._files(on_disk) if on_disk else ())
        folder = self._folder
        is_new = "://" not in folder.root and not os.path.exists(folder.root)
        with contextlib.ExitStack() as stack:
            stack.callback(self._leave, is_new)
            with self._refusing():
                folder.check()
                stack.enter_context(folder.held(self._request.run, on_wait))
            self._is_held = True
            yield

    def _limit(self, files: Sequence[Piece], must_exist: bool = False) -> None:
        """Upkeep merges old rows with new, so the ledger passes on what earlier logs allowed."""
        if isinstance(self._folder.storage, LocalStorage):
            paths = [*(file.path for file in files), *self._folder.ledger_files()]
            self._folder = replace(self._folder, storage=LocalStorage(Access.of(paths, must_exist)))
            self._request = replace(self._request, folder=self._folder)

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

    def plan(self, now: dt.datetime | None = None) -> Work:
        # `now` dates the run: its rejects, and what `keep` counts back from.
        now = now or dt.datetime.now(dt.UTC)
        with self._refusing():
            snapshot = self._folder.open(with_logs=True)
            self._folder.check_files(snapshot)
            for flag, is_given in vars(self._masking).items():
                if snapshot.ledger.number and getattr(snapshot.ledger, flag) != is_given:
                    made, cure = ("without", "leave it out") if is_given else ("with", "give it")
                    raise UsageError(
                        f"the store {self._folder.root} was made {made} --{flag}, and cannot mix "
                        f"whole and masked records: {cure}, or choose another --store"
                    )
            work = self._plan_readable(snapshot, now)
            draft = replace(work.commit.draft, positions=snapshot.ledger.positions | self.positions)
            is_news = work.commit.is_news or draft.positions != snapshot.ledger.positions
            commit = replace(work.commit, draft=draft, is_news=is_news)
            self._work = work = replace(work, commit=commit)
            self._folder.mark()
            if self._is_held:
                # What killed runs left may be all that fills the disk.
                self._clear_up(snapshot)
            return work

    def _plan_readable(self, snapshot: Snapshot, now: dt.datetime) -> Work:
        """The ledger takes no note of a file that is left out, so every run tries it again."""
        files, left_out = self._files(self._paths), Totals()
        self._limit(files, must_exist=True)
        while True:
            try:
                work = Planner(self._request, snapshot, now).work(files)
            except UnreadableFiles as error:
                readable = [file for file in files if file.source not in error.causes]
                if len(readable) in (0, len(files)):
                    raise
                files[:] = readable
                left_out.damaged |= dict.fromkeys(
                    error.causes, "it cannot be read, and was left out"
                )
                left_out.warnings.update(error.causes.values())
            else:
                # A cause may quote a line.
                work.commit.notes.add(self._masking.totals(left_out))
                return work

    def _files(self, paths: Sequence[str]) -> Listing:
        storage_for = self._request.storage_for
        named = [path for path in paths if not is_pipe(path)]
        is_listed = named or not (paths or self.kept)
        files = list_files(named, storage_for, self._exclude) if is_listed else Listing()
        pass_stores_by(files, storage_for)
        # A new store among the logs has its lock before it is known for a store.
        files[:] = [
            *(f for f in files if not f.path.startswith(self._folder.path(""))),
            *self._piped,
            *self.kept,
        ]
        return files

    @cached_property
    def _piped(self) -> list[Piece]:
        """A pipe gives its lines once, and a run may be planned again."""
        return [spool(path) for path in dict.fromkeys(self._paths) if is_pipe(path)]

    def _clear_up(self, snapshot: Snapshot) -> None:
        self._folder.complete(snapshot.ledger, snapshot.logs)
        self._folder.sweep(snapshot.ledger, snapshot.files)

    def discard(self) -> None:
        """Remove what a run that has failed or was stopped had written so far."""
        with (
            contextlib.suppress(RunFailed, UsageError),
            self._refusing(),
            self._folder.held(self._request.run),
        ):
            self._clear_up(self._folder.open())

    def summary(self) -> dict[str, Any]:
        """The summary again, for a program that has run the pipeline and still holds the store."""
        with self._refusing():
            if (ledger := self._folder.ledger()).run == self._request.run:
                return ledger.summary
            files = self._folder.open().files
            return self._work.commit.summary(Totals(), Counter(), Counter(), files)


class IngestStep(Ingestion, Step):
    """The workers write the store's files, and a last step commits them."""

    @staticmethod
    def may_be_repeated(error: Exception) -> bool:
        """Whether a run failed only because it met a rotation, or another run."""
        return TRY_AGAIN in (unseal(str(error)) or str(error))

    @property
    def stored_bytes(self) -> int:
        """How much of the files is new, once the transform has been applied."""
        return self._work.stored_bytes

    def describe(self, begin: Flow) -> Flow:
        if not getattr(begin, "is_begin", False):
            raise TypeError("Ingest starts a pipeline, since it must know the lines' files.")
        work = self.plan()
        # Some engines cannot group an empty collection.
        tasks, gives = begin.spread(work.tasks or [()]), {"totals": Totals, "files": DataFile}
        totals, files = tasks.work(partial(_WriteFiles, work.rules), gives=gives).values()
        total = totals.combine(add_up, Totals).single()
        return begin.once().map(_commit, work.commit, files.shared(), total, gives=Any)


class _WriteFiles:
    """One step, so that no runner has to carry the records anywhere."""

    def __init__(self, rules: WritingRules) -> None:
        self._writer = Writer(rules, rules.reading.parser, announce)

    def feed(self, task: Task) -> Iterable[Output]:
        self._writer.feed(task)
        return ()

    def finish(self) -> Iterator[Output]:
        files, totals = self._writer.finish()
        count_lines(totals)
        count_metrics(rows_written=sum(file.rows for file in files))
        yield "totals", totals
        yield from (("files", file) for file in files)


def _commit(_: Any, commit: Commit, files: list[DataFile], totals: Totals) -> dict[str, Any]:
    return commit.make(list(files), add_up([totals]))
