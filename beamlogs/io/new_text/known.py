"""What was read before, as a store remembers it, and what that leaves of a file."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from .texts import PROBE_BYTES, Text


@dataclass(frozen=True)
class KnownLog:
    """The start of a log, as far as it has been read. `content` defines the checksums.

    The fields are a stored format. A new one needs a default.
    """

    opening: int
    length: int
    checksum: int
    # Its name when it was last read.
    source: str
    # The place in `Ledger.options` of those with which it was last read.
    options: int
    # Files that were found to hold no more than this. They are not opened again until they change.
    stamps: list[str] = field(default_factory=list)
    # Whether the lines that follow its end may have been read from another file.
    is_continued: bool = False

    @property
    def end(self) -> tuple[int, int]:
        return self.length, self.checksum


@dataclass(frozen=True)
class Stretch:
    """Bytes of a text that are not new."""

    start: int
    end: int
    # The known log that ends with them. The text may have more of its last record.
    log: KnownLog | None = None


@dataclass(eq=False)
class Growth:
    """A text that may have new lines: a new log, or the known one `before` that has grown."""

    text: Text
    before: KnownLog | None = None
    # A known log that is longer and opens alike, of which it may be an earlier copy.
    longer: KnownLog | None = None
    held: list[Stretch] = field(default_factory=list)
    # It has lines that were read before, and no telling which.
    is_edited: bool = False

    @property
    def start(self) -> int:
        return self.before.length if self.before else 0

    @property
    def onset(self) -> bytes:
        """The first of the bytes that may be new."""
        is_grown = self.before and not self.longer
        return self.text.onsets.get(self.start, b"") if is_grown else self.text.head[:PROBE_BYTES]

    def gaps(self) -> Iterator[tuple[int, int, KnownLog | None]]:
        """Where each new part starts and ends, and the known log that it goes on from."""
        position, log, length = self.start, self.before, self.text.length
        for held in [*sorted(self.held, key=lambda each: each.start), Stretch(length, length)]:
            if held.start > position:
                yield position, held.start, log
            if held.end > position:
                position, log = held.end, held.log

    @property
    def new_bytes(self) -> int:
        return sum(end - start for start, end, _ in self.gaps())


@dataclass(eq=False)
class Memory:
    """Whatever has read logs before. A stream has only their checksums, and a store has more."""

    logs: Sequence[KnownLog]

    def recognise(self, growths: Sequence[Growth], listed: Collection[tuple[int, int]]) -> None:
        """Fill in `held` and `is_edited`, which checksums cannot tell.

        `listed` has the `end` of each known log that a listed file still starts with.
        """
