"""Find the files that start inside another, as a log does that was cut at its start."""

import pickle
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from itertools import accumulate, chain, islice
from typing import Any, NamedTuple

from ...engine.native import HAS_SCANNER, scanner
from ..blocks import find_start
from ..content import OPENING_BYTES, common_length
from ..log_file import LogFile
from ..tasks import Piece
from .texts import Text, TextReader, start_of

# So much of what follows a sought line is compared before any file is opened.
_AFTER_BYTES = 256
# Of lines that a log repeats, only so many places are tried.
_MOST_TRIED = 64


class Meeting(NamedTuple):
    """`outer` seems to have at `at` what `inner` has from `body` on, which is after its header."""

    outer: Piece
    at: int
    inner: Piece
    body: int


# The length and the CRC-32 of some bytes. Each worker gets those of every file.
_Digest = tuple[int, int]


def _digest(data: bytes) -> _Digest:
    return len(data), zlib.crc32(data)


class _Start(NamedTuple):
    file: Piece
    header: _Digest
    # What lies between that and the sought line, and what follows the line.
    lead: _Digest
    after: _Digest


_Leads = dict[_Digest, dict[_Digest, list[_Start]]]


class Starts:
    """How some texts start. A search for them takes no longer for their number."""

    def __init__(self, texts: Iterable[Text]) -> None:
        self._by_line = defaultdict(list)
        for text in texts:
            if found := start_of(head := text.head):
                body, at, end = found
                around = head[:body], head[body:at], head[end : end + _AFTER_BYTES]
                self._by_line[head[at:end]].append(_Start(text.file, *map(_digest, around)))

    def __getstate__(self) -> dict[str, Any]:
        """Beam pickles a step many times, and would take seconds for each with many files."""
        return {"_packed": self._packed}

    @cached_property
    def _packed(self) -> bytes:
        return zlib.compress(pickle.dumps(self._by_line), 1)

    @cached_property
    def _by_line(self) -> dict[bytes, list[_Start]]:
        return pickle.loads(zlib.decompress(self._packed))

    @cached_property
    def _find(self) -> Callable[[bytes], list[tuple[int, bytes]]]:
        if HAS_SCANNER:
            return scanner.LineSet(list(self._by_line)).find

        def find(data: bytes) -> list[tuple[int, bytes]]:
            if self._by_line.keys().isdisjoint(lines := data.split(b"\n")):
                return []
            places = zip(accumulate(map(len, lines), initial=0), lines, strict=False)
            return [(at + n, line) for n, (at, line) in enumerate(places) if line in self._by_line]

        return find

    @cached_property
    def _grouped(self) -> Callable[[bytes], _Leads]:
        """The starts that have a line, by lead and header. Thousands may have one banner."""

        def group(line: bytes) -> _Leads:
            leads: _Leads = {}
            for start in self._by_line[line]:
                leads.setdefault(start.lead, {}).setdefault(start.header, []).append(start)
            return leads

        return cache(group)

    def search(self, file: Piece, offset: int, data: bytes) -> list[Meeting]:
        """Where other files start in some lines of this one, as far as those lines can tell."""
        places = defaultdict(list)
        for at, line in self._find(data):
            if len(starts := self._by_line[line]) > 1 or starts[0].file.source != file.source:
                places[line].append(at)
        found: list[Meeting] = []
        for line, each in places.items():
            fitting = (met for at in each if (met := [*self._meet(file, offset, data, at, line)]))
            found += chain(*islice(fitting, _MOST_TRIED))
        return found

    def _meet(
        self, file: Piece, offset: int, data: bytes, at: int, line: bytes
    ) -> Iterator[Meeting]:
        leads, after = self._grouped(line), data[at + len(line) : at + len(line) + _AFTER_BYTES]
        if at and len(leads) > _MOST_TRIED:
            above = _digest(data[data.rfind(b"\n", 0, at - 1) + 1 : at])
            leads = {above: leads.get(above, {})}
        for lead, by_header in leads.items():
            start = at - lead[0]
            if offset + start >= 0 and (start < 0 or _digest(data[start:at]) == lead):
                # Checksums compare the files that start together.
                own = _digest(data[:start]) if not offset and start < OPENING_BYTES else None
                others = (each for header, each in by_header.items() if header != own)
                for other, (body, _), _, its in chain(*others):
                    fits = len(after) < its[0] or _digest(after[: its[0]]) == its
                    if fits and other.source != file.source:
                        yield Meeting(file, offset + start, other, body)


def shared_bytes(meeting: Meeting, outer: LogFile, reader: TextReader, most: int = 1 << 62) -> int:
    """How far the two texts agree, if that is until one of them ends, and over a record. Else 0.

    `outer` is the text, `unpacked`.
    """
    _, at, inner, body = meeting
    outer.file.seek(at)
    with reader.open(inner, body) as other:
        size = common_length(outer.file, other.file, most) or 0
    # Two stack traces may well have lines in common.
    return size * (find_start(outer.file, at, at + size, reader.finder(outer)) is not None)
