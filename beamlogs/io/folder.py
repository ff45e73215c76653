"""The output folder. Parts are staged out of sight, and `summary.json` marks a complete set."""

import contextlib
import json
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..model.errors import UsageError, sealed_failure
from . import holds
from .locks import LEASE_SECONDS, Holder, Locked, holder_of, locked
from .storage import Storage
from .store.names import MARKER
from .swap import REPLACED, Swap

SUMMARY = "summary.json"
# Hidden from Hive, Spark and shell globs by its dot.
_PRIVATE = ".beamlogs"
_MANIFEST = f"{_PRIVATE}/files.json"
STAGING = f"{_PRIVATE}/staging"
STREAM_MANIFEST = f"{_PRIVATE}/stream.json"
# One is held by the process that built a run, while it lives. The other guards each swap.
_RUN_LOCK, _SWAP_LOCK = f"{_PRIVATE}/run.lock", f"{_PRIVATE}/swap.lock"
# Long enough for the lease of a killed worker to run out.
_SWAP_PATIENCE = 2 * LEASE_SECONDS


@dataclass(frozen=True)
class Staged:
    """A file that waits to be published. A retried bundle's spare copy is never listed."""

    path: str
    # For a part: the folder, below the output's. For a document such as a report: its name.
    target: str
    table: str | None
    rows: int
    written_at: int


@dataclass(frozen=True)
class OutputFolder:
    storage: Storage
    root: str
    run: str = field(default_factory=lambda: uuid.uuid4().hex)

    def path(self, name: str) -> str:
        return f"{self.root.rstrip('/')}/{name}"

    def files(self) -> list[str]:
        """The names of the files here that beamlogs wrote."""
        manifest = self._manifest()
        if swap := self._swap(manifest):
            return sorted(swap.new) if swap.is_made() else swap.old
        return _inside(manifest.get("files", []))

    def holds_stream(self) -> bool:
        return self.storage.exists(self.path(STREAM_MANIFEST))

    def stream_manifest(self) -> dict[str, Any]:
        """What the stream that has used this folder was started with. Empty if there was none."""
        exists = self.storage.exists(self.path(STREAM_MANIFEST))
        return json.loads(self.read(STREAM_MANIFEST)) if exists else {}

    def read(self, name: str) -> bytes:
        with self.storage.open(self.path(name)) as file:
            return file.read()

    def _manifest(self) -> dict[str, Any]:
        if not self.storage.exists(self.path(_MANIFEST)):
            return {}
        try:
            return json.loads(self.read(_MANIFEST))
        except ValueError:
            raise UsageError(
                f"{self.path(_MANIFEST)} is damaged, so the earlier results cannot be told from "
                "other files. Remove the folder, or choose another --output."
            ) from None

    def hold(self) -> None:
        """Refuse other runs until this one publishes or is discarded. See `holds`."""
        with self._refusing():
            holds.hold(self.storage, self.path(_RUN_LOCK), self.run, owner=self)

    def release(self) -> None:
        holds.release(self.path(_RUN_LOCK), self.run)

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except Locked as lock:
            raise UsageError(self._in_use(lock.holder)) from None
        except OSError as error:
            raise UsageError(f"cannot write to {self.root}: {error.strerror or error}") from None

    def _in_use(self, holder: Holder) -> str:
        who = f" (process {holder.process} on {holder.host})" if holder.process else ""
        return (
            f"another run{who} is writing to {self.root}. Wait for it to end, or choose another "
            "--output."
            + (" If it was killed, the folder is free within a minute." * ("://" in self.root))
        )

    def _is_holder(self) -> bool:
        """Raises `Locked` if the folder is held for a run of another process."""
        holder = holder_of(self.storage, self.path(_RUN_LOCK))
        if holder and holder.run != self.run and not holds.is_held_here(self.path(_RUN_LOCK)):
            raise Locked(holder)
        return bool(holder and holder.run == self.run)

    def _swapping(self) -> contextlib.AbstractContextManager[None]:
        return locked(self.storage, self.path(_SWAP_LOCK), self.run, _SWAP_PATIENCE)

    def check_usable(self, first_files: Iterable[str]) -> None:
        """Hold the folder, or refuse it now if it would fail only when the work is done."""
        self.hold()
        try:
            with self._refusing():
                if self.storage.exists(self.path(MARKER)):
                    raise UsageError(f"{self.root} is a store. Choose another --output.")
                self._recover()
                if clash := self._clash([SUMMARY, *first_files], self.files()):
                    raise UsageError(clash)
        except BaseException:
            self.release()
            raise

    def _clash(self, names: Iterable[str], owned: Sequence[str]) -> str | None:
        new = set(names) - set(owned)
        folders = {name.partition("/")[0] for name in new if "/" in name}
        taken = [path for path in map(self.path, new) if self.storage.exists(path)]
        taken += filter(self._is_file, map(self.path, folders))
        if not taken:
            return None
        return f"{min(taken)} is not from beamlogs. Move it, or choose another --output."

    def _is_file(self, path: str) -> bool:
        first = next(self.storage.match(path), None) if self.storage.exists(path) else None
        return first is not None and first.path == path

    def stage(self, data: bytes, target: str, table: str | None = None, rows: int = 0) -> Staged:
        path = self.path(f"{STAGING}/{self.run}/{uuid.uuid4().hex}")
        self.storage.write(path, data)
        return Staged(path, target, table, rows, time.time_ns())

    def publish(self, staged: Sequence[Staged], suffix: str, summary: dict[str, Any]) -> None:
        """Replace the earlier results, or fail and leave them. Safe to stop, and to run again."""
        try:
            with self._swapping():
                self._is_holder()
                self._settle()
                self._replace(_final_names(staged, suffix), summary)
                # The results are in place. What cannot be cleared now is left to the next run.
                with contextlib.suppress(OSError, Locked):
                    self._settle()
                    self._empty(f"{STAGING}/{self.run}")
                    self._empty(STAGING)
                    self.release()
                    # The process that holds it may be on another machine, and live on.
                    if self._is_holder():
                        self.storage.delete([self.path(_RUN_LOCK)], self.root)
        except Locked as lock:
            raise sealed_failure(self._in_use(lock.holder)) from None
        except OSError as error:
            raise sealed_failure(
                f"cannot write to {self.root}: {error.strerror or error}"
            ) from None

    def _replace(self, names: dict[str, str], summary: dict[str, Any]) -> None:
        if not set(self.storage.walk(self.path(f"{STAGING}/{self.run}"))).issuperset(names):
            if self._manifest().get("run") == self.run:
                return
            raise sealed_failure(
                f"parts are missing from {self.root}. Every worker must see this folder, "
                "and only one run may use it at a time."
            )
        earlier = self.files()
        if clash := self._clash([*names.values(), SUMMARY], earlier):
            raise sealed_failure(clash)
        # All that needs room is written before the first of the old files is touched.
        last = self.stage(json.dumps(summary, indent=2).encode() + b"\n", SUMMARY)
        staged = {**names, last.path: SUMMARY}
        new = {name: path.removeprefix(self.path("")) for path, name in staged.items()}
        old = [name for name in earlier if self.storage.exists(self.path(name))]
        self._empty(REPLACED)
        # Listed before they move, so that the next run can undo it after a crash.
        self._write_manifest([*old, *new], swap={"run": self.run, "old": old, "new": new})
        swap = Swap(self.storage, self.path, SUMMARY, old, new)
        try:
            swap.make()
        except BaseException as error:
            # A store may fail to confirm a move that it has made.
            if isinstance(error, OSError) and swap.is_made():
                return
            self._settle()
            raise

    def _swap(self, manifest: dict[str, Any]) -> Swap | None:
        if not (begun := manifest.get("swap")):
            return None
        new = {name: at for name, at in begun["new"].items() if _inside([f"{name}/{at}"])}
        return Swap(self.storage, self.path, SUMMARY, _inside(begun["old"]), new)

    def _settle(self) -> None:
        """Finish a swap that was made, or undo one that was not."""
        manifest = self._manifest()
        if not (swap := self._swap(manifest)):
            return
        is_made = swap.is_made()
        if not is_made:
            swap.undo()
        kept = set(swap.new if is_made else swap.old)
        # These files have moved away. This removes the folders that they have left empty.
        self.storage.delete([self.path(n) for n in {*swap.old, *swap.new} - kept], self.root)
        self._write_manifest(kept, run=manifest["swap"]["run"] if is_made else None)
        self._empty(REPLACED)

    def _recover(self) -> None:
        if "swap" in self._manifest():
            with self._swapping():
                self._settle()

    def discard_staged(self) -> None:
        """Clear up after a failure, as far as the storage lets it, and free the folder."""
        with contextlib.suppress(OSError, Locked):
            self._recover()
            self._empty(f"{STAGING}/{self.run}")
        self.release()

    def _empty(self, name: str) -> None:
        files = list(self.storage.walk(self.path(name)))
        # Any name in it has the folder removed, though its files have all moved out.
        self.storage.delete(files or [self.path(f"{name}/0")], self.root)

    def _write_manifest(self, names: Iterable[str], **more: Any) -> None:
        manifest = {**more, "files": sorted(set(names))}
        self.storage.write(self.path(_MANIFEST), json.dumps(manifest, indent=2).encode())


def _inside(names: Iterable[str]) -> list[str]:
    return [name for name in names if ".." not in name.split("/")]


def first_part(table: str, suffix: str) -> str:
    return _part_name(table, 0, suffix)


def _part_name(folder: str, number: int, suffix: str) -> str:
    return f"{folder}/part-{number:05}.{suffix}"


def _final_names(staged: Sequence[Staged], suffix: str) -> dict[str, str]:
    numbers: Counter[str] = Counter()
    names = {}
    for file in sorted(staged, key=lambda file: (file.written_at, file.path)):
        part = _part_name(file.target, numbers[file.target], suffix)
        names[file.path] = part if file.table else file.target
        numbers[file.target] += 1
    return names
