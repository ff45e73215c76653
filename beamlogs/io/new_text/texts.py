"""Look at the text of files: at its start, at a place in it, or through to its end."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import polars as pl

from ...model.tables import EVENTS, HITS
from ...parsing.parser import Parser
from ...parsing.segments import Dating, Segment
from ..blocks import FindRecord
from ..content import EMPTY, OPENING_BYTES, checksum, opening
from ..log_file import LogFile, unpack_start
from ..storage import Storage
from ..tasks import Piece, for_each

# A last line with no end is taken once its file has stood this long.
SETTLED_SECONDS = 300
STEP = 1 << 20
# Some ten lines, which tell where in time a place of a file lies.
PROBE_BYTES = 1 << 11
_PROBES_AT_ONCE = 4096
# Enough for a few lines. It is kept of every file.
GLANCE_BYTES = 1 << 10
# A header, a first line with its repeats, and the line after those.
_START = re.compile(rb"((?:[#\r].*\n|\n)*+)(.*\n)(?:\2|[^\S\n]*\n)*+(.*)\n")
_TIMES = [table.select(["time", "source"]) for table in (HITS, EVENTS)]


@dataclass(eq=False)
class Text:
    """A listed file. All but `head` and `is_seekable` are known once it has been read through."""

    file: Piece
    head: bytes
    # Whether a place in it can be read at little cost.
    is_seekable: bool = False
    opening: int = EMPTY
    # How much of it may be taken now, and the last bytes of that.
    length: int = 0
    ending: bytes = b""
    # The checksum of its start, at that length and at those of the logs that it may be.
    checksums: dict[int, int] = field(default_factory=dict)
    # A last line with no end waits, or else is taken though it may be cut short.
    is_waiting: bool = False
    is_cut: bool = False
    damage: str | None = None
    # Whether it is of the kind that a server writes to.
    is_growing: bool = False
    # The bytes that follow each of those lengths.
    onsets: dict[int, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Moments:
    """The earliest, middle and latest time of some lines, in microseconds since 1970."""

    first: int
    middle: int
    last: int


@dataclass(frozen=True)
class TextReader:
    storage_for: Callable[[str], Storage]
    parser: Parser
    # Whether a later run will come for a last line that has no end yet.
    may_wait: bool = False

    def open(self, file: Piece, at: int = 0, step: int = 1 << 16) -> LogFile:
        log = LogFile(partial(file.open, self.storage_for), self.parser.options.encoding, step)
        if at:
            log.skip(at)
        return log

    def unpacked(self, file: Piece) -> LogFile:
        log = self.open(file)
        log.unpack()
        return log

    def finder(self, log: LogFile) -> FindRecord:
        """A W3C log has no stack traces, and its lines cannot be judged without their header."""
        # A parser of raw lines would take each line of a trace for a record.
        return (lambda lines: 0) if log.headed else partial(Parser.find_record, self.parser)

    def glances(self, files: Sequence[Piece]) -> list[Text]:
        """With heads that reach the `start_of` each. That of a file that fails is empty."""
        return for_each(self._glance, files)

    def _glance(self, file: Piece) -> Text:
        head, size, encoding = b"", GLANCE_BYTES, self.parser.options.encoding
        # Whoever reads its lines will say so.
        with suppress(OSError, UnicodeError):
            with file.open(self.storage_for) as opened:
                stored = opened.read(OPENING_BYTES)
            while True:
                if (start := unpack_start(stored[: 2 * size], encoding, size)) is None:
                    with self.open(file, step=PROBE_BYTES) as log:
                        start = log.file.read(size)
                if len(head := start) < size or size == OPENING_BYTES or start_of(head):
                    break
                size *= 4
        return Text(file, head, length=len(head) if len(head) < size else 0)

    def scan(self, file: Piece, at: int = 0, end: int | None = None) -> Iterator[tuple[int, bytes]]:
        """Runs of lines with their offsets. Whoever reads the records will tell of a failure."""
        with suppress(OSError, UnicodeError):
            for data in self._chunks(Text(file, b""), at, min(end - at, STEP) if end else STEP):
                yield at, data
                if end and (at + len(data)) >= end:
                    return
                at += len(data)

    def _chunks(self, text: Text, at: int = 0, step: int = STEP) -> Iterator[bytes]:
        file, encoding = text.file, self.parser.options.encoding
        if not at and (whole := file.unpacked_at_once(self.storage_for, encoding, STEP)):
            yield whole
            return
        with self.open(file, at) as log:
            while data := log.file.read(step):
                yield data + log.file.readline(STEP)
        text.damage, text.is_growing = log.damage, not (log.compressed or "://" in file.path)

    def read(self, file: Piece, at: int, size: int) -> bytes:
        """Bytes of a file that `is_seekable`. It gives none if the file is lost."""
        try:
            with file.open(self.storage_for) as opened:
                opened.seek(at)
                # Unlike `read`, it fills no buffer.
                return opened.read1(size)  # type: ignore[attr-defined]
        except OSError:
            return b""

    def read_through(
        self, text: Text, lengths: Callable[[int], set[int]], note: Callable[[int, bytes], object]
    ) -> None:
        """`lengths` gives, for an opening, those at which a checksum is wanted."""
        chunks = self._chunks(text)
        text.opening = opening(first := next(chunks, b""))
        total, ending = _measure(text, chain([first], chunks), lengths(text.opening), note)
        is_settled = time.time() - (text.file.modified or 0) > SETTLED_SECONDS
        is_final = is_settled or not (text.is_growing and self.may_wait)
        if not text.damage and (is_final or looks_whole(ending)):
            text.length, text.is_cut = total, text.length < total
        text.is_waiting = text.length < total and not text.damage
        text.ending = ending[: max(len(ending) - total + text.length, 0)][-PROBE_BYTES:]

    def moments(self, probes: Sequence[tuple[Piece, bytes]]) -> list[Moments | None]:
        """For each run of bytes, the times of its records. Its first and last line may be cut."""
        found: dict[str, Moments] = {}
        for start in range(0, len(probes), _PROBES_AT_ONCE):
            segments = [
                Segment(str(number), 0, lines, dating=Dating(file.modified))
                for number, (file, data) in enumerate(probes[start:][:_PROBES_AT_ONCE], start)
                if (lines := data[: data.rfind(b"\n") + 1])
            ]
            if segments and (records := self.parser.parse(segments, _TIMES).records):
                micros = pl.col("time").dt.epoch("us")
                spans = pl.concat(records.values()).group_by("source")
                rows = spans.agg(a=micros.min(), b=micros.quantile(0.5), c=micros.max()).rows()
                found |= {name: Moments(*map(int, times)) for name, *times in rows}
        return [found.get(str(number)) for number in range(len(probes))]


def is_seekable(file: Piece, is_as_stored: bool) -> bool:
    return is_as_stored and "://" not in file.path


def start_of(head: bytes) -> tuple[int, int, int] | None:
    """Where a text's header ends, and the line by which it is sought in others starts and ends.

    Its first line may be cut, or be logged again, so this is the next that differs.
    """
    found = _START.match(head)
    return (found.end(1), *found.span(3)) if found else None


def prefixes(heads: Iterable[bytes]) -> dict[bytes, list[bytes]]:
    """For each head, those that it starts with, up to itself."""
    found: dict[bytes, list[bytes]] = {}
    above: list[bytes] = []
    for head in sorted(set(heads)):
        found[head] = above = [*filter(head.startswith, above), head]
    return found


def _measure(
    text: Text, chunks: Iterator[bytes], lengths: set[int], note: Callable[[int, bytes], object]
) -> tuple[int, bytes]:
    """Fill in the checksums, and the length of the whole lines. Give the total, and the ending."""
    wanted, position, value = sorted(lengths, reverse=True), 0, EMPTY
    text.length, whole, before, last = 0, EMPTY, b"", b""
    for chunk in chunks:
        note(position, chunk)
        before, last, start = last, chunk, position
        line_end = chunk.rfind(b"\n") + 1
        cuts = {line_end, len(chunk)}
        while wanted and wanted[-1] <= start + len(chunk):
            cuts.add(wanted.pop() - start)
        for cut in sorted(cuts):
            value, position = (
                checksum(memoryview(chunk)[position - start : cut], value),
                start + cut,
            )
            if position in lengths:
                text.checksums[position] = value
                text.onsets[position] = chunk[cut : cut + PROBE_BYTES]
            if cut == line_end > 0:
                text.length, whole = position, value
    text.checksums |= {text.length: whole, position: value}
    return position, before[-OPENING_BYTES:] + last


def looks_whole(ending: bytes) -> bool:
    """Whether a last line with no line end closes as the one above it does."""
    above, last = (line.rstrip(b"\r") for line in [b"", *ending.rsplit(b"\n", 2)][-2:])
    same_quotes = above.count(b'"') == last.count(b'"')
    same_braces = last.count(b"{") == last.count(b"}")
    return (
        last[-1:] == above[-1:]
        and same_quotes
        and (last[-1:] == b'"' or (last[-1:] == b"}" and same_braces))
    )
