"""The output folder. Parts are staged out of sight, and `summary.json` marks a complete set."""

import json
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..model.errors import UsageError, sealed_failure
from .storage import Storage

SUMMARY = "summary.json"
# Hidden from Hive, Spark and shell globs by its dot.
_PRIVATE = ".beamlogs"
_MANIFEST = f"{_PRIVATE}/files.json"
_STAGING = f"{_PRIVATE}/staging"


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
        return [name for name in self._manifest().get("files", []) if ".." not in name.split("/")]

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

    def check_usable(self, first_files: Iterable[str]) -> None:
        """Refuse now a folder that would fail only when the work is done."""
        probe = self.path(f"{_STAGING}/{self.run}/probe")
        if clash := self._clash([SUMMARY, *first_files], self.files()):
            raise UsageError(clash)
        try:
            self.storage.write(probe, b"")
        except OSError as error:
            raise UsageError(f"cannot write to {self.root}: {error.strerror or error}") from None
        self.discard_staged()

    def _clash(self, names: Iterable[str], owned: Sequence[str]) -> str | None:
        new = set(names) - set(owned)
        folders = {name.partition("/")[0] for name in new if "/" in name}
        taken = [path for path in map(self.path, new) if self.storage.exists(path)]
        taken += filter(self._is_file, map(self.path, folders))
        if not taken:
            return None
        return f"{min(taken)} is not from beamlogs. Move it, or choose another --output."

    def _is_file(self, path: str) -> bool:
        return self.storage.exists(path) and next(self.storage.match(path), ("",))[0] == path

    def stage(self, data: bytes, target: str, table: str | None = None, rows: int = 0) -> Staged:
        path = self.path(f"{_STAGING}/{self.run}/{uuid.uuid4().hex}")
        self.storage.write(path, data)
        return Staged(path, target, table, rows, time.time_ns())

    def publish(self, staged: Sequence[Staged], suffix: str, summary: dict[str, Any]) -> None:
        """Replace the earlier results. Safe to stop at any point, and to run again."""
        names = _final_names(staged, suffix)
        marker = self.path(f"{_STAGING}/{self.run}/cleared")
        waiting = set(self.storage.walk(self.path(f"{_STAGING}/{self.run}")))
        if marker not in waiting:
            if self._manifest().get("run") == self.run and self.storage.exists(self.path(SUMMARY)):
                return
            if not waiting.issuperset(names):
                raise sealed_failure(
                    f"parts are missing from {self.root}. Every worker must see this folder, "
                    "and only one run may use it at a time."
                )
            self._clear(list(names.values()))
            self.storage.write(marker, b"")
        moves = [(path, self.path(name)) for path, name in names.items() if path in waiting]
        self.storage.move(moves)
        self._write_manifest([*names.values(), SUMMARY])
        last = self.stage(json.dumps(summary, indent=2).encode() + b"\n", SUMMARY)
        self.storage.move([(last.path, self.path(SUMMARY))])
        self.storage.delete(list(self.storage.walk(self.path(_STAGING))), self.root)

    def _clear(self, names: list[str]) -> None:
        earlier = self.files()
        if clash := self._clash([*names, SUMMARY], earlier):
            raise sealed_failure(clash)
        if SUMMARY in earlier:
            self.storage.delete([self.path(SUMMARY)], self.root)
        # Listed before they exist, so that the next run can clear up after a crash.
        self._write_manifest([*earlier, *names, SUMMARY])
        self.storage.delete([self.path(name) for name in earlier], self.root)

    def discard_staged(self) -> None:
        staged = self.storage.walk(self.path(f"{_STAGING}/{self.run}"))
        self.storage.delete(list(staged), self.root)

    def _write_manifest(self, names: Iterable[str]) -> None:
        manifest = {"run": self.run, "files": sorted(set(names))}
        self.storage.write(self.path(_MANIFEST), json.dumps(manifest, indent=2).encode())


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
