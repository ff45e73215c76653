"""Find files on a disk, and read them as they were found, though they are renamed or grow."""

import contextlib
import io
import os
import stat
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, BinaryIO

from .found import FileGone, Found
from .globs import Glob, Place

# An inode is used again, and a truncated file fills again, so its content is sampled too.
_SAMPLE_BYTES = 1024
_BUFFER_BYTES = 1 << 16
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)
# How many names are searched for a file that has left its folder.
_NAMES_SEARCHED = 20_000


def find_files(pattern: str, warn: Callable[[str], None]) -> Iterator[Found]:
    # A name such as a[1].log is a file first, and a pattern only if there is no such file.
    if os.path.isfile(pattern):
        yield _found(os.path.normpath(pattern), os.stat(pattern))
        return
    glob = Glob(pattern, literal=os.path.exists(pattern))
    if not pattern or not os.path.isdir(glob.base or "."):
        return
    folders = deque([(glob.base, glob.start)])
    entered: set[tuple[str, Place]] = set()
    while folders:
        folder, place = folders.popleft()
        if (key := (os.path.realpath(folder), place)) in entered:
            continue
        entered.add(key)
        try:
            names = sorted(glob.only_names(place) or os.listdir(folder or "."))
        except PermissionError:
            if glob.takes_all(place) or folder == glob.base:
                raise
            warn(f"{folder} was not searched: permission denied")
            continue
        except FileNotFoundError:
            continue
        shown = os.path.join(os.path.normpath(folder), "").removeprefix(f".{os.sep}")
        for name in names:
            path, taken = folder + name, glob.takes(place, name)
            if not (taken or glob.enter(place, name)):
                continue
            try:
                status = os.stat(path)
            except OSError as error:
                if taken and (os.path.islink(path) or isinstance(error, PermissionError)):
                    warn(f"{shown}{name} was not read: {error.strerror}")
                continue
            if taken and stat.S_ISREG(status.st_mode):
                yield _found(shown + name, status)
            elif stat.S_ISDIR(status.st_mode) and (inside := glob.enter(place, name)):
                # Links come last, so that a folder goes by its own name where it has one.
                add = folders.append if os.path.islink(path) else folders.appendleft
                add((f"{path}/", inside))


def _found(path: str, status: os.stat_result) -> Found:
    # Some file systems have no inodes.
    inode = f"{status.st_dev}:{status.st_ino}" if status.st_ino else ""
    return Found(path, status.st_size, inode, status.st_mtime)


def pin(file: Found) -> Found:
    """The file with a sample of its content in its version."""
    try:
        descriptor = os.open(file.path, _READING)
    except PermissionError:
        # Reading it gives the better message.
        return file._replace(version="")
    try:
        now = _found(file.path, os.fstat(descriptor))
        if now.version != file.version or now.size < file.size:
            raise FileGone(file.path)
        version = f"{file.version or ':'}:{_sample(descriptor, file.size)}"
        return Found(file.path, file.size, version, file.modified)
    finally:
        os.close(descriptor)


def _sample(descriptor: int, size: int) -> str:
    if size <= 4 * _SAMPLE_BYTES:
        spans = [(0, size)]
    else:
        spans = [(start, _SAMPLE_BYTES) for start in (0, size // 2, size - _SAMPLE_BYTES)]
    checksum = 0
    for start, length in spans:
        os.lseek(descriptor, start, os.SEEK_SET)
        checksum = zlib.crc32(os.read(descriptor, length), checksum)
    return str(checksum)


def open_pinned(file: Found) -> BinaryIO:
    # The device is left out, as each machine numbers a shared disk in its own way.
    _, inode, sample, *_ = f"{file.version}::".split(":")
    for path in _places(file.path, inode):
        try:
            if file.size > _BUFFER_BYTES:
                return io.BufferedReader(_Pinned(path, file, inode, sample), _BUFFER_BYTES)
            # A CDN writes thousands of tiny files, and a reader for each would double their cost.
            descriptor = os.open(path, _READING)
            try:
                content = os.read(descriptor, file.size)
                _check(descriptor, file, inode, sample)
            finally:
                os.close(descriptor)
            if len(content) == file.size:
                return io.BytesIO(content)
        except (FileNotFoundError, NotADirectoryError):
            continue
    raise FileGone(file.path)


def _check(descriptor: int, file: Found, inode: str, sample: str) -> None:
    """Raise `FileGone` unless the open file still starts with the bytes that were listed."""
    status = os.fstat(descriptor)
    has_inode = str(status.st_ino) == inode
    is_untouched = (status.st_size, status.st_mtime) == (file.size, file.modified)
    if sample:
        is_same = (has_inode and is_untouched) or sample == _sample(descriptor, file.size)
    else:
        # An archive that has grown tells by its own checksum whether it is another.
        is_same = not inode or is_untouched or (has_inode and status.st_size > file.size)
    if status.st_size < file.size or not is_same:
        raise FileGone(file.path)


def _places(path: str, inode: str) -> Iterator[str]:
    """Where a file may be now."""
    yield path
    if inode:
        folder = os.path.dirname(path)
        known = _inodes_near(folder)
        if inode in known:
            yield known[inode]
        for entry in _entries_near(folder):
            known[number := str(entry.inode())] = entry.path
            if number == inode:
                yield entry.path


@lru_cache(maxsize=16)
def _inodes_near(folder: str) -> dict[str, str]:
    """What earlier searches saw. When all of many files are renamed, few searches serve them."""
    return {}


def _entries_near(folder: str) -> Iterator[os.DirEntry[str]]:
    """The folder's files, then those below and beside it, where logrotate's `olddir` may be."""
    folders, others = deque([(folder, 2), (os.path.dirname(folder), 1)]), 0
    while folders and others < _NAMES_SEARCHED:
        parent, depth = folders.popleft()
        with contextlib.suppress(OSError):
            entries = list(os.scandir(parent))
            others += len(entries) if parent != folder else 0
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    yield entry
                elif depth and entry.is_dir(follow_symlinks=False) and entry.path != folder:
                    folders.append((entry.path, depth - 1))


class _Pinned(io.RawIOBase):
    """The first `size` bytes of a file. A read fails once they are no longer what they were."""

    def __init__(self, path: str, file: Found, inode: str, sample: str) -> None:
        self._path, self._size, self._position = path, file.size, 0
        self._raw = io.FileIO(path)
        self._check = partial(_check, self._raw.fileno(), file, inode, sample)
        try:
            self._check()
        except OSError:
            self.close()
            raise

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        self._raw.seek(self._position)
        count = self._raw.readinto(memoryview(buffer)[: self._size - self._position])
        if not count:
            raise FileGone(self._path)
        self._check()
        self._position += count
        return count

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        if hasattr(self, "_raw"):
            self._raw.close()
        super().close()
