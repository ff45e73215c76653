"""Read one task: a byte range of a large file, or a pack of whole files."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, BinaryIO

from ..parsing.segments import Dating, Segment, size_of
from .blocks import (
    FindRecord,
    carry_headers,
    cut_blocks,
    find_start,
    find_stop,
    pass_lines,
    split_cut_line,
    until_next_record,
)
from .found import FileGone, Found
from .log_file import LogFile, unpack_at_once
from .storage import Storage

# Large enough to hide the fixed cost of a Polars call, small enough to stay near the CPU's cache.
BLOCK_BYTES = 16 << 20
# Unpacked, it is still a small part of a block.
SMALL_ARCHIVE = 1 << 16
# In a bucket each head is a request, which mostly waits. Its client keeps ten connections.
_HEADS_AT_ONCE = 8


@dataclass(frozen=True)
class Piece:
    """A file, or the lines that start in one of its byte ranges."""

    path: str
    # The file's name in the `source` column.
    source: str
    size: int
    span: tuple[int, int] | None = None
    # What tells the file from a later one of its name. See `Storage.pin`.
    version: str = ""
    modified: float | None = None
    # If not all of the file's text is wanted: from the start of a line to the end of one.
    within: tuple[int, int] | None = None
    # Set where its stamps take more of a guess than `modified` settles.
    dating: Dating | None = field(default=None, compare=False)

    def __hash__(self) -> int:
        return hash(self.path)

    def open(self, storage_for: Callable[[str], Storage]) -> BinaryIO:
        """The file as it was listed, wherever it is now. If it is lost, `FileGone` is raised."""
        found = Found(self.path, self.size, self.version, self.modified)
        return storage_for(self.path).open_pinned(found)

    def unpacked_at_once(
        self, storage_for: Callable[[str], Storage], encoding: str, limit: int
    ) -> bytes | None:
        """The text of a small, sound gzip file."""
        if self.size > SMALL_ARCHIVE or not self.path.endswith(".gz"):
            return None
        with self.open(storage_for) as file:
            stored = file.read(SMALL_ARCHIVE + 1)
        return unpack_at_once(stored, encoding, limit) if len(stored) == self.size else None

    def dated(self, segments: list[Segment]) -> list[Segment]:
        dating = self.dating or Dating(self.modified)
        return [replace(segment, dating=dating) for segment in segments]


Task = tuple[Piece, ...]


def for_each(look: Callable[[Piece], Any], files: Sequence[Piece]) -> list[Any]:
    """A short look at each file. On a disk, threads would only wait for one another."""
    with ThreadPoolExecutor(_HEADS_AT_ONCE) as pool:
        each: Any = pool.map if any("://" in file.path for file in files) else map
        return list(each(look, files))


@dataclass
class Block:
    """What is parsed in one go."""

    segments: list[Segment] = field(default_factory=list)
    damaged: dict[str, str] = field(default_factory=dict)
    # Bytes as stored, for the progress bar.
    stored_bytes: int = 0
    # The last lines that could be read of each damaged file, to tell from when its records lack.
    endings: dict[str, list[Segment]] = field(default_factory=dict)
    warnings: set[str] = field(default_factory=set)
    # The lines and the bytes that a sieve has taken out.
    unparsed: tuple[int, int] = (0, 0)


@dataclass(frozen=True)
class TaskReader:
    storage_for: Callable[[str], Storage]
    encoding: str
    find_record: FindRecord
    block_bytes: int = BLOCK_BYTES
    # It may take lines out of a piece's blocks.
    sift: Callable[[Piece, Iterator[Block]], Iterator[Block]] | None = None

    def blocks(self, task: Task) -> Iterator[Block]:
        packed, size = Block(), 0
        for piece in task:
            for block in self._read(piece):
                packed.segments += piece.dated(block.segments)
                packed.damaged |= block.damaged
                packed.warnings |= block.warnings
                packed.endings |= {name: piece.dated(end) for name, end in block.endings.items()}
                packed.stored_bytes += block.stored_bytes
                size += size_of(block.segments)
                if size >= self.block_bytes * 3 // 4:
                    yield packed
                    packed, size = Block(), 0
        if packed.segments or packed.damaged or packed.warnings:
            yield packed

    def find_damage(self, piece: Piece) -> dict[str, str]:
        """Unpack an archive to its end, where its checksum is."""
        try:
            with LogFile(partial(piece.open, self.storage_for), self.encoding) as log:
                while log.compressed and log.file.read(self.block_bytes):
                    pass
                return {piece.source: log.damage} if log.damage else {}
        except FileGone as gone:
            return {piece.source: str(gone.strerror)}

    def _read(self, piece: Piece) -> Iterator[Block]:
        try:
            if piece.size:
                blocks = self._range(piece, *piece.span) if piece.span else self._whole(piece)
                yield from self.sift(piece, blocks) if self.sift else blocks
        except FileGone as gone:
            yield Block(damaged={piece.source: str(gone.strerror)})

    def as_one_block(self, task: Task) -> Piece | None:
        """If the task is a block's range of a local file: that range, from record to record."""
        if len(task) != 1 or not (piece := task[0]).span or "://" in piece.path:
            return None
        with suppress(FileGone), piece.open(self.storage_for) as file:
            first, stop, is_at_record = self._ends(file, piece, *piece.span)
            if first is not None and is_at_record and stop - first <= self._most_read:
                return replace(piece, span=(first, stop), within=(first, stop))
        return None

    @property
    def _most_read(self) -> int:
        """The slack lets a range of one block's size be one read."""
        return self.block_bytes * 9 // 8

    def _ends(
        self, file: BinaryIO, piece: Piece, start: int, end: int
    ) -> tuple[int | None, int, bool]:
        """As `find_start` and `find_stop` give them, within what is wanted of the file."""
        lowest, highest = piece.within or (0, piece.size)
        first = start if start == lowest else find_start(file, start, end, self.find_record)
        if first is None or end >= highest:
            return first, highest, True
        stop, is_at_record = find_stop(file, end, self.find_record)
        return first, min(stop, highest), is_at_record or stop >= highest

    def _range(self, piece: Piece, start: int, end: int) -> Iterator[Block]:
        with piece.open(self.storage_for) as file:
            first, stop, is_at_record = self._ends(file, piece, start, end)
            if first is None:
                return
            file.seek(first)
            size, last = self._most_read, list[Segment]()
            for last in cut_blocks(file, piece.source, (first, stop), size, self.find_record):
                yield _as_stored(last)
            if last and not is_at_record:
                _, highest = piece.within or (0, piece.size)
                rest = until_next_record(file, stop, last, self.block_bytes, self.find_record)
                wanted = ([line for line in lines if line.offset < highest] for lines in rest)
                yield from map(_as_stored, filter(None, wanted))

    def _whole(self, piece: Piece) -> Iterator[Block]:
        text = piece.unpacked_at_once(self.storage_for, self.encoding, self.block_bytes)
        if text and piece.within in (None, (0, len(text))):
            yield Block([Segment(piece.source, 0, text)], stored_bytes=piece.size)
            return
        with LogFile(partial(piece.open, self.storage_for), self.encoding) as log:
            # A W3C log has no stack traces, and its lines cannot be judged without their header.
            find_record = (lambda lines: 0) if log.headed else self.find_record
            start, stop = piece.within or (0, None)
            header = pass_lines(log.file, start)
            told = log.stored_position() if start else 0
            blocks = cut_blocks(
                log.file, piece.source, (start, stop), self.block_bytes, find_record
            )
            # Two blocks, since the last may hold only a line that was cut.
            before: list[Segment] = []
            kept: list[Segment] = []
            for segments in carry_headers(blocks, header):
                position = log.stored_position()
                before, kept = kept, split_cut_line(segments) if log.damage else segments
                yield Block(kept, stored_bytes=position - told)
                told = position
            # Whoever chose the range has been to its end, and knows of any damage beyond.
            if log.damage and not piece.within:
                yield Block(
                    damaged={piece.source: log.damage}, endings={piece.source: before + kept}
                )


def _as_stored(segments: list[Segment]) -> Block:
    return Block(segments, stored_bytes=size_of(segments))
