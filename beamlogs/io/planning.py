"""Look at the input before the run: refuse what cannot be read, and divide the rest into tasks."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from ..formats.headers import NO_HEADER
from ..model.errors import UnreadableFiles
from ..model.totals import Totals
from ..parsing.parser import Parser
from ..parsing.segments import Segment
from ..parsing.unmatched import BAD_TIME
from .blocks import cut_blocks
from .content import OPENING_BYTES
from .file_dates import FileDates
from .found import FileGone
from .listing import Listing
from .log_file import LogFile
from .pipes import is_pipe, pipe_source
from .storage import Storage
from .tasks import BLOCK_BYTES, Piece, Task, for_each

# Beyond this many files, a sample of the small ones is looked at. Bad lines in the others
# still reach `rejects`.
_FILES_CHECKED = 200
HEAD_BYTES = 1 << 14
# Logs shrink about tenfold; the guess at the most lines allows three times that.
_USUAL_RATIO, _HIGHEST_RATIO = 10, 30
_SHORTEST_LINE = 40
# Few enough tasks to list on the driver, and enough to keep a large cluster busy.
_TASKS_WANTED = 2000
_FILES_PER_TASK = 2000
_NUMBERED = re.compile(r"\b[^\W\d]*\d\w*")
ARCHIVES = (".gz", ".bz2", ".xz", ".zst")


@dataclass(frozen=True)
class Plan:
    tasks: list[Task]
    # Records by format in the first lines of the files.
    formats: Counter[str]
    # Which of `hits` and `events` those records are.
    tables: set[str]
    stored_bytes: int
    # Guesses at the decompressed size, and at the most lines that there can be.
    text_bytes: int
    most_lines: int
    warnings: frozenset[str] = frozenset()

    def lasting_path(self, path: str) -> str | None:
        """A pipe cannot be read again, but its copy can. One that is followed has none."""
        if not is_pipe(path):
            return path
        pieces = (piece for task in self.tasks for piece in task)
        return next((piece.path for piece in pieces if piece.source == pipe_source(path)), None)


@dataclass(frozen=True)
class Head:
    segments: list[Segment]
    compressed: bool
    splittable: bool
    damaged: bool
    # Why the file could not be opened or decoded.
    failure: str | None = None
    # Its first bytes, by which it is compared with other files.
    text: bytes = b""
    as_stored: bool = False


def read_heads(
    files: Sequence[Piece],
    storage_for: Callable[[str], Storage],
    parser: Parser,
    split_bytes: int | None = None,
) -> dict[Piece, Head]:
    """Those that a plan needs."""
    checked = _files_to_check(files, split_bytes or _usual_split(files))
    head_of = partial(read_head, size=HEAD_BYTES, storage_for=storage_for, parser=parser)
    return dict(zip(checked, for_each(head_of, checked), strict=True))


def with_datings(
    files: Sequence[Piece],
    storage_for: Callable[[str], Storage],
    parser: Parser,
    heads: Mapping[Piece, Head] | None = None,
    formats: Collection[str] | None = None,
) -> Sequence[Piece]:
    """The files, with what completes their stamps. `formats` are those of the `heads`."""
    may_lack_date = formats is None or any(parser.formats[name].may_lack_date for name in formats)
    if parser.options.log_timezone == "UTC" and not may_lack_date:
        return files
    heads = heads or read_heads(files, storage_for, parser)
    dated = FileDates(storage_for, parser).dated(
        files,
        {file: head.segments for file, head in heads.items()},
        lambda file: read_head(file, HEAD_BYTES, storage_for, parser).segments,
    )
    return [dated.get(file, file) for file in files]


def _usual_split(files: Sequence[Piece]) -> int:
    return max(BLOCK_BYTES, sum(file.size for file in files) // _TASKS_WANTED)


def plan_reading(
    files: Sequence[Piece],
    storage_for: Callable[[str], Storage],
    parser: Parser,
    split_bytes: int | None = None,
    heads: Mapping[Piece, Head] | None = None,
) -> Plan:
    """`heads` are those that `read_heads` has given for these very files."""
    stored = sum(file.size for file in files)
    split_bytes = split_bytes or _usual_split(files)
    head_of = partial(read_head, storage_for=storage_for, parser=parser)
    heads = heads or read_heads(files, storage_for, parser, split_bytes)
    formats, recognised = parser.survey([s for head in heads.values() for s in head.segments])
    unreadable = {}
    for file, head in heads.items():
        if file.source not in recognised and not head.damaged:
            # A rotated log may open in the middle of a stack trace, or with a long banner.
            longer = head_of(file, BLOCK_BYTES // 2)
            totals = parser.parse(longer.segments).totals
            formats += totals.formats
            if cause := why_unreadable(file, longer, totals):
                unreadable[file.source] = cause
    if unreadable:
        raise UnreadableFiles(unreadable)

    def compressed(file: Piece) -> bool:
        return heads[file].compressed if file in heads else file.path.endswith(ARCHIVES)

    def splittable(file: Piece) -> bool:
        if file.size <= split_bytes or not heads[file].splittable:
            return False
        # Such lines may have lost their header, and a later one must rule all that is below it.
        found, _ = parser.survey(heads[file].segments)
        return not any(parser.formats[name].w3c for name in found)

    notes = files.warnings if isinstance(files, Listing) else ()
    packed = sum(file.size for file in files if compressed(file))
    dated = with_datings(files, storage_for, parser, heads, formats)
    pieces = [piece for file in dated for piece in _split(file, split_bytes, splittable(file))]
    return Plan(
        tasks=list(_pack(pieces, split_bytes, compressed)),
        formats=formats,
        tables={parser.formats[name].table for name in formats},
        stored_bytes=stored,
        text_bytes=stored + packed * (_USUAL_RATIO - 1),
        most_lines=(stored + packed * (_HIGHEST_RATIO - 1)) // _SHORTEST_LINE,
        warnings=frozenset(notes),
    )


def _files_to_check(files: Sequence[Piece], split_bytes: int) -> list[Piece]:
    if len(files) <= _FILES_CHECKED:
        return list(files)
    # A stray README among rotated logs differs from them in more than its numbers.
    kinds = {_NUMBERED.sub("", file.path.rpartition(os.sep)[2]): file for file in files}
    sample = (*files[:: len(files) // _FILES_CHECKED + 1], *islice(kinds.values(), _FILES_CHECKED))
    chosen = {file.path for file in sample}
    return [file for file in files if file.path in chosen or file.size > split_bytes]


def read_head(
    file: Piece, size: int, storage_for: Callable[[str], Storage], parser: Parser
) -> Head:
    opener = partial(file.open, storage_for)
    try:
        with LogFile(opener, parser.options.encoding, step=HEAD_BYTES) as log:
            text = log.look(OPENING_BYTES)
            blocks = cut_blocks(log.file, file.source, (0, None), size, lambda lines: 0)
            segments = file.dated(next(blocks, []))
            marks = log.compressed, log.splittable, bool(log.damage)
            return Head(segments, *marks, text=text, as_stored=log.as_stored)
    except FileGone:
        # The task that reads it will say so.
        return Head([], compressed=False, splittable=False, damaged=True)
    except (OSError, UnicodeError) as error:
        return Head([], False, False, damaged=False, failure=cannot_read(file, error))


def cannot_read(file: Piece, error: OSError | UnicodeError) -> str:
    if isinstance(error, UnicodeError):
        return f"cannot read {file.source} with this --encoding: {error}"
    return f"cannot read {file.source}: {error.strerror or error}. --exclude leaves it out."


def why_unreadable(file: Piece, head: Head, totals: Totals) -> str | None:
    if totals.records or not totals.rejected or head.damaged:
        return head.failure
    _, _, reason, line = totals.examples[0]
    start = head.segments[0].data
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return f"{file.source} is UTF-16 text: pass --encoding utf-16"
    for order, high_bytes in (("le", start[1:8:2]), ("be", start[0:8:2])):
        if high_bytes == b"\0" * 4 and start[:8].count(0) == 4:
            return f"{file.source} is UTF-16 text: pass --encoding utf-16-{order}"
    if start.startswith(b"PK\x03\x04") or start[257:262] == b"ustar":
        return f"{file.source} is a zip or tar archive: unpack it, or --exclude it"
    remedy = "Describe the lines with --log_format"
    if re.match(rb"\s*(\[\s*\{|\{\s*\n)", start):
        remedy = "JSON needs one object to a line, as `jq -c` writes it. Convert it"
    elif line.startswith("{") and reason != BAD_TIME:
        remedy = "Say which key holds what with --json_fields"
    elif NO_HEADER.after(start).fields:
        remedy = (
            "Each line needs the columns that #Fields names, with dates like 2024-03-05. Mend it"
        )
    elif reason == BAD_TIME:
        remedy = "Check the time's pattern (for a regex or JSON, --time_format gives it)"
    return (
        f"no line at the start of {file.source} can be read ({reason}). The first is:\n  {line}\n"
        f"{remedy}, or leave the file out with --exclude."
        + (" `beamlogs formats FILE` proposes flags where it can." if " --" in remedy else "")
    )


def _split(file: Piece, split_bytes: int, splittable: bool) -> Iterator[Piece]:
    if not splittable:
        yield file
        return
    first, end = file.within or (0, file.size)
    for start in range(first, end, split_bytes):
        yield replace(file, span=(start, min(start + split_bytes, end)))


def _pack(pieces: list[Piece], limit: int, compressed: Callable[[Piece], bool]) -> Iterator[Task]:
    pack: list[Piece] = []
    size = 0
    for piece in pieces:
        start, end = piece.span or (0, piece.size * (_USUAL_RATIO if compressed(piece) else 1))
        if pack and (size + end - start > limit or len(pack) == _FILES_PER_TASK):
            yield tuple(pack)
            pack, size = [], 0
        pack.append(piece)
        size += end - start
    if pack:
        yield tuple(pack)
