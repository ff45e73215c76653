"""Read on in a file that may still be growing."""

import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

from ..formats.headers import NO_HEADER
from ..io import content
from ..io.blocks import FindRecord, LineReader, pass_lines, split_cut_line
from ..io.log_file import LogFile
from ..io.new_text.texts import looks_whole
from ..parsing.segments import MAX_LINE, Segment
from . import migrations
from .progress import Chunk, Cursor

# Only files that agree this far are compared further. It is also a file's first block, which only
# has to tell where in time the file begins.
HEAD_BYTES = 1 << 14
# Smaller than a batch run's, as each of its windows becomes an element.
LIVE_BLOCK_BYTES = 4 << 20
# A longer file that is passed over is known by its head alone, so that following starts at once.
_MOST_CHECKED = 64 << 20
# The end of an archive that is passed over, which only unpacking could tell.
_BEYOND_ALL = 1 << 40


# A length of a file's text, and its checksum up to there.
Mark = tuple[int, int | None]
START: Mark = (0, content.EMPTY)


def opening_of(cursor: Cursor) -> int | str:
    return cursor.first_line if cursor.opening is None else cursor.opening


def mark_of(cursor: Cursor) -> Mark:
    return cursor.position, cursor.checksum


@dataclass(frozen=True)
class Unpacked:
    """An archive's text in a temporary file, in which one can seek."""

    file: Any
    damage: str | None


class LiveFile(ExitStack):
    def __init__(
        self,
        opener: Callable[[], BinaryIO],
        listed: tuple[str, int],
        encoding: str,
        find_record: FindRecord,
        unpacked: Unpacked | None,
    ) -> None:
        super().__init__()
        self._source, self._size = listed
        self._find_record, self.unpacked = find_record, unpacked
        self._reopen = lambda: self.enter_context(LogFile(opener, encoding, HEAD_BYTES))
        self._log = self._reopen()
        self.head: bytes = self._log.file.read(HEAD_BYTES)

    def openings(self) -> list[int | str]:
        """What `opening_of` may give for this file's cursor, beside that of a file with none."""
        return [content.opening(self.head), migrations.first_line_digest(self.head)]

    def starts_like(self, cursor: Cursor) -> bool:
        head = self.head[: cursor.head_bytes]
        if cursor.head_checksum is None:
            return migrations.head_digest(head) == cursor.head
        # A damaged file with no text must not pass for the start of every other.
        return bool(head) and content.checksum(head) == cursor.head_checksum

    def holds(self, cursor: Cursor, known: Mark = START) -> bool | None:
        """Whether a file that starts like the cursor's has all the text that it has passed.

        None: it ends earlier, or is damaged. Its text up to `known` is not read again.
        """
        if cursor.checksum is None or cursor.archive_bytes == self._size:
            return True
        found = self._checksum(cursor.position, known)
        return found == cursor.checksum or (None if found is None or self._is_damaged() else False)

    def differs_from(self, other: "LiveFile") -> bool:
        """Whether neither is the start of the other. Damage leaves that open."""
        is_start = content.common_length(self._text_at(0).file, other._text_at(0).file) is not None
        return not (is_start or self._is_damaged() or other._is_damaged())

    def _is_damaged(self) -> bool:
        return bool(self._text_at(1).damage)

    def _checksum(self, end: int, known: Mark) -> int | None:
        start, before = known
        if before is None or start > end:
            start, before = 0, content.EMPTY
        return content.checksums(self._text_at(start).file, [end - start], before).get(end - start)

    def ends_whole(self) -> bool:
        """Whether its last line has an end, or closes as the one above it does."""
        ending = self._ending() if self._log.as_stored else b"\n"
        return ending.endswith(b"\n") or looks_whole(ending)

    def _ending(self) -> bytes:
        return self._text_at(max(self._size - MAX_LINE, 0)).file.read(min(self._size, MAX_LINE))

    def end(self, cursor: Cursor) -> Cursor:
        """A new cursor, moved behind the last whole line without giving any."""
        if self._log.as_stored:
            end = self._size - len(self._ending().rpartition(b"\n")[2])
        elif self._log.compressed:
            end = _BEYOND_ALL if len(self.head) == HEAD_BYTES else len(self.head)
            cursor = replace(cursor, archive_bytes=self._size)
        else:
            end = self._text_at(1).file.seek(0, os.SEEK_END)
        is_headed = self._log.headed and not self._log.compressed
        header = pass_lines(self._text_at(0).file, end) if is_headed else NO_HEADER
        checksum = self._checksum(end, START) if end <= _MOST_CHECKED else None
        return self._moved(replace(cursor, header=header), end, checksum)

    def _moved(self, cursor: Cursor, end: int, checksum: int | None) -> Cursor:
        known = self.head[: max(end, cursor.head_bytes)]
        return replace(
            cursor,
            position=end,
            opening=content.opening(known),
            head_checksum=content.checksum(known),
            checksum=checksum,
            head_bytes=len(known),
        )

    def read(self, cursor: Cursor, settled: bool) -> tuple[Chunk | None, bool]:
        """The next whole lines, if any, and whether they are the file's last."""
        if cursor.archive_bytes == self._size or cursor.position == _BEYOND_ALL:
            return None, True
        segments, end, at_end, damage = self._block(cursor.position, None)
        unfinished = bool(segments) and not segments[-1].data.endswith(b"\n")
        if not at_end:
            damage = None
        elif (unfinished or damage) and not settled:
            at_end, damage = False, None
            if unfinished:
                *segments, last = segments
                whole = last.data[: last.data.rfind(b"\n") + 1]
                segments += [replace(last, data=whole)] if whole else []
                end = last.offset + len(whole)
        if not segments and not damage:
            return None, at_end
        data = b"".join(segment.data for segment in segments)
        # Of a line that is too long, the segments hold only a part.
        if cursor.checksum is not None and len(data) == end - cursor.position:
            checksum: int | None = content.checksum(data, cursor.checksum)
        elif cursor.checksum is None and cursor.head_checksum is not None:
            checksum = None
        else:
            checksum = self._checksum(end, mark_of(cursor))
        after = replace(
            self._moved(cursor, end, checksum),
            archive_bytes=self._size if at_end and not self._log.as_stored else None,
        )
        return Chunk(self._source, after, _with_cut_line(segments, bool(damage)), damage), at_end

    def read_again(self, start: int, end: int, damaged: bool) -> list[Segment]:
        return _with_cut_line(self._block(start, end)[0], damaged)

    def _block(self, start: int, stop: int | None) -> tuple[list[Segment], int, bool, str | None]:
        """Lines from `start` on, where they end, whether the text does too, and its damage."""
        text = self._text_at(start)
        lines = LineReader(text.file, self._source, start, stop)
        size = LIVE_BLOCK_BYTES if start else HEAD_BYTES
        data = lines.read(size)
        segments, beyond = [Segment(self._source, start, data)], list[Segment]()
        if len(data) == size:
            whole = data.rfind(b"\n") + 1
            segments = [Segment(self._source, start, data[:whole]), lines.finish_line(data[whole:])]
            if segments[-1].data.endswith(b"\n") and not self._log.headed:
                belonging, beyond = lines.continuation(self._find_record)
                segments += belonging
        segments = [segment for segment in segments if segment.data]
        end = beyond[0].offset if beyond else lines.position
        unfinished = bool(segments) and not segments[-1].data.endswith(b"\n")
        at_end = not beyond and (unfinished or not lines.read(1))
        return segments, end, at_end, text.damage

    def _text_at(self, position: int) -> Unpacked | LogFile:
        if self._log.as_stored:
            # The handle that gave the head, as the name may stand for another file by now.
            self._log._raw.seek(position)
            return Unpacked(self._log._raw, None)
        if not position:
            return self._reopen()
        if not self.unpacked:
            # It is closed, and so deleted, once nothing refers to it.
            file = tempfile.TemporaryFile()  # noqa: SIM115
            file.write(self.head)
            shutil.copyfileobj(self._log.file, file)
            self.unpacked = Unpacked(file, self._log.damage)
        self.unpacked.file.seek(position)
        return self.unpacked


def _with_cut_line(segments: list[Segment], damaged: bool) -> list[Segment]:
    return split_cut_line(segments) if damaged and segments else segments
