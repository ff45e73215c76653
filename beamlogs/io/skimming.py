"""Find what a sieve needs of a range in small reads, which stay in the processor's cache."""

from collections.abc import Sequence
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from ..parsing.segments import Segment, size_of
from ..parsing.sieve import MARGIN, Sieve
from .found import FileGone
from .tasks import Block, Piece, TaskReader

_READ_BYTES = 1 << 19
# Where more must be read again, the range is sifted whole.
_LARGEST_SHARE = 1 / 3


class Skimmed(NamedTuple):
    piece: Piece
    # Of its lines, those around the ones that may hold a needle.
    excerpts: list[Segment]
    size: int
    lines: int


def skim(reader: TaskReader, piece: Piece, sieve: Sieve) -> Skimmed | None:
    """Of a piece that `as_one_block` gave. None if much of it is needed."""
    assert piece.span
    with suppress(FileGone), piece.open(reader.storage_for) as file:
        if passed := _surroundings(file, *piece.span, sieve):
            excerpts = piece.dated([_lines_of(file, piece, *span) for span in passed[0]])
            return Skimmed(piece, excerpts, piece.span[1] - piece.span[0], passed[1])
    return None


def sift_together(skimmed: Sequence[Skimmed], sieve: Sieve) -> Block | None:
    """The records that the sieve lets through, unless it must see the whole ranges."""
    excerpts = [segment for each in skimmed for segment in each.excerpts]
    kept = sieve.sift(excerpts, are_excerpts=True)[0] if excerpts else []
    if kept is excerpts:
        return None
    size, lines = sum(each.size for each in skimmed), sum(each.lines for each in skimmed)
    lines -= sum(segment.data.count(b"\n", 0, -1) + 1 for segment in kept)
    return Block([*kept], stored_bytes=size, unparsed=(lines, size - size_of(kept)))


def _surroundings(
    file: BinaryIO, first: int, stop: int, sieve: Sieve
) -> tuple[list[list[int]], int] | None:
    """The spans around the lines that may hold a needle, and the number of all lines."""
    spans, lines, at = list[list[int]](), 0, first
    while at < stop:
        file.seek(at)
        data = file.read(min(_READ_BYTES, stop - at))
        is_last = at + len(data) == stop
        # The next read starts with the line that this one cuts.
        whole = len(data) if is_last else data.rfind(b"\n") + 1
        if not whole or not (found := sieve.find(data)):
            return None
        for start, end in found[0].tolist():
            start, end = max(at + start - MARGIN, first), min(at + end + MARGIN, stop)
            if spans and start <= spans[-1][1]:
                spans[-1][1] = max(end, spans[-1][1])
            else:
                spans.append([start, end])
        if sum(end - start for start, end in spans) > (stop - first) * _LARGEST_SHARE:
            return None
        at, lines = at + whole, lines + found[1] + (is_last and not data.endswith(b"\n"))
    return spans, lines


def _lines_of(file: BinaryIO, piece: Piece, start: int, end: int) -> Segment:
    """The whole ones."""
    assert piece.span
    file.seek(start)
    data = file.read(end - start)
    skip = 0 if start == piece.span[0] else data.find(b"\n") + 1
    whole = len(data) if end == piece.span[1] else data.rfind(b"\n") + 1
    return Segment(piece.source, start + skip, data[skip:whole])
