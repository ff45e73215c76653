"""S3, Cloud Storage and the other file systems that Beam knows, each as a `Bucket`."""

import contextlib
import errno
import io
import re
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from apache_beam.io.filesystem import BeamIOError, CompressionTypes, FileSystem
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions

from beamlogs.io.buckets import Bucket
from beamlogs.io.found import FileGone, Found
from beamlogs.io.storage import LocalStorage, Storage
from beamlogs.model.errors import UsageError

from .internals import file_system_options, s3_settings

_NOT_FOUND, _CONFLICT, _PRECONDITION_FAILED, _BAD_RANGE, _NOT_IMPLEMENTED = 404, 409, 412, 416, 501
_CHANGED = (_NOT_FOUND, _CONFLICT, _PRECONDITION_FAILED, _BAD_RANGE)
# An S3 client keeps ten connections, and S3 deletes so many objects in a request.
_COPIES_AT_ONCE, _DELETIONS_AT_ONCE = 8, 1000
_DOWNLOAD_ATTEMPTS = 4
# Longer than it takes another writer to get from its look to its write.
_RIVAL_SECONDS = 2
_CONNECTING = threading.RLock()


class _Refused(OSError):
    """A client's error, with the HTTP status if there was an answer."""

    status: int | None = None


@contextlib.contextmanager
def _as_os_error() -> Iterator[None]:
    """Each client has error classes of its own."""
    try:
        yield
    except (FileGone, _Refused, MemoryError):
        raise
    except Exception as error:
        details = getattr(error, "exception_details", None) or {"": error}
        answer = getattr(error, "response", None)
        # With an errno, the reader does not take it for damage to an archive.
        refused = _Refused(errno.EIO, str(next(iter(details.values()))))
        if isinstance(answer, dict):
            refused.status = answer.get("ResponseMetadata", {}).get("HTTPStatusCode")
        else:
            refused.status = getattr(error, "code", None)
        raise refused from error


@contextlib.contextmanager
def _unless_changed(file: Found) -> Iterator[None]:
    try:
        with _as_os_error():
            yield
    except _Refused as error:
        raise FileGone(file.path) if error.status in _CHANGED else error from None


def _split(path: str) -> tuple[str, str]:
    bucket, _, name = path.partition("://")[2].partition("/")
    return bucket, name


class BeamStorage(Bucket):
    def __init__(self, kind: type[FileSystem]) -> None:
        self._kind = kind
        self._taken: Any = None
        self._connected: Any = None

    @property
    def _options(self) -> Any:
        """Taken as late as can be, since Beam gets them only when a pipeline is made."""
        if self._taken is None:
            self._taken = file_system_options()
        return self._taken or PipelineOptions([])

    def __getstate__(self) -> dict[str, Any]:
        return {"_kind": self._kind, "_taken": self._options, "_connected": None}

    @property
    def _files(self) -> FileSystem:
        return self._kind(self._options)

    def list(self, prefix: str) -> Iterator[Found]:
        # Beam would take a name such as a[1] for a pattern.
        files, start = self._files, re.split(r"[\[*?]", prefix)[0]
        with _as_os_error():
            if not files.has_dirs() or files.exists(start.rpartition("/")[0]):
                listed = files.match([f"{start}**"])[0].metadata_list
                yield from (self._found(file) for file in listed if file.path.startswith(prefix))

    def _found(self, file: Any) -> Found:
        version = f"{file.size_in_bytes}:{int(file.last_updated_in_seconds)}"
        return Found(file.path, file.size_in_bytes, version, file.last_updated_in_seconds or None)

    def stat(self, path: str) -> Found | None:
        files = self._files
        with _as_os_error():
            if not files.exists(path) or (files.has_dirs() and any(self.list(f"{path}/"))):
                return None
            return self._found(files.metadata(path))

    def fetch(self, file: Found, start: int, stop: int) -> bytes:
        try:
            # Beam's own decompression reads a truncated file as a success.
            plain = CompressionTypes.UNCOMPRESSED
            with _as_os_error(), self._files.open(file.path, compression_type=plain) as opened:
                # Its buffer would be filled with 16 MiB.
                raw = opened.raw if isinstance(opened, io.BufferedReader) else opened
                raw.seek(start)
                data = b""
                while len(data) < stop - start and (more := raw.read(stop - start - len(data))):
                    data += more
                return data
        finally:
            if not (now := self.stat(file.path)) or now.version != file.version:
                raise FileGone(file.path)

    def write(self, path: str, data: bytes) -> None:
        plain = CompressionTypes.UNCOMPRESSED
        with _as_os_error(), self._files.create(path, compression_type=plain) as file:
            file.write(data)

    def write_if(self, path: str, data: bytes, version: str | None) -> bool:
        """With no conditional write, the last of two writers wins, and the first must find out."""
        found = self.stat(path)
        if (found and found.version) != version:
            return False
        self.write(path, data)
        time.sleep(_RIVAL_SECONDS)
        with self.open(path) as file:
            return file.read() == data

    def move(self, moves: Sequence[tuple[str, str]]) -> None:
        if moves:
            for folder in {target.rpartition("/")[0] for _, target in moves}:
                # Only HDFS has folders to make, and it refuses those that exist.
                with contextlib.suppress(BeamIOError):
                    self._files.mkdirs(folder)
            with _as_os_error():
                self._files.rename([source for source, _ in moves], [to for _, to in moves])

    def delete(self, paths: Sequence[str], root: str) -> None:
        if existing := [path for path in paths if self.exists(path)]:
            with _as_os_error():
                self._files.delete(existing)


class S3(BeamStorage):
    """With Beam's options. Its file system has no versions, ranges or conditional writes."""

    @property
    def _client(self) -> Any:
        import boto3

        with _CONNECTING:
            if not self._connected:
                settings, keys = s3_settings(self._options)
                self._connected = boto3.Session(**keys).client("s3", **settings)
        return self._connected

    def _object(self, path: str) -> dict[str, str]:
        return dict(zip(("Bucket", "Key"), _split(path), strict=True))

    def list(self, prefix: str) -> Iterator[Found]:
        bucket, start = _split(prefix)
        with _as_os_error():
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=bucket, Prefix=start):
                for each in page.get("Contents", []):
                    path, modified = f"s3://{bucket}/{each['Key']}", each["LastModified"]
                    yield Found(path, each["Size"], each["ETag"], modified.timestamp())

    def stat(self, path: str) -> Found | None:
        with contextlib.suppress(FileGone), _unless_changed(Found(path, 0)):
            answer = self._client.head_object(**self._object(path))
            modified = answer["LastModified"].timestamp()
            return Found(path, answer["ContentLength"], answer["ETag"], modified)
        return None

    def fetch(self, file: Found, start: int, stop: int) -> bytes:
        wanted = {"Range": f"bytes={start}-{stop - 1}", "IfMatch": file.version}
        with _unless_changed(file):
            # The client repeats a request, but not a download that breaks off.
            for _ in range(_DOWNLOAD_ATTEMPTS):
                body = self._client.get_object(**self._object(file.path), **wanted)["Body"]
                try:
                    return body.read()
                except Exception as error:  # noqa: BLE001 (the last is raised)
                    broken = error
            raise broken

    def write(self, path: str, data: bytes) -> None:
        with _as_os_error():
            self._client.put_object(**self._object(path), Body=data)

    def write_if(self, path: str, data: bytes, version: str | None) -> bool:
        condition = {"IfMatch": version} if version else {"IfNoneMatch": "*"}
        try:
            with _unless_changed(Found(path, 0)):
                self._client.put_object(**self._object(path), Body=data, **condition)
        except FileGone as gone:
            if isinstance(cause := gone.__context__, _Refused) and "NoSuchBucket" in str(cause):
                raise cause from None
            return False
        except _Refused as error:
            if error.status != _NOT_IMPLEMENTED:
                raise
            return super().write_if(path, data, version)
        return True

    def move(self, moves: Sequence[tuple[str, str]]) -> None:
        def copy(move: tuple[str, str]) -> None:
            self._client.copy_object(CopySource=self._object(move[0]), **self._object(move[1]))

        with _as_os_error(), ThreadPoolExecutor(_COPIES_AT_ONCE) as pool:
            for _ in pool.map(copy, moves):
                pass
        self.delete([source for source, _ in moves], "")

    def delete(self, paths: Sequence[str], root: str) -> None:
        for first in range(0, len(paths), _DELETIONS_AT_ONCE):
            keys = [{"Key": _split(path)[1]} for path in paths[first : first + _DELETIONS_AT_ONCE]]
            with _as_os_error():
                answer = self._client.delete_objects(
                    Bucket=_split(paths[0])[0], Delete={"Objects": keys, "Quiet": True}
                )
                for failure in answer.get("Errors", []):
                    raise OSError(f"cannot delete {failure['Key']}: {failure['Message']}")


class CloudStorage(BeamStorage):
    """Through the client that Beam makes, for the same reasons as S3. A version is a generation."""

    def _bucket(self, path: str) -> Any:
        from apache_beam.io.gcp.gcsio import GcsIO

        with _CONNECTING:
            self._connected = self._connected or GcsIO(pipeline_options=self._options).client
        return self._connected.bucket(_split(path)[0])

    def _blob(self, path: str) -> Any:
        return self._bucket(path).blob(_split(path)[1])

    def _found(self, file: Any) -> Found:
        path, modified = f"gs://{file.bucket.name}/{file.name}", file.updated
        return Found(path, file.size, str(file.generation), modified and modified.timestamp())

    def list(self, prefix: str) -> Iterator[Found]:
        with _as_os_error():
            yield from map(self._found, self._bucket(prefix).list_blobs(prefix=_split(prefix)[1]))

    def stat(self, path: str) -> Found | None:
        with _as_os_error():
            blob = self._bucket(path).get_blob(_split(path)[1])
        return blob and self._found(blob)

    def fetch(self, file: Found, start: int, stop: int) -> bytes:
        with _unless_changed(file):
            # As stored: a range of an object that the service unpacks on the way has no meaning.
            return self._blob(file.path).download_as_bytes(
                start=start,
                end=stop - 1,
                raw_download=True,
                if_generation_match=int(file.version),
                checksum=None,
            )

    def write_if(self, path: str, data: bytes, version: str | None) -> bool:
        try:
            with _as_os_error():
                self._blob(path).upload_from_string(data, if_generation_match=int(version or 0))
        except _Refused as error:
            if error.status != _PRECONDITION_FAILED:
                raise
            return False
        return True

    def write(self, path: str, data: bytes) -> None:
        with _as_os_error():
            self._blob(path).upload_from_string(data)

    def delete(self, paths: Sequence[str], root: str) -> None:
        for path in paths:
            with contextlib.suppress(FileGone), _unless_changed(Found(path, 0)):
                self._blob(path).delete()


def storage_for(path: str) -> Storage:
    scheme = FileSystems.get_scheme(path)
    if scheme is None:
        return LocalStorage()
    if scheme in ("kafka", "pubsub"):
        raise UsageError(f"{path} is a stream. It can be the --input of a run with --streaming.")
    try:
        kind = type(FileSystems.get_filesystem(path))
    except ValueError:
        raise UsageError(
            f"cannot use {path}: Beam has no file system for {scheme}://. "
            "For s3://, install beamlogs with its aws extra."
        ) from None
    return {"s3": S3, "gs": CloudStorage}.get(scheme, BeamStorage)(kind)
