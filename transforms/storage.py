"""Object stores and the other file systems that Beam knows, as a `Storage`."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from apache_beam.io.filesystem import BeamIOError, CompressionTypes, FileSystem
from apache_beam.io.filesystems import FileSystems

from beamlogs.io.storage import LocalStorage, Storage
from beamlogs.model.errors import UsageError


class Storages:
    """The storage of each path. Those in use travel to the workers, with the driver's options."""

    def __init__(self) -> None:
        self._by_scheme: dict[str | None, Storage] = {}

    def __call__(self, path: str) -> Storage:
        scheme = FileSystems.get_scheme(path)
        if scheme not in self._by_scheme:
            self._by_scheme[scheme] = storage_for(path)
        return self._by_scheme[scheme]


def storage_for(path: str) -> Storage:
    scheme = FileSystems.get_scheme(path)
    if scheme is None:
        return LocalStorage()
    if scheme in ("kafka", "pubsub"):
        raise UsageError(f"{path} is a stream. It can be the --input of a run with --streaming.")
    try:
        return _BeamStorage(FileSystems.get_filesystem(path))
    except ValueError:
        raise UsageError(
            f"cannot use {path}: Beam has no file system for {scheme}://. "
            "For s3://, install beamlogs with its aws extra."
        ) from None


class _BeamStorage:
    def __init__(self, files: FileSystem) -> None:
        self._files = files

    def resolve(self, path: str) -> str:
        return path

    def match(self, pattern: str) -> Iterator[tuple[str, int]]:
        # Beam's own `**/` needs at least one folder.
        patterns = {pattern, pattern.replace("**/", "")}
        if not re.search(r"[*?\[]", pattern):
            patterns.add(f"{pattern.rstrip('/')}/**")
        for path, size in self._list(sorted(patterns)):
            if not path.endswith("/") and "/." not in path.removeprefix(pattern.split("*")[0]):
                yield path, size

    def _list(self, patterns: list[str]) -> list[tuple[str, int]]:
        try:
            results = self._files.match(patterns)
        except BeamIOError as error:
            raise OSError(*error.exception_details.values()) from error
        return [(file.path, file.size_in_bytes) for each in results for file in each.metadata_list]

    def exists(self, path: str) -> bool:
        return self._files.exists(path)

    def open(self, path: str) -> BinaryIO:
        # Beam's own decompression reads a truncated file as a success.
        return self._files.open(path, compression_type=CompressionTypes.UNCOMPRESSED)

    def write(self, path: str, data: bytes) -> None:
        with self._files.create(path, compression_type=CompressionTypes.UNCOMPRESSED) as file:
            # Beam writes to S3 in parts, and an upload of no parts is refused.
            file.write(data or b"\n")

    def move(self, moves: Sequence[tuple[str, str]]) -> None:
        if moves:
            for folder in {target.rpartition("/")[0] for _, target in moves}:
                # Only HDFS has folders to make, and it refuses those that exist.
                with contextlib.suppress(BeamIOError):
                    self._files.mkdirs(folder)
            self._files.rename(*map(list, zip(*moves, strict=True)))

    def delete(self, paths: Sequence[str], root: str) -> None:
        if existing := [path for path in paths if self.exists(path)]:
            self._files.delete(existing)

    def walk(self, folder: str) -> Iterator[str]:
        return (path for path, _ in self._list([f"{folder}/**"]))
