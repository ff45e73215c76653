"""Open a log as a file of bytes whose lines end in a line feed."""

import io
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain
from typing import Any, BinaryIO

from xopen import isal_zlib, xopen

from ..engine.spill import needing_room
from ..formats.headers import NO_HEADER
from ..parsing.segments import has_ascii_lines

# A failed read gives nothing, so this is also the most that must be salvaged byte by byte.
_STEP = 1 << 18
# Enough of a file to tell how its lines end.
_PEEK = 1 << 16
_GZIP_WINDOW = 16 + zlib.MAX_WBITS
# How the other files start that xopen unpacks.
_OTHER_ARCHIVES = (b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


class _Chunks(io.RawIOBase):
    """An iterator of bytes as a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._held = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._held = self._held or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._held))
        buffer[:size] = self._held[:size]
        self._held = self._held[size:]
        return size


def _as_file(chunks: Iterator[bytes]) -> Any:
    return io.BufferedReader(_Chunks(chunks), _PEEK)


def _unpack(file: BinaryIO, step: int) -> tuple[Any, bool]:
    # xopen would trust a file's name. Without one it goes by content.
    nameless = _as_file(iter(lambda: file.read(step), b""))
    unpacked = xopen(nameless, "rb", threads=0)
    return unpacked, unpacked is not nameless


def unpack_at_once(stored: bytes, encoding: str, limit: int) -> bytes | None:
    """The text of a small, sound gzip file. For any other, None: it needs a `LogFile`.

    Setting one up takes longer than parsing the few lines that a CDN puts in a file.
    """
    # The library that xopen would choose.
    codec = isal_zlib or zlib
    unpacker = codec.decompressobj(_GZIP_WINDOW)
    try:
        text: bytes = unpacker.decompress(stored, limit)
    except codec.error:
        return None
    whole = unpacker.eof and not unpacker.unused_data
    return text if whole and text.endswith(b"\n") and has_ascii_lines(encoding) else None


def unpack_start(stored: bytes, encoding: str, size: int) -> bytes | None:
    """The first bytes of a usual text, from those of its file. Any other needs a `LogFile`."""
    text = stored[:size]
    if stored.startswith(b"\x1f\x8b"):
        # Unlike ISA-L, it unpacks no more than it is asked for.
        unpacker = zlib.decompressobj(_GZIP_WINDOW)
        try:
            text = unpacker.decompress(stored, size)
        except zlib.error:
            return None
        if len(text) < size and (unpacker.unused_data or not unpacker.eof):
            return None
    elif stored.startswith(_OTHER_ARCHIVES):
        return None
    return text if (b"\n" in text or b"\r" not in text) and has_ascii_lines(encoding) else None


class LogFile(ExitStack):
    """A log, decompressed. Damage ends it, and is told in `damage`."""

    def __init__(self, opener: Callable[[], BinaryIO], encoding: str, step: int = _STEP) -> None:
        super().__init__()
        self._opener, self._step = opener, step
        self.damage: str | None = None
        self._raw = self.enter_context(opener())
        unpacked, self.compressed = _unpack(self._raw, step)
        self.file = _as_file(self._salvage(unpacked)) if self.compressed else unpacked
        recoded = not has_ascii_lines(encoding)
        if recoded:
            text = io.TextIOWrapper(self.file, encoding, errors="replace", newline="")
            self.file = _as_file(iter(lambda: text.read(step).encode(), b""))
        head = self.file.peek(_PEEK)
        ends_in_returns = b"\r" in head.rstrip(b"\r") and b"\n" not in head
        if ends_in_returns:
            file = self.file
            self.file = _as_file(iter(lambda: file.read(step).replace(b"\r", b"\n"), b""))
        # Whether a #Fields line rules what follows. Only a read from the start finds later ones.
        self.headed = bool(NO_HEADER.after(head).fields)
        self.as_stored = not (self.compressed or recoded or ends_in_returns)
        # Whether a byte range of the stored file can be read by itself.
        self.splittable = self.as_stored and not self.headed

    def look(self, size: int) -> bytes:
        """The next bytes, which are still to be read afterwards."""
        file = self.file
        data: bytes = file.read(size)
        rest = iter(lambda: file.read(self._step), b"")
        self.file = _as_file(chain([data], rest))
        return data

    def skip(self, size: int) -> None:
        """Start so far into the text. Nothing may have been read yet."""
        if self.as_stored:
            self._raw.seek(size)
            self.file = self._raw
            return
        while size and (passed := len(self.file.read(min(size, self._step)))):
            size -= passed

    def unpack(self) -> None:
        """Make `file` one in which to seek. Nothing may have been read yet."""
        if self.as_stored:
            return self.skip(0)
        copy = self.enter_context(tempfile.SpooledTemporaryFile(_STEP))  # noqa: SIM115
        while data := self.file.read(_STEP):
            with needing_room("the text of an archive"):
                copy.write(data)
        self.file = copy

    def stored_position(self) -> int:
        return self._raw.tell()

    def _salvage(self, unpacked: Any) -> Iterator[bytes]:
        given = 0
        for chunk in self._until_damage(unpacked, self._step):
            given += len(chunk)
            yield chunk
        if self.damage:
            # The failed read may have held good lines. Come back to it in the smallest steps.
            again, _ = _unpack(self.enter_context(self._opener()), self._step)
            while given and (skipped := len(again.read1(min(given, self._step)))):
                given -= skipped
            yield from filter(None, [b"".join(self._until_damage(again, 1))])

    def _until_damage(self, unpacked: Any, step: int) -> Iterator[bytes]:
        try:
            while chunk := unpacked.read1(step):
                yield chunk
        except Exception as error:
            # Each codec has an error class of its own. Anything else is the storage's failure.
            codec = type(error).__name__ in ("error", "IsalError", "LZMAError", "ZstdError")
            bad_data = isinstance(error, EOFError | OSError) and not getattr(error, "errno", None)
            if not (codec or bad_data) or isinstance(error, ConnectionError | TimeoutError):
                raise
            self.damage = "it ends too early" if isinstance(error, EOFError) else str(error)
