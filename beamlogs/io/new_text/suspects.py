"""Pick the files that may share lines with another, without reading any of them twice."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ..content import OPENING_BYTES
from ..planning import Head
from ..tasks import Piece
from .cuts import Starts
from .lookout import Lookout
from .texts import PROBE_BYTES, Text, TextReader, is_seekable, prefixes, start_of

# To search so many bytes of archives takes a few milliseconds.
_BYTES_SEARCHED = 1 << 20
# Lines are not quite in the order of their times, so a search goes this far to either side.
_SLACK_MICROS, _MARGIN = 2_000_000, 1 << 16
# The names under which AWS's load balancers and CloudFront deliver each line, in one object.
_DELIVERED = re.compile(
    r"://.*(_elasticloadbalancing_[^/]*\.log|/[A-Z0-9]+\.\d{4}(-\d\d){3}\.\w+)\.gz$"
)
# A text, and a range of it.
Place = tuple[Text, int, int | None]


def find_suspects(
    files: Sequence[Piece], heads: Mapping[Piece, Head], reader: TextReader
) -> tuple[list[Piece], Lookout | None]:
    """With a lookout for the files that were not searched. A run reads these `heads` anyway."""
    if all(_DELIVERED.search(file.path) for file in files):
        return _copies(files), None
    texts = [_as_text(file, head) for file, head in heads.items()]
    texts += reader.glances([file for file in files if file not in heads])
    texts = [text for text in texts if text.head]
    counts, starts = Counter(text.head for text in texts), Starts(texts)
    alike = {h for each in prefixes(counts).values() if len(each) > 1 for h in each}
    found = {text.file.path for text in texts if counts[text.head] > 1 or text.head in alike}

    def search(text: Text, start: int = 0, end: int | None = None) -> None:
        for offset, data in reader.scan(text.file, start, end):
            note(text.file, offset, data)

    def note(file: Piece, offset: int, data: bytes) -> None:
        for meeting in starts.search(file, offset, data):
            found.update((file.path, meeting.inner.path))

    for text in texts:
        note(text.file, 0, text.head)
    longer = [text for text in texts if text.length != len(text.head)]
    if sum(text.file.size for text in longer) <= _BYTES_SEARCHED:
        places: list[Place] = [(text, 0, None) for text in longer]
        watched = []
    else:
        places = list(_places([text for text in longer if text.is_seekable], texts, reader))
        watched = [text for text in longer if not text.is_seekable]
    for place in places:
        search(*place)
    # Whatever starts inside a suspect is one too, so that the lookout need not watch any.
    while due := [text for text in watched if text.file.path in found]:
        watched = [text for text in watched if text.file.path not in found]
        for text in due:
            search(text)
    lookout = Lookout({text.file.source for text in watched}, starts) if watched else None
    return [file for file in files if file.path in found], lookout


def _copies(files: Sequence[Piece]) -> list[Piece]:
    """Those with another's digest or name. A look at each of a million objects takes hours."""
    marks = {file: (file.version or file.path, file.path.rpartition("/")[2]) for file in files}
    counts = Counter(mark for each in marks.values() for mark in each)
    return [file for file in files if any(counts[mark] > 1 for mark in marks[file])]


def _as_text(file: Piece, head: Head) -> Text:
    length = len(head.text) if len(head.text) < OPENING_BYTES else 0
    return Text(file, head.text, is_seekable(file, head.as_stored), length=length)


def _places(texts: Sequence[Text], others: Sequence[Text], reader: TextReader) -> Iterator[Place]:
    """The ranges of plain files whose times are those at which another text starts."""
    if not texts:
        return
    openings = {text: found[2] + 1 for text in others if (found := start_of(text.head))}
    probes = [(text.file, text.head[: end + PROBE_BYTES]) for text, end in openings.items()]
    for text in texts:
        ending = reader.read(text.file, max(text.file.size - PROBE_BYTES, 0), PROBE_BYTES)
        pieces = text.head[:PROBE_BYTES], text.head[-PROBE_BYTES:], ending
        probes += [(text.file, data) for data in pieces]
    moments = reader.moments(probes)
    began = {text: at.middle for text, at in zip(openings, moments, strict=False) if at}
    times, marks = sorted(began.values()), iter(moments[len(openings) :])
    sought: list[tuple[Text, int]] = []
    for text, first, early, last in zip(texts, marks, marks, marks, strict=True):
        size, passed = text.file.size, early or first
        low = bisect_left(times, passed.first - _SLACK_MICROS) if passed else 0
        high = bisect_right(times, last.last) if last else len(times)
        # More than this many are found sooner by reading it all.
        inside = times[low : min(high, low + 2 + size // _MARGIN)]
        if began.get(text) in inside:
            inside.remove(began[text])
        # Logs may be joined with the newest first, as a shell's glob has them.
        is_reversed = first and last and last.last < first.first - _SLACK_MICROS
        if is_reversed or len(inside) * 2 * _MARGIN >= size:
            yield text, 0, None
        else:
            yield text, max(size - OPENING_BYTES, 0), None
            sought += [(text, time) for time in inside]
    starts = _bisect([(text, time - _SLACK_MICROS) for text, time in sought], True, reader)
    ends = _bisect([(text, time + _SLACK_MICROS) for text, time in sought], False, reader)
    for (text, _), start, end in zip(sought, starts, ends, strict=True):
        yield text, max(min(start, end) - _MARGIN, 0), max(start, end) + _MARGIN


def _bisect(sought: Sequence[tuple[Text, int]], is_start: bool, reader: TextReader) -> list[int]:
    """A place before each time, or after it. One call of the parser serves a step of all."""
    bounds = [[0, text.file.size] for text, _ in sought]
    while wide := [n for n, (low, high) in enumerate(bounds) if high - low > _MARGIN]:
        places = [(sought[n][0].file, sum(bounds[n]) // 2) for n in wide]
        probes = [(file, reader.read(file, at, 4 * PROBE_BYTES)) for file, at in places]
        for n, (_, at), found in zip(wide, places, reader.moments(probes), strict=True):
            # A place with no record must widen the range.
            is_later = found.middle >= sought[n][1] if found else is_start
            bounds[n][is_later] = at
    return [low if is_start else high for low, high in bounds]
