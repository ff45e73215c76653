"""Cut a file into runs of whole lines, never between a record and its stack trace."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import BinaryIO

from ..formats.headers import NO_HEADER, Header
from ..parsing.segments import MAX_CONTINUATION, MAX_LINE, Segment

# Gives the index of the first line that starts a record, if one does.
FindRecord = Callable[[list[bytes]], int | None]


class LineReader:
    """A position in a file, from which lines of any length are read in bounded memory."""

    def __init__(self, file: BinaryIO, source: str, position: int, stop: int | None) -> None:
        self._file, self._source, self._stop = file, source, stop
        self.position = position

    def read(self, size: int, line: bool = False) -> bytes:
        if self._stop is not None:
            size = min(size, self._stop - self.position)
        data = self._file.readline(size) if line else self._file.read(size)
        self.position += len(data)
        return data

    def finish_line(self, start: bytes = b"") -> Segment:
        """The rest of a line. Of one that is too long, just enough is kept to show that."""
        offset, kept = self.position - len(start), start
        while more := self.read(MAX_LINE, line=True):
            # Rotation by truncation leaves a hole of NULs, of any length, before a good line.
            kept = ((kept + more).lstrip(b"\0") or b"\0")[: MAX_LINE + 3]
            if more.endswith(b"\n"):
                return Segment(self._source, offset, kept.removesuffix(b"\n") + b"\n")
        return Segment(self._source, offset, kept)

    def continuation(self, find_record: FindRecord) -> tuple[list[Segment], list[Segment]]:
        """The lines ahead that may belong to the record above, and those read beyond them."""
        limit = self.position + MAX_CONTINUATION
        belonging: list[Segment] = []
        while True:
            ahead: list[Segment] = []
            while len(ahead) <= len(belonging) and self.position < limit:
                if not (line := self.finish_line()).data:
                    break
                ahead.append(line)
            found = find_record([line.data for line in ahead]) if ahead else 0
            if found is not None:
                return belonging + ahead[:found], ahead[found:]
            belonging += ahead


def find_start(file: BinaryIO, start: int, end: int, find_record: FindRecord) -> int | None:
    """The first record of a range. None if it has none: its lines go with the record above."""
    if start == 0:
        return 0
    lines = _from_line_start(file, start, end)
    while lines.position < end:
        belonging, beyond = lines.continuation(find_record)
        if beyond or not belonging:
            return beyond[0].offset if beyond and beyond[0].offset < end else None
    return None


def find_stop(file: BinaryIO, end: int, find_record: FindRecord) -> tuple[int, bool]:
    """Where a range's last message is complete, and whether a record starts there."""
    lines = _from_line_start(file, end, None)
    _, beyond = lines.continuation(find_record)
    return (beyond[0].offset, True) if beyond else (lines.position, False)


def _from_line_start(file: BinaryIO, at: int, give_up: int | None) -> LineReader:
    file.seek(at - 1)
    lines = LineReader(file, "", at - 1, None)
    while (passed := lines.read(1 << 16, line=True)) and not passed.endswith(b"\n"):
        if give_up is not None and lines.position >= give_up:
            break
    return lines


def until_next_record(
    file: BinaryIO, start: int, last: list[Segment], size: int, find_record: FindRecord
) -> Iterator[list[Segment]]:
    """The blocks between the block `last`, which ends at `start`, and the next record."""
    file.seek(start)
    lines = LineReader(file, last[0].source, start, None)
    belonging, beyond = lines.continuation(find_record)
    above = _last_record(last, find_record) or last[0].above if belonging else None
    while belonging:
        for _, block in groupby(belonging, lambda line: (line.offset - start) // size):
            yield _below(above, list(block))
        belonging, beyond = ([], []) if beyond else lines.continuation(find_record)


def cut_blocks(
    file: BinaryIO, source: str, span: tuple[int, int | None], size: int, find_record: FindRecord
) -> Iterator[list[Segment]]:
    """Blocks of about `size` bytes from a file that stands at the start of `span`."""
    start, stop = span
    lines = LineReader(file, source, start, stop)
    block: list[Segment] = []
    above: Segment | None = None
    while data := lines.read(size):
        offset = lines.position - len(data)
        if len(data) < size or lines.position == stop:
            block.append(Segment(source, offset, data))
            break
        whole = data.rfind(b"\n") + 1
        block += [Segment(source, offset, data[:whole]), lines.finish_line(data[whole:])]
        belonging, beyond = lines.continuation(find_record)
        block = [segment for segment in block + belonging if segment.data]
        if beyond or lines.position > offset + size:
            yield _below(above, block)
            above = None if beyond or not belonging else _last_record(block, find_record) or above
            block = beyond
    if block:
        yield _below(above, block)


def _below(above: Segment | None, block: list[Segment]) -> list[Segment]:
    return [replace(block[0], above=above), *block[1:]] if above else block


def _last_record(block: list[Segment], find_record: FindRecord) -> Segment | None:
    lines = [line + b"\n" for s in block for line in s.data.removesuffix(b"\n").split(b"\n")]
    if (back := find_record(lines[::-1])) is None:
        return None
    end = block[-1].offset + len(block[-1].data)
    below = lines[len(lines) - 1 - back :]
    return Segment(block[0].source, end - sum(map(len, below)), below[0])


def pass_lines(file: BinaryIO, size: int) -> Header:
    """Read over the first bytes of a file, and give the header that they leave."""
    lines, header = LineReader(file, "", 0, size), NO_HEADER
    while data := lines.read(MAX_LINE):
        header = header.after(data + lines.read(MAX_LINE, line=True))
    return header


def carry_headers(
    blocks: Iterator[list[Segment]], header: Header = NO_HEADER
) -> Iterator[list[Segment]]:
    """A file's blocks, each of which starts with the header that the ones before it left."""
    above: list[Segment] = []
    for block in blocks:
        for segment in above:
            header = header.after(segment.data)
        yield [replace(block[0], header=header), *block[1:]]
        above = block


def split_cut_line(block: list[Segment]) -> list[Segment]:
    """The block, with an unfinished last line set apart as cut short."""
    last = block[-1]
    whole = last.data.rfind(b"\n") + 1
    if whole == len(last.data):
        return block
    cut = Segment(last.source, last.offset + whole, last.data[whole:], cut=True)
    return [*block[:-1], *([replace(last, data=last.data[:whole])] if whole else []), cut]
