"""Watched folders as feeds. A file is known by its content, so it may be renamed or packed."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf

from ..io.content import EMPTY, opening
from ..io.file_dates import FileDates
from ..io.found import FileGone, Found
from ..io.log_file import LogFile
from ..io.new_text.known import KnownLog, Memory
from ..io.new_text.survey import TextSurvey
from ..io.new_text.suspects import find_suspects
from ..io.new_text.texts import GLANCE_BYTES, SETTLED_SECONDS, TextReader
from ..io.planning import ARCHIVES, read_head
from ..io.tasks import Piece
from ..model.errors import UnreadableFiles, sealed_failure
from ..parsing.parser import Parser
from ..parsing.segments import Dating, Segment
from .live_file import LiveFile
from .migrations import first_line_digest
from .progress import NEVER, Chunk, Cursor, Progress, ReaderMove
from .watched import Watched

# A file that has stood this long is taken as it is: with a last line that has no end, or damaged.
_SETTLED_SECONDS = 5.0
# Long enough for a rotation to bring a file back under another name.
_FORGOTTEN_SECONDS = 3600.0
# A rotation takes milliseconds, so it seldom spoils two looks.
_LOOKS = 5
# A new file is sought in so many of those that changed last.
_NEIGHBOURS = 100


@dataclass
class _Seen:
    """One state of the file under a name."""

    file: Piece
    since: float
    feed: str | None = None
    # How far its text has been read, or found to be its feed's.
    reached: Cursor | None = None
    drained: bool = False
    unpacked: LogFile | None = None
    head: bytes | None = None
    # How much of its start another file has, and whether that is all of it.
    shared: tuple[int, bool] | None = None


class FolderFeeds:
    """If it `is_patient`, half a line waits as long as for a store: a buffer may hold the rest.

    `is_masked` says that the results hide a part of the lines, which no cursor may then give away.
    """

    def __init__(
        self, watched: Watched, parser: Parser, is_patient: bool = False, is_masked: bool = False
    ) -> None:
        self._watched, self._is_patient, self._is_masked = watched, is_patient, is_masked
        self._reader = TextReader(watched.storage_for, parser)
        self._seen: dict[str, _Seen] = {}
        self._by_opening: dict[int | str, set[str]] = defaultdict(set)
        self._missing_since: dict[str, float] = {}
        # By feed, what `FileDates.start` gave.
        self._starts: dict[str, tuple[str, int] | None] = {}
        self._looked_at = 0.0

    def look(self, progress: Progress) -> None:
        self._looked_at = time.monotonic()
        self._seen = {file.source: self._see(file) for file in self._list()}
        self._starts = {k: v for k, v in self._starts.items() if k in progress.cursors}
        self._by_opening.clear()
        for cursor in progress.cursors.values():
            self._by_opening[cursor.opening or cursor.first_line].add(cursor.feed)

    def _list(self) -> list[Piece]:
        while True:
            # A file that is rotated away as it is listed would hide the others.
            with contextlib.suppress(FileNotFoundError):
                return list(self._watched.files())

    def _see(self, file: Piece) -> _Seen:
        before = self._seen.get(file.source)
        if before and before.file == file:
            return before
        # A file that has only grown keeps its place in the queue. Reading it checks the guess.
        is_same = before and (before.file.version == file.version or "://" in file.path)
        if before and is_same and before.file.size < file.size:
            return _Seen(file, self._looked_at, before.feed, before.reached)
        return _Seen(file, self._looked_at, drained=not file.size)

    def waiting(self) -> Mapping[str, str | None]:
        return {source: seen.feed for source, seen in self._seen.items() if not seen.drained}

    def read(self, source: str, progress: Progress) -> Chunk | None:
        seen = self._seen[source]
        stood = self._looked_at - seen.since
        if self._is_patient and seen.file.modified:
            stood = max(stood, time.time() - seen.file.modified)
        settled = stood >= _SETTLED_SECONDS
        try:
            with self._open(source, seen) as file:
                cursor = self._recognise(file, seen, progress, settled)
                if cursor is None:
                    return None
                seen.feed = cursor.feed if cursor.position else None
                start = self._first_new(file, seen, cursor, progress, settled)
                if start is None:
                    return None
                if settled and self._is_patient and stood < SETTLED_SECONDS:
                    settled = file.ends_whole()
                if start > cursor.position:
                    passed = file.passed(replace(cursor, archive_bytes=None), start)
                    chunk: Chunk | None = Chunk(source, passed, [])
                else:
                    chunk, seen.drained = file.read(cursor, settled)
                seen.unpacked = None if seen.drained else file.unpacked
        except FileNotFoundError:
            # It was rotated since the look. The next one finds it, and until then time must wait.
            return None
        except PermissionError:
            raise _denied(source) from None
        if chunk:
            self._note(seen, chunk.cursor)
        return chunk and self._dated(chunk, file)

    def _note(self, seen: _Seen, reached: Cursor) -> None:
        seen.feed, seen.reached = reached.feed, reached
        self._by_opening[reached.opening or EMPTY].add(reached.feed)

    def skip(self, progress: Progress, before: float, named: Collection[str]) -> Progress:
        """Past all that stands in the files that last changed `before`, or are not `named`."""
        # An archive may be a copy of a log, and must then not take its place.
        for source in sorted(self.waiting(), key=lambda name: (name.endswith(ARCHIVES), name)):
            seen = self._seen[source]
            try:
                if (seen.file.modified or time.time()) < before or source not in named:
                    with self._open(source, seen) as file:
                        cursor = self._recognise(file, seen, progress, True)
                        if cursor and not cursor.position and (end := file.end(cursor)).position:
                            self._note(seen, end)
                            progress = progress.after_block(end, progress.clock, NEVER)
            except PermissionError:
                raise _denied(source) from None
        return progress

    def _dated(self, chunk: Chunk, live: LiveFile) -> Chunk:
        """With what completes the stamps of a file that leaves something open."""
        feed, above, file = chunk.cursor.feed, chunk.cursor.clock.last_line, live.file
        if feed not in self._starts or not above:
            lines = Segment(file.source, 0, live.head[: live.head.rfind(b"\n") + 1])
            dates = FileDates(self._reader.storage_for, self._reader.parser)
            self._starts[feed] = dates.start(file, lines)
        zone, first = self._starts[feed] or ("", NEVER)
        changed = file.modified if zone and chunk.cursor.position == file.size else None
        dating = Dating(changed, zone, after=above or first or None)
        return replace(chunk, segments=[replace(each, dating=dating) for each in chunk.segments])

    def _open(self, source: str, seen: _Seen) -> LiveFile:
        file, storage = seen.file, self._reader.storage_for(seen.file.path)
        version = storage.pin(Found(file.path, file.size, file.version)).version
        file = replace(file, source=source, version=version)
        return LiveFile(file, self._reader, seen.unpacked, self._is_masked)

    def _recognise(
        self, live: LiveFile, seen: _Seen, progress: Progress, settled: bool
    ) -> Cursor | None:
        """The file's cursor, or a new one. None if it is too short to tell yet."""
        own = progress.cursors.get(seen.feed or "")
        seen.reached = own if own and live.holds(own, seen.reached) else None
        if seen.reached:
            return own
        openings = opening(live.head), first_line_digest(live.head), EMPTY
        feeds = {feed for each in openings for feed in self._by_opening.get(each, ())}
        alike = [progress.cursors[feed] for feed in sorted(feeds) if feed in progress.cursors]
        alike.sort(key=lambda cursor: -cursor.position)
        is_short = len(live.head) < max((cursor.head_bytes for cursor in alike), default=0)
        if found := next(filter(live.is_known_by_head, alike), None) or self._survey(live, alike):
            return found
        return None if is_short and not settled else Cursor(str(progress.steps), checksum=EMPTY)

    def _survey(self, live: LiveFile, alike: Sequence[Cursor]) -> Cursor | None:
        """The cursor of the log that the file is, has grown from, or is an earlier copy of."""
        cursors = {(c.position, c.checksum): c for c in alike if c.position and c.checksum}
        if not cursors:
            return None
        memory = Memory([KnownLog(c.opening or EMPTY, *end, "", 0) for end, c in cursors.items()])
        survey, source = TextSurvey([live.file], self._reader, [memory]), live.file.source
        length = next((each.text.length for each in survey.growths if each.longer), None)
        if length is not None:
            # A shorter file has no checksum to meet. Only a longer one can tell, if it is there.
            survey = TextSurvey([live.file, *self._beside(live)], self._reader, [memory])
        if live.file in survey.gone:
            raise FileGone(live.file.path)
        if log := survey.recognised.get(source):
            return cursors[log.end]
        if source not in survey.damaged:
            present = {log.end for log in survey.recognised.values()}
            alike = [
                c for end, c in cursors.items() if end not in present and end[0] > (length or inf)
            ]
        return next(filter(live.starts_like, alike), None)

    def _first_new(
        self, live: LiveFile, seen: _Seen, own: Cursor, progress: Progress, settled: bool
    ) -> int | None:
        """How much of a file other feeds have. None while it may be half of a cut copy."""
        if seen.shared is None and not own.position and "://" not in seen.file.path:
            self._compare_starts()
        shared, is_inside = seen.shared or (0, False)
        if own.position:
            return shared
        start = 0
        for cursor in self._replaced(live, progress):
            end, digests = live.find(cursor)
            if digests == 1 and self._stands(cursor, live):
                # A rotation fell between two equal lines.
                continue
            if not (end or settled or self._stands(cursor, live)) and live.ends_before(cursor):
                return None
            start = max(start, end)
        return None if is_inside and not settled else max(start, shared)

    def _compare_starts(self) -> None:
        """Ask the survey which of the new files start inside another, as a batch run does."""
        local = [s for s in self._seen.values() if s.file.size and "://" not in s.file.path]
        new, reader = {s.file: s for s in local if not s.feed and s.shared is None}, self._reader
        if not (new and local[1:]):
            return
        latest = sorted((s.file for s in local), key=lambda f: f.modified or 0)[-_NEIGHBOURS:]
        heads = {f: read_head(f, GLANCE_BYTES, reader.storage_for, reader.parser) for f in latest}
        suspects, _ = find_suspects(list({**new, **heads}), heads, reader)
        shared = {}
        if new.keys() & suspects:
            # Whoever reads such a file will say so.
            with contextlib.suppress(UnreadableFiles):
                shared = TextSurvey(suspects, reader).shared
        for file, seen in new.items():
            seen.shared = shared.get(file.source, (0, False))

    def _replaced(self, live: LiveFile, progress: Progress) -> list[Cursor]:
        """The logs that have lost their name to this file, or to a copy or a rotation of it."""
        left = [
            cursor
            for cursor in progress.cursors.values()
            if cursor.ending
            and (cursor.source not in self._seen or self._seen[cursor.source].feed != cursor.feed)
        ]
        copies = self._beside(live) if left and "://" not in live.file.path else ()
        names = {live.file.source, *(file.source for file in copies)}
        return [each for each in left if any(name.startswith(each.source) for name in names)]

    def _stands(self, cursor: Cursor, live: LiveFile) -> bool:
        """Whether another file starts as the cursor's log does."""
        self._glance()
        heads = (seen.head for source, seen in self._seen.items() if source != live.file.source)
        return any(opening(head or b"") == cursor.opening for head in heads)

    def _glance(self) -> None:
        unknown = [seen for seen in self._seen.values() if seen.head is None]
        for seen, text in zip(
            unknown, self._reader.glances([s.file for s in unknown]), strict=True
        ):
            seen.head = text.head

    def _beside(self, live: LiveFile) -> Iterable[Piece]:
        """The other files that start as it does, less their copies."""
        self._glance()
        return {
            seen.reached or source: seen.file
            for source, seen in self._seen.items()
            if source != live.file.source
            and (seen.head or b"").startswith(live.head[:GLANCE_BYTES])
        }.values()

    def read_again(self, step: ReaderMove, progress: Progress) -> Chunk:
        assert step.cursor
        before = progress.cursors.get(step.cursor.feed, Cursor(""))
        for _ in range(_LOOKS):
            for source in sorted(self._seen, key=lambda source: source != step.source):
                seen = self._seen[source]
                with contextlib.suppress(FileNotFoundError), self._open(step.source, seen) as file:
                    if file.holds(step.cursor, before):
                        span = max(before.position, step.cursor.start), step.cursor.position
                        lines = file.read_again(*span, bool(step.damage))
                        seen.unpacked = file.unpacked
                        return self._dated(
                            Chunk(step.source, step.cursor, lines, step.damage), file
                        )
            # A rotation may have moved it since the last look.
            tried = self._seen
            self.look(progress)
            if self._seen == tried:
                break
        return Chunk(step.source, step.cursor, [], "it was gone when a restart needed it again")

    def forgotten(self, progress: Progress) -> tuple[str, ...]:
        if None in self.waiting().values():
            return ()
        present = {seen.feed for seen in self._seen.values()}
        self._missing_since = {
            feed: self._missing_since.get(feed, self._looked_at)
            for feed in progress.cursors.keys() - present
        }
        long_ago = self._looked_at - _FORGOTTEN_SECONDS
        return tuple(feed for feed, since in self._missing_since.items() if since < long_ago)

    def close(self) -> None:
        self._seen = {}


def _denied(source: str) -> Exception:
    return sealed_failure(f"cannot read {source}: permission denied. --exclude leaves it out.")
