"""Cut a block down to the records that may hold some text, before it is parsed.

A block may be cut wherever a record starts, so the records that are left give the rows that they
would give among all the others.
"""

import codecs
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from ..engine.native import HAS_SCANNER, scanner
from .lines import Numbers
from .parser import Parser
from .segments import Segment

# Where any text may be broken up or spelled anew: at a colour, in the pieces into which Kubernetes
# cuts a line, and in the lists of bytes that journalctl writes.
_HIDERS = (b"\x1b", b"stdout p", b"stderr p", b"realtime_timestamp")
# An escape may itself be escaped.
_MARKS = b"\\%#\x1b"
# To cut out a line takes as long as to parse some fifty, so with more the block is parsed whole.
_MOST_FOUND = 1000
# How far around a line its record's ends are looked for: it is mostly the record by itself.
_REACHES = (1, 1 << 12, 1 << 16)
# An excerpt with so many bytes around each line that `find` gives is sifted as its whole block is.
# A line that could take up the difference is so long that it is found itself.
MARGIN = 2 * _REACHES[-1]


class Sieve:
    """Lets a record through if its lines may hold one of the needles, in any letter case."""

    def __init__(self, needles: Collection[str], parser: Parser) -> None:
        lower = {needle.encode().lower() for needle in needles}
        self._needles, self._parser = [*lower, *_HIDERS], parser
        self._escaped = bytes({*b"".join(lower), *_MARKS})

    @classmethod
    def of(cls, needles: Collection[str], parser: Parser) -> "Sieve | None":
        """None if the needles cannot be looked for in the bytes."""
        is_utf8 = codecs.lookup(parser.options.encoding).name == "utf-8"
        is_spelled = is_utf8 or all(needle.isascii() for needle in needles)
        return cls(needles, parser) if HAS_SCANNER and is_spelled else None

    def find(self, data: bytes) -> tuple[Numbers, int] | None:
        """The ends of the lines that may hold a needle, if they are few, and the line feeds."""
        sifted = scanner.sift(data, self._needles, self._escaped, _MOST_FOUND)
        return sifted and (sifted[0].view(np.uint32).astype(np.int64).reshape(-1, 2), sifted[1])

    def sift(
        self, segments: Sequence[Segment], are_excerpts: bool = False
    ) -> tuple[Sequence[Segment], int]:
        """What has to be parsed, and the number of the other lines."""
        block = _JoinedSegments(segments, are_excerpts)
        if not (sifted := self.find(block.data)):
            return segments, 0
        found, count = sifted
        if not len(found):
            return [], count
        for reach in _REACHES:
            windows = _merged(block.widened(found, reach))
            if np.diff(windows).sum() > max(len(block.data) // 2, _REACHES[-1]):
                break
            # With their places in the block as their offsets.
            pieces = [replace(piece, offset=at) for at, piece in block.pieces(windows)]
            if (starts := self._parser.sure_starts(pieces)) is None:
                break
            starts = np.union1d(starts, block.file_ends)
            after = np.searchsorted(starts, found[:, 0], "right")
            records = np.column_stack([starts[after - 1], starts[after]])
            around = windows[np.searchsorted(windows[:, 0], found[:, 0], "right") - 1]
            if ((around[:, 0] <= records[:, 0]) & (records[:, 1] <= around[:, 1])).all():
                kept = _merged(records)
                parsed = sum(block.data.count(b"\n", *each) for each in kept.tolist())
                return [piece for _, piece in block.pieces(kept)], count - parsed
        return segments, 0


class _JoinedSegments:
    """A block as it is stored, in one buffer."""

    def __init__(self, segments: Sequence[Segment], are_apart: bool) -> None:
        chunks = [s.data if s.data.endswith(b"\n") else s.data + b"\n" for s in segments]
        self.data, self._starts = b"".join(chunks), [0, *accumulate(map(len, chunks))]
        self._segments: list[Segment] = []
        self.file_ends = [len(self.data)]
        for at, segment in zip(self._starts, segments, strict=False):
            if not at or are_apart or segment.source != self._segments[-1].source:
                self.file_ends.append(at)
            elif self._segments[-1].header.fields:
                # Only a file's first segment tells its header, and may be left out.
                segment = replace(segment, header=self._segments[-1].header)
            self._segments.append(segment)

    def widened(self, lines: Numbers, reach: int) -> Numbers:
        """The whole lines that lie less than `reach` before each, and up to that far after it."""
        data, size = self.data, len(self.data)
        return np.array(
            [
                (
                    data.rfind(b"\n", 0, max(start + 1 - reach, 0)) + 1,
                    data.find(b"\n", min(end + reach, size) - 1) + 1,
                )
                for start, end in lines.tolist()
            ]
        )

    def pieces(self, ranges: Numbers) -> Iterator[tuple[int, Segment]]:
        """The segments that these ranges cut out, each with its place."""
        for start, end in ranges.tolist():
            first, beyond = bisect_right(self._starts, start) - 1, bisect_left(self._starts, end)
            for number in range(first, beyond):
                at, whole = self._starts[number], self._segments[number]
                skip = max(start - at, 0)
                data, above = whole.data[skip : end - at], None if skip else whole.above
                yield at + skip, replace(whole, offset=whole.offset + skip, data=data, above=above)


def _merged(ranges: Numbers) -> Numbers:
    """Of ranges whose starts and ends are both in order."""
    is_apart = ranges[1:, 0] > ranges[:-1, 1]
    return np.column_stack([ranges[np.r_[True, is_apart], 0], ranges[np.r_[is_apart, True], 1]])
