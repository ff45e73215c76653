"""Notice, as a file is read, that another starts inside it, and leave what they share to that one.

Only a second unpacking could tell that before the run, and nearly every run would pay it in vain.
A line is thus read from the last file to start above it, with no word between the tasks.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

from ...parsing.segments import Segment
from ..blocks import find_start
from ..found import FileGone
from ..log_file import LogFile
from ..tasks import Block, Piece
from .cuts import Meeting, Starts, shared_bytes
from .texts import TextReader

_DIRECTIVE = re.compile(rb"^#.*\n", re.MULTILINE)
_FILES_NAMED = 20


@dataclass(frozen=True)
class Lookout:
    # The names of the files that were not searched before the run.
    watched: Collection[str]
    starts: Starts

    def sift(self, reader: TextReader, piece: Piece, blocks: Iterator[Block]) -> Iterator[Block]:
        """The blocks of a piece, less the lines that are read from another file."""
        if piece.source not in self.watched:
            yield from blocks
            return
        text, shared = None, list[tuple[int, int]]()
        with ExitStack() as stack:
            for block in blocks:
                for segment in block.segments:
                    for meeting in self.starts.search(piece, segment.offset, segment.data):
                        text = text or stack.enter_context(reader.unpacked(piece))
                        # If the other file is lost, its task will say so.
                        with suppress(FileGone):
                            shared += _to_leave(meeting, text, block, reader)
                if shared and block.segments:
                    passed = block.segments[0].offset
                    shared = sorted(span for span in shared if span[1] > passed)
                    block.segments = _without(block.segments, shared)
                    name = piece.source if len(self.watched) <= _FILES_NAMED else "some files"
                    block.warnings.add(f"lines of {name} were passed over: another file has them")
                yield block


def _to_leave(
    meeting: Meeting, text: LogFile, block: Block, reader: TextReader
) -> Iterator[tuple[int, int]]:
    """The range that the other file has as whole records. If it cuts one, the block is damaged."""
    outer, at, inner, _ = meeting
    if not (size := shared_bytes(meeting, text, reader)):
        return
    file, end, find_record = text.file, at + size, reader.finder(text)
    start = find_start(file, max(at, block.segments[0].offset), end, find_record) or end
    file.seek(at)
    # The other file may open with the rest of a line or of a stack trace, which it rejects.
    rest = file.read(start - at).splitlines(keepends=True)
    is_whole = end == file.seek(0, 2) or find_start(file, end, end + 1, find_record) == end
    if is_whole and not outer.span and not (rest and find_record(rest) is not None):
        yield start, end
    else:
        block.damaged[outer.source] = (
            f"{inner.source} starts inside it, and the lines that they share were counted twice. "
            "Ingest both into a store, and ask that"
        )


def _without(segments: Sequence[Segment], spans: Sequence[tuple[int, int]]) -> list[Segment]:
    """The spans are in order. Directives stay, as they rule the lines below them."""
    kept = []
    for segment in segments:
        offset, data, position = segment.offset, segment.data, 0
        parts = []
        for start, end in ((max(start - offset, 0), end - offset) for start, end in spans):
            if start < len(data) and end > position:
                parts.append((position, start))
                parts += (m.span() for m in _DIRECTIVE.finditer(data, max(start, position), end))
                position = end
        kept += [
            replace(segment, offset=offset + a, data=data[a:b], above=None if a else segment.above)
            for a, b in (*parts, (position, len(data)))
            if a < b
        ]
    return [replace(each, header=segments[0].header) for each in kept[:1]] + kept[1:]
