"""Find where reading stopped in a log that has since been cut at its start.

A store finds that among its records. A stream has none, and keeps digests of the last lines.
"""

import zlib
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from ..blocks import FindRecord
from .texts import PROBE_BYTES, STEP

ENDING_BYTES = 1 << 16
# For ever more of the last lines: their size above 32 bits, and their CRC-32. A stored format.
Ending = tuple[int, ...]


def ending_of(text: bytes, find_record: FindRecord, is_masked: bool) -> Ending:
    """The least digest reaches the start of a record, as stack traces often end alike.

    If the text `is_masked`, it is of some ten lines: that of one would confirm a guess at it.
    """
    size = _whole_lines(text, PROBE_BYTES if is_masked else 1)
    if is_masked and size < PROBE_BYTES:
        return ()
    if find_record(text[-size:].splitlines(keepends=True)) is None:
        upwards = text.splitlines(keepends=True)[::-1]
        size = sum(map(len, upwards[: (find_record(upwards) or len(upwards)) + 1]))
    sizes = [size]
    while (size := _whole_lines(text, 2 * size)) < len(text):
        sizes.append(size)
    return tuple(_digest(text[-size:]) for size in sizes)


def _whole_lines(text: bytes, size: int) -> int:
    return len(text) - text.rfind(b"\n", 0, max(len(text) - size, 0)) - 1


def _digest(data: bytes) -> int:
    return len(data) << 32 | zlib.crc32(data)


def find_ending(file: BinaryIO, ending: Ending, body: int, most: int) -> tuple[int, int]:
    """The first place up to `most` that the lines lead to, or 0, and how many digests show it.

    What lies before `body` may be a header, or the rest of a line, and need not agree.
    """
    for end, behind in _places(file, ending[0], most):
        fitting = [each for each in ending[1:] if each >> 32 <= end - body]
        if all(_digest(behind[-(each >> 32) :]) == each for each in fitting):
            return end, 1 + len(fitting)
    return 0, 0


def _places(file: BinaryIO, digest: int, most: int) -> Iterator[tuple[int, bytes]]:
    """The ends of the whole lines that have a digest, each with the text before it."""
    size, text, position = digest >> 32, b"\n", 0
    while position < most and (data := file.read(STEP) + file.readline(STEP)):
        text, position = text[-ENDING_BYTES - 1 :] + data, position + len(data)
        starts = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
        ends = np.intersect1d(starts + size, np.r_[starts, len(text)])
        for end in ends[ends > len(text) - len(data)].tolist():
            if _digest(text[end - size : end]) == digest:
                yield position - len(text) + end, text[max(end - ENDING_BYTES, 0) : end]
