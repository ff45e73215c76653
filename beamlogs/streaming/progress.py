"""How far a stream has been read, as a checkpoint holds it, and the steps that change that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

import polars as pl

from ..formats.headers import NO_HEADER, Header
from ..parsing.segments import Segment

# Times are microseconds since 1970. This one stands for "not known yet".
NEVER = 0


@dataclass(frozen=True)
class Clock:
    """What time it is, by the lines of one file or partition, or of the whole stream."""

    reached: int = NEVER
    last_line: int = NEVER


@dataclass(frozen=True)
class Cursor:
    """A place in a feed, which is a file or a Kafka partition."""

    feed: str
    position: int = 0
    clock: Clock = Clock()
    header: Header = NO_HEADER
    # Only the first release set these two: see `migrations`.
    first_line: str = ""
    head: str = ""
    head_bytes: int = 0
    # The stored size of an archive that has been read to its end.
    archive_bytes: int | None = None
    # As `content` defines them: of the opening, of the first `head_bytes`, and up to `position`.
    opening: int | None = None
    head_checksum: int | None = None
    checksum: int | None = None
    # Its name when it was last read, and its last lines then, as `endings` defines them.
    source: str = ""
    ending: tuple[int, ...] = ()
    # The text above this was read in another feed.
    start: int = 0


@dataclass(frozen=True)
class ReaderMove:
    """One move of the reader: a block of a feed, or with no cursor, a move of the watermark."""

    wall_time: int
    source: str = ""
    cursor: Cursor | None = None
    damage: str | None = None
    watermark: int = NEVER
    forgotten: tuple[str, ...] = ()


@dataclass(frozen=True)
class Progress:
    steps: int = 0
    cursors: Mapping[str, Cursor] = field(default_factory=dict)
    clock: Clock = Clock()
    # Windows that end by this time are closed.
    watermark: int = NEVER
    # The wall time of the last block.
    heard_at: int = NEVER

    def after_block(self, cursor: Cursor, clock: Clock, wall_time: int) -> "Progress":
        cursors = {**self.cursors, cursor.feed: cursor}
        return Progress(self.steps + 1, cursors, clock, self.watermark, wall_time)

    def after_move(self, step: ReaderMove) -> "Progress":
        kept = {feed: at for feed, at in self.cursors.items() if feed not in step.forgotten}
        return replace(self, steps=self.steps + 1, cursors=kept, watermark=step.watermark)


@dataclass(frozen=True)
class Chunk:
    """Whole lines of one feed, and the cursor behind them."""

    source: str
    cursor: Cursor
    segments: list[Segment]
    damage: str | None = None
    warning: str | None = None
    # From byte offsets to what the `offset` column holds, where that is something else.
    renumber: Callable[[pl.Series], pl.Series] | None = None


class Feeds(Protocol):
    """A watched folder or a Kafka topic. It may cache what it has seen of one line of progress."""

    def look(self, progress: Progress) -> None:
        """Find out what is there to read."""

    def waiting(self) -> Mapping[str, str | None]:
        """The sources that had unread data at the last look, each with its feed, if known."""

    def read(self, source: str, progress: Progress) -> Chunk | None:
        """The next lines, or None if the source has none for now."""

    def read_again(self, step: ReaderMove, progress: Progress) -> Chunk:
        """The very lines that a step read before a failure."""

    def forgotten(self, progress: Progress) -> tuple[str, ...]:
        """The feeds that are gone for good."""

    def close(self) -> None: ...
