"""A store's folder: open it, refuse it, commit a run to it, and complete one that was killed."""

import contextlib
import errno
import json
import os
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from ...model.errors import BeamlogsError, RunFailed, UsageError, sealed_failure, unseal
from ..buckets import Bucket
from ..locks import Holder, Locked, holder_of, locked
from ..sql import DAY_COLUMN
from ..storage import Storage, access_of
from .delta import DeltaLog, from_millis
from .ledger import FORMAT_VERSION, DataFile, Ledger
from .names import FORGOTTEN, LEDGERS, LOCK, MARKER, TABLES

_LEDGER_NAME = re.compile(r"(\d{12})\.json\.gz")
# What a run that was killed before it had marked the folder leaves, and what a new disk holds.
_HARMLESS = re.compile(rf"{LOCK}|{MARKER}\..*|\.DS_Store|\.(git)?keep|lost\+found/.*|")
_OWN_FILE = re.compile(r"part-[0-9a-f]{32}-[0-9a-f]{8}\.parquet(\.\w+)?")
# A cron job that finds the last one still at work waits this long.
_PATIENCE_SECONDS = 3600
# A look is spoiled only by a commit within its few milliseconds.
_LOOKS = 5


@dataclass(frozen=True)
class Snapshot:
    """The store after its last committed run, whether or not the Delta logs have it yet."""

    ledger: Ledger
    logs: dict[str, DeltaLog]
    files: dict[str, list[DataFile]]


@dataclass(frozen=True)
class StoreFolder:
    storage: Storage
    root: str

    def path(self, *names: str) -> str:
        return "/".join([self.root.rstrip("/"), *names])

    def is_marked(self) -> bool:
        return self.storage.exists(self.path(MARKER))

    def is_store(self) -> bool:
        """Also one that has lost its marker."""
        return self.is_marked() or bool(self._last_number())

    def check(self) -> None:
        """Refuse what is neither a store that this release knows, nor a place for a new one."""
        if "://" in self.root and not self.root.startswith(("s3://", "gs://")):
            # Other file systems cannot write a file only where there is none.
            raise UsageError("a store needs a disk, s3:// or gs://")
        if os.path.isfile(self.root):
            raise UsageError(f"{self.root} is a file, and a store is a folder")
        if re.search("%[0-9A-Fa-f]{2}", self.root):
            raise UsageError(
                f"deltalake misreads the % in {self.root}: give the store another path"
            )
        if not self.is_marked():
            names = (p.removeprefix(self.path("")) for p in self.storage.walk(self.path()))
            other = next((name for name in names if not _HARMLESS.fullmatch(name)), None)
            # Another run may have marked it meanwhile.
            if other is None or self.is_marked():
                return
            if self._last_number():
                raise self.damaged(f"{MARKER} is missing")
            raise UsageError(
                f"{self.root} is no store: it holds {other}, and has no {MARKER}. "
                "Give --store a new or empty folder."
            )
        try:
            with self.storage.open(self.path(MARKER)) as file:
                version = int(json.load(file)["format_version"])
        except (ValueError, KeyError, TypeError):
            raise self.damaged(f"{MARKER} does not give its format's version") from None
        self._check_version(version)

    def _check_version(self, version: int) -> None:
        if version > FORMAT_VERSION:
            raise UsageError(
                f"the store {self.root} is from a later beamlogs (its format is version "
                f"{version}, and this one knows {FORMAT_VERSION}): upgrade to use it"
            )

    def damaged(self, cause: str) -> UsageError:
        return UsageError(
            f"the store {self.root} is damaged: {cause}. Nothing was changed. Restore it from a "
            "backup, or ingest the logs into a new one."
        )

    def mark(self) -> None:
        if not self.is_marked():
            text = json.dumps({"format_version": FORMAT_VERSION}) + "\n"
            self._write_new(self.path(MARKER), text.encode())

    @contextlib.contextmanager
    def held(self, run: str, on_wait: Callable[[str], object] = str) -> Iterator[None]:
        """Wait for the lock, unless it is held for this run already."""
        holder = holder_of(self.storage, self.path(LOCK))
        if holder and holder.run != run:
            on_wait(f"Waiting for {_describe(holder)}, which is writing to {self.root}.")
        with contextlib.ExitStack() as stack:
            try:
                if not holder or holder.run != run:
                    stack.enter_context(
                        locked(self.storage, self.path(LOCK), run, _PATIENCE_SECONDS)
                    )
            except Locked as lock:
                raise RunFailed(
                    f"{_describe(lock.holder)} has been writing to {self.root} for over an hour. "
                    "Nothing was added."
                ) from None
            yield

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Let a failure's message reach the user from a worker."""
        from deltalake.exceptions import DeltaError

        try:
            yield
        except BeamlogsError as error:
            raise sealed_failure(unseal(str(error)) or str(error)) from None
        except (OSError, DeltaError) as error:
            cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
            raise sealed_failure(
                f"cannot write to {self.root}: {cause}. Nothing is lost: the next run "
                "completes this one."
            ) from None

    def open(self, with_logs: bool = False) -> Snapshot:
        """It changes nothing, and needs no lock."""
        self.check()
        for _ in range(_LOOKS):
            number = self._last_number()
            try:
                return self._snapshot(self.ledger(number, with_logs))
            except UsageError:
                if self._last_number() == number:
                    raise
        raise UsageError(f"the store {self.root} keeps changing while it is opened. Try again.")

    def _ledger_path(self, number: int) -> str:
        return self.path(LEDGERS, f"{number:012}.json.gz")

    def ledger_files(self) -> list[str]:
        return list(self.storage.walk(self.path(LEDGERS)))

    def _last_number(self) -> int:
        names = map(os.path.basename, self.ledger_files())
        return max((int(m[1]) for m in map(_LEDGER_NAME.fullmatch, names) if m), default=0)

    def ledger(self, number: int | None = None, with_logs: bool = False) -> Ledger:
        if not (number := self._last_number() if number is None else number):
            return Ledger()
        try:
            with self.storage.open(self._ledger_path(number)) as file:
                return Ledger.decode(file.read(), with_logs)
        except (OSError, EOFError, ValueError, KeyError, TypeError, zlib.error) as error:
            if isinstance(error, OSError) and error.errno not in (None, errno.ENOENT):
                raise
            raise self.damaged(f"{self._ledger_path(number)} cannot be read ({error})") from None

    def _snapshot(self, ledger: Ledger) -> Snapshot:
        from deltalake.exceptions import DeltaError

        logs, files = {}, {}
        for name, entry in ledger.tables.items():
            try:
                log = logs[name] = DeltaLog(name, self.path(name), self.storage)
                self._check_version(log.format_version)
                files[name] = log.files()
            except (DeltaError, KeyError, pl.exceptions.PolarsError) as error:
                cause = str(error).strip().partition("\n")[0]
                raise self.damaged(f"the Delta log of {name} cannot be read ({cause})") from None
            if entry.changed_by == ledger.number > log.reached == entry.changed_before:
                gone = {file.path for file in entry.removed}
                files[name] = [*(f for f in files[name] if f.path not in gone), *entry.added]
            elif log.reached != entry.changed_by:
                raise self.damaged(
                    f"the Delta log of {name} ends with run {log.reached}, and by {LEDGERS} it "
                    f"should end with run {entry.changed_by}"
                )
            if (rows := sum(file.rows or 0 for file in files[name])) != entry.rows:
                raise self.damaged(
                    f"{name} has {rows:,} rows where ingest left {entry.rows:,}, so another "
                    "program has changed it"
                )
            files[name].sort(key=lambda file: (file.day, file.first or 0, file.path))
        return Snapshot(ledger, logs, files)

    def data_files(self) -> dict[str, int]:
        """The size of each data file, by its name below the root."""
        tables = (*TABLES, FORGOTTEN)
        if isinstance(self.storage, Bucket):
            days = (self.path(table, f"{DAY_COLUMN}=") for table in tables)
            found = [(file.path, file.size) for each in days for file in self.storage.list(each)]
        else:
            found = [each for table in tables for each in _sizes_by_day(self.path(table))]
        start = len(self.path(""))
        return {path[start:]: size for path, size in found if "/part-" in path[start:]}

    def check_files(self, snapshot: Snapshot) -> None:
        sizes = self.data_files()
        for file in (
            file
            for files in (*snapshot.files.values(), snapshot.ledger.forgotten)
            for file in files
        ):
            if (size := sizes.get(name_of(file))) != file.size:
                raise self.damaged(
                    f"{name_of(file)} " + ("is missing" if size is None else "has changed")
                )

    def commit(self, ledger: Ledger) -> bool:
        """Whether this was the first ledger of its number. From then on, the run has happened."""
        return self._write_new(self._ledger_path(ledger.number), ledger.encode())

    def complete(self, ledger: Ledger, logs: dict[str, DeltaLog]) -> None:
        """Bring each Delta log up to the ledger."""
        for name, entry in ledger.tables.items():
            if logs[name].reached < entry.changed_by:
                with self._making_log(name):
                    logs[name].apply(entry)

    def merge(self, log: DeltaLog, before: list[DataFile], after: list[DataFile]) -> None:
        if before != after:
            with self._making_log(before[0].table):
                log.merge(before, after)

    def _making_log(self, table: str) -> contextlib.AbstractContextManager[None]:
        if isinstance(self.storage, Bucket):
            return contextlib.nullcontext()
        return access_of(self.storage).imposed_on(self.path(table, "_delta_log"))

    def sweep(self, ledger: Ledger, files: dict[str, list[DataFile]]) -> None:
        """Delete the files that no table needs. Only the holder of the lock may."""
        needed = {*ledger.retired, *(name_of(file) for each in files.values() for file in each)}
        needed.update(map(name_of, ledger.forgotten))
        horizon = "" if ledger.horizon is None else str(from_millis(ledger.horizon).date())
        # A file of another program, such as Spark's OPTIMIZE, may be about to join its table.
        # After `forget` it goes all the same, as it may have copies of the rows.
        unused = [
            self.path(name)
            for name in self.data_files().keys() - needed
            if _OWN_FILE.fullmatch(os.path.basename(name))
            or day_of(name) <= horizon
            or ledger.forgotten_by == ledger.number
        ]
        unused += set(self.ledger_files()) - {self._ledger_path(ledger.number)}
        # A lease may have run out while the machine slept.
        if self._last_number() == ledger.number:
            self.storage.delete(unused, self.root)

    def write(self, path: str, data: bytes) -> None:
        """On a disk, so that it outlasts a power cut, as the ledger that will name it does."""
        if isinstance(self.storage, Bucket):
            return self.storage.write(path, data)
        (access := access_of(self.storage)).make_folders(os.path.dirname(path))
        with open(path, "xb", opener=access.opener) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())

    def _write_new(self, path: str, data: bytes) -> bool:
        """Write a file whole, unless there is one of that name."""
        if isinstance(self.storage, Bucket):
            if self.storage.write_if(path, data, None):
                return True
            # The client may have repeated a request whose answer was lost.
            with self.storage.open(path) as file:
                return file.read() == data
        unfinished = f"{path}.{os.urandom(4).hex()}"
        try:
            self.write(unfinished, data)
            # As `deltalake` commits: unlike a rename, a link never replaces a file.
            os.link(unfinished, path)
        except FileExistsError:
            return False
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.remove(unfinished)
        return True


def _sizes_by_day(table: str) -> Iterator[tuple[str, int]]:
    for day in os.scandir(table) if os.path.isdir(table) else ():
        if day.name.startswith(f"{DAY_COLUMN}="):
            # With no lock, a day may be removed meanwhile.
            with contextlib.suppress(FileNotFoundError):
                yield from ((file.path, file.stat().st_size) for file in os.scandir(day))


def _describe(holder: Holder) -> str:
    return "another run" + f" (process {holder.process} on {holder.host})" * bool(holder.process)


def name_of(file: DataFile) -> str:
    return f"{file.table}/{file.path}"


def day_of(name: str) -> str:
    return name.partition("=")[2].partition("/")[0]
