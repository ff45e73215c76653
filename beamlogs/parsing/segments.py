"""What the parser is given: runs of whole lines, with their place in a file."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..formats.headers import NO_HEADER, Header

MAX_LINE = 1 << 20
# How far below a record's start a line may begin and still be in its message. Lines beyond
# that are only counted, so a block can end there.
MAX_CONTINUATION = 1 << 20


@dataclass(frozen=True)
class Dating:
    """What is known of a file that completes its stamps."""

    # When it was last changed, in seconds since 1970. Missing years and days count back from it.
    changed: float | None = None
    # The zone of its stamps that have no offset, if that is not the usual one.
    zone: str = ""
    # For stamps with no date: the offsets at which the day changes, each with its day since 1970.
    days: tuple[tuple[int, int], ...] = ()
    # The offsets at which the second of two equal hours starts and ends. None: nobody has looked.
    second_hour: tuple[int, ...] | None = None
    # On a stream, the time of the record above these lines, in microseconds since 1970.
    after: int | None = None


@dataclass(frozen=True)
class Segment:
    """Whole lines that stand together in a file."""

    source: str
    offset: int
    data: bytes
    # The line that damage to the file cut short.
    cut: bool = False
    # The directives in force at its first line.
    header: Header = NO_HEADER
    dating: Dating = Dating()
    # The last record's line, if the block before this one ended far below it. It is counted there.
    above: "Segment | None" = None


def has_ascii_lines(encoding: str) -> bool:
    """Whether lines can be found before the bytes are decoded, as they cannot in UTF-16."""
    return b"\n".decode(encoding, "replace") == "\n"


def size_of(segments: Iterable[Segment]) -> int:
    return sum(len(segment.data) for segment in segments)
