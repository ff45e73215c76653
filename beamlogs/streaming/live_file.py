"""Read on in a file that may still be growing."""

import os
from contextlib import ExitStack
from dataclasses import replace

from ..formats.headers import NO_HEADER
from ..io import content
from ..io.blocks import LineReader, pass_lines, split_cut_line
from ..io.log_file import LogFile
from ..io.new_text.endings import ENDING_BYTES, Ending, ending_of, find_ending
from ..io.new_text.texts import PROBE_BYTES, TextReader, looks_whole, start_of
from ..io.tasks import Piece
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


class LiveFile(ExitStack):
    """`unpacked` is an archive's text, which an earlier one has made."""

    def __init__(
        self, file: Piece, reader: TextReader, unpacked: LogFile | None, is_masked: bool
    ) -> None:
        super().__init__()
        self._is_masked = is_masked
        self.file, self._reader, self.unpacked = file, reader, unpacked
        self._log = self.enter_context(reader.open(file, step=HEAD_BYTES))
        self.head: bytes = self._log.file.read(HEAD_BYTES)

    def starts_like(self, cursor: Cursor) -> bool:
        head = self.head[: cursor.head_bytes]
        if cursor.head_checksum is None:
            return migrations.head_digest(head) == cursor.head
        # A damaged file with no text must not pass for the start of every other.
        return bool(head) and content.checksum(head) == cursor.head_checksum

    def is_known_by_head(self, cursor: Cursor) -> bool:
        """For a cursor with no checksum, or at the end of this archive, which is not unpacked."""
        is_enough = cursor.checksum is None or cursor.archive_bytes == self.file.size
        return is_enough and self.starts_like(cursor)

    def holds(self, cursor: Cursor, since: Cursor | None = None) -> bool:
        """Whether it has the text that a cursor has passed, given that of an earlier one."""
        return self.is_known_by_head(cursor) or (
            self.starts_like(cursor) and self._checksum(cursor.position, since) == cursor.checksum
        )

    def _checksum(self, end: int, since: Cursor | None = None) -> int | None:
        start, before = 0, content.EMPTY
        if since and since.checksum is not None and since.position <= end:
            start, before = since.position, since.checksum
        if start == end:
            return before
        return content.checksums(self._text_at(start).file, [end - start], before).get(end - start)

    def ends_whole(self) -> bool:
        """Whether its last line has an end, or closes as the one above it does."""
        ending = self._ending() if self._log.as_stored else b"\n"
        return ending.endswith(b"\n") or looks_whole(ending)

    def _ending(self) -> bytes:
        return self._text_at(max(self.file.size - MAX_LINE, 0)).file.read(
            min(self.file.size, MAX_LINE)
        )

    def end(self, cursor: Cursor) -> Cursor:
        """A new cursor, moved behind the last whole line without giving any."""
        if self._log.as_stored:
            end = self.file.size - len(self._ending().rpartition(b"\n")[2])
        elif self._log.compressed:
            end = _BEYOND_ALL if len(self.head) == HEAD_BYTES else len(self.head)
            cursor = replace(cursor, archive_bytes=self.file.size)
        else:
            end = self._text_at(1).file.seek(0, os.SEEK_END)
        return self.passed(cursor, end)

    def passed(self, cursor: Cursor, end: int) -> Cursor:
        """The cursor, moved to `end` without giving any line."""
        is_headed = self._log.headed and cursor.archive_bytes is None
        header = pass_lines(self._text_at(0).file, end) if is_headed else NO_HEADER
        checksum = self._checksum(end) if end <= _MOST_CHECKED else None
        return self._moved(replace(cursor, header=header, start=end), end, checksum)

    def find(self, cursor: Cursor) -> tuple[int, int]:
        """See `find_ending`."""
        body = self.head.find(b"\n", (start_of(self.head) or [0])[0]) + 1
        return find_ending(self._text_at(0).file, cursor.ending, body, cursor.position)

    def ends_before(self, cursor: Cursor) -> bool:
        """Whether its last lines are older than those that the cursor has passed."""
        ending = self._ending()[-PROBE_BYTES:] if self._log.as_stored else b""
        [times] = self._reader.moments([(self.file, ending)])
        return bool(times and times.last < cursor.clock.last_line)

    def _digests(self, end: int) -> Ending:
        if self._log.compressed or not end:
            return ()
        start, is_near = max(end - ENDING_BYTES, 0), end <= len(self.head)
        text = self.head[:end] if is_near else self._text_at(start).file.read(end - start)
        return ending_of(text, self._reader.finder(self._log), self._is_masked) if text else ()

    def _moved(self, cursor: Cursor, end: int, checksum: int | None) -> Cursor:
        known = self.head[: max(end, cursor.head_bytes)]
        return replace(
            cursor,
            position=end,
            opening=content.opening(known),
            head_checksum=content.checksum(known),
            checksum=checksum,
            head_bytes=len(known),
            source=self.file.source,
            ending=self._digests(end),
        )

    def read(self, cursor: Cursor, settled: bool) -> tuple[Chunk | None, bool]:
        """The next whole lines, if any, and whether they are the file's last."""
        if cursor.archive_bytes == self.file.size or cursor.position == _BEYOND_ALL:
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
            checksum = self._checksum(end, cursor)
        after = replace(
            self._moved(cursor, end, checksum),
            archive_bytes=self.file.size if at_end and not self._log.as_stored else None,
        )
        return Chunk(
            self.file.source, after, _with_cut_line(segments, bool(damage)), damage
        ), at_end

    def read_again(self, start: int, end: int, damaged: bool) -> list[Segment]:
        return _with_cut_line(self._block(start, end)[0], damaged)

    def _block(self, start: int, stop: int | None) -> tuple[list[Segment], int, bool, str | None]:
        """Lines from `start` on, where they end, whether the text does too, and its damage."""
        text = self._text_at(start)
        lines = LineReader(text.file, self.file.source, start, stop)
        size = LIVE_BLOCK_BYTES if start else HEAD_BYTES
        data = lines.read(size)
        segments, beyond = [Segment(self.file.source, start, data)], list[Segment]()
        if len(data) == size:
            whole = data.rfind(b"\n") + 1
            segments = [
                Segment(self.file.source, start, data[:whole]),
                lines.finish_line(data[whole:]),
            ]
            if segments[-1].data.endswith(b"\n") and not self._log.headed:
                belonging, beyond = lines.continuation(self._reader.parser.find_record)
                segments += belonging
        segments = [segment for segment in segments if segment.data]
        end = beyond[0].offset if beyond else lines.position
        unfinished = bool(segments) and not segments[-1].data.endswith(b"\n")
        at_end = not beyond and (unfinished or not lines.read(1))
        return segments, end, at_end, text.damage

    def _text_at(self, position: int) -> LogFile:
        if self._log.as_stored:
            self._log.skip(position)
            return self._log
        if not position:
            return self.enter_context(self._reader.open(self.file, step=HEAD_BYTES))
        # It is closed, and so deleted, once nothing refers to it.
        self.unpacked = self.unpacked or self._reader.unpacked(self.file)
        self.unpacked.file.seek(position)
        return self.unpacked


def _with_cut_line(segments: list[Segment], damaged: bool) -> list[Segment]:
    return split_cut_line(segments) if damaged and segments else segments
