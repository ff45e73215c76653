"""The few file operations that beamlogs needs, and their local form."""

import contextlib
import glob
import os
from collections.abc import Iterator, Sequence
from typing import BinaryIO, Protocol


class Storage(Protocol):
    """A file system. Paths are literal, except in `match`."""

    def resolve(self, path: str) -> str:
        """The one name of a path, which also holds in another working directory."""

    def match(self, pattern: str) -> Iterator[tuple[str, int]]:
        """The path and size of each file that a file name, a folder or a glob stands for."""

    def exists(self, path: str) -> bool: ...

    def open(self, path: str) -> BinaryIO: ...

    def write(self, path: str, data: bytes) -> None:
        """Write a file, so that it appears whole or not at all."""

    def move(self, moves: Sequence[tuple[str, str]]) -> None: ...

    def delete(self, paths: Sequence[str], root: str) -> None:
        """Delete the files that exist, and the folders below `root` that this leaves empty."""

    def walk(self, folder: str) -> Iterator[str]:
        """Every file below a folder, hidden ones too."""


class LocalStorage:
    def resolve(self, path: str) -> str:
        return os.path.realpath(os.path.expanduser(path))

    def match(self, pattern: str) -> Iterator[tuple[str, int]]:
        pattern = os.path.expanduser(pattern)
        # A name such as a[1].log is a file first, and a pattern only if there is no such file.
        found = [pattern] if os.path.exists(pattern) else glob.glob(pattern, recursive=True)
        for path in found:
            for file in self._visible(path) if os.path.isdir(path) else [path]:
                if os.path.isfile(file):
                    yield os.path.normpath(file), os.path.getsize(file)

    def _visible(self, folder: str) -> Iterator[str]:
        for parent, folders, names in os.walk(folder, onerror=_raise):
            folders[:] = [name for name in folders if not name.startswith(".")]
            yield from (os.path.join(parent, name) for name in names if not name.startswith("."))

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def open(self, path: str) -> BinaryIO:
        return open(path, "rb")

    def write(self, path: str, data: bytes) -> None:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        unfinished = f"{path}.unfinished"
        with open(unfinished, "wb") as file:
            file.write(data)
        os.replace(unfinished, path)

    def move(self, moves: Sequence[tuple[str, str]]) -> None:
        for source, target in moves:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.replace(source, target)

    def delete(self, paths: Sequence[str], root: str) -> None:
        for path in paths:
            with contextlib.suppress(FileNotFoundError):
                os.remove(path)
        for folder in {os.path.dirname(path) for path in paths}:
            with contextlib.suppress(OSError):
                while folder.startswith(os.path.join(root, "")):
                    os.rmdir(folder)
                    folder = os.path.dirname(folder)

    def walk(self, folder: str) -> Iterator[str]:
        for parent, _, names in os.walk(folder):
            yield from (os.path.join(parent, name) for name in names)


def _raise(error: OSError) -> None:
    raise error
