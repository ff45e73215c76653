"""Know a log by its text, whatever its name and however it is packed.

Two files are one log if the text of one is the start of the other's. Stores and streams keep the
length and the checksum of what they have read, so both are a stored format.
"""

import re
import sys
import zlib
from collections.abc import Iterable
from typing import BinaryIO

from xopen import isal_zlib

# The checksum of no text.
EMPTY = 1
OPENING_BYTES = 1 << 16
_STEP = 1 << 20
_FIRST_LINE = re.compile(rb"^[^#\r\n].*\n", re.MULTILINE)
_ZLIB = isal_zlib or zlib


def checksum(data: bytes | memoryview, before: int = EMPTY) -> int:
    """CRC-32 and Adler-32. Unlike a hash, these can go on from a stored value."""
    return _ZLIB.crc32(data, before >> 32) << 32 | _ZLIB.adler32(data, before & 0xFFFFFFFF)


def checksums(text: BinaryIO, lengths: Iterable[int], before: int = EMPTY) -> dict[int, int]:
    """The checksum of the next so many bytes, for each of the lengths that the text reaches."""
    found, position = {}, 0
    for length in sorted(set(lengths)):
        while position < length and (data := text.read(min(length - position, _STEP))):
            before, position = checksum(data, before), position + len(data)
        if position < length:
            break
        found[length] = before
    return found


def common_length(one: BinaryIO, other: BinaryIO, most: int = sys.maxsize) -> int | None:
    """How far the texts are the same, if that is for `most` bytes or until one ends."""
    size = 0
    # Most texts that differ do so at once.
    while data := one.read(min(most - size, size + OPENING_BYTES // 4, _STEP)):
        if not data.startswith(beside := other.read(len(data))):
            return None
        size += len(beside)
        if len(beside) < len(data):
            break
    return size


def opening(head: bytes) -> int:
    """What every state of a log has in common: all up to its first line that is no comment.

    It is `EMPTY` as long as there is no such line.
    """
    if line := _FIRST_LINE.search(head, 0, OPENING_BYTES):
        return checksum(head[: line.end()])
    return checksum(head[:OPENING_BYTES]) if len(head) >= OPENING_BYTES else EMPTY
