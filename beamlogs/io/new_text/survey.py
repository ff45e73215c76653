"""Find what in some files is new: neither read before, nor in another of them."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, compress, groupby

from ...model.errors import UnreadableFiles
from ..content import EMPTY, checksum, checksums
from ..found import FileGone
from ..log_file import LogFile
from ..planning import cannot_read
from ..tasks import SMALL_ARCHIVE, Piece
from .cuts import Meeting, Starts, shared_bytes
from .known import Growth, KnownLog, Memory, Stretch
from .resumption import find_resumption
from .texts import SETTLED_SECONDS, Text, TextReader, prefixes, start_of

# Checksums and unpacking free the GIL, and in a bucket each file mostly waits.
_FILES_AT_ONCE = 8
# A log's copies and earlier names that are remembered beyond those in the listing.
_STAMPS_KEPT = 4
_FILES_NAMED = 5
_CUT_SHORT = "it ends too early"
_EDITED = (
    "it has lines that are stored already, but was edited, so there is no telling which are new, "
    "and it was left out. Save its new lines in a file of their own, and --exclude it"
)


def stamp_of(file: Piece) -> str:
    """It changes whenever the file's bytes do. It only ever saves a look at them."""
    name = file.path if "://" in file.path else ""
    return f"{checksum(f'{name}:{file.size}:{file.version}:{file.modified}'.encode()):x}"


class TextSurvey:
    """`growths` is what to read, and `logs` what is known once that has been read.

    Checksums find the files that start together: copies, and logs that have grown. The `memories`
    then look for the rest among their records, and the files are searched for one another.
    `options` goes into each new `KnownLog`.
    """

    def __init__(
        self,
        files: Sequence[Piece],
        reader: TextReader,
        memories: Sequence[Memory] = (),
        options: int = 0,
    ) -> None:
        self._known = known = [log for memory in memories for log in memory.logs]
        self._reader, self._options, self.logs = reader, options, list(known)
        self.damaged: dict[str, str] = {}
        self.warnings: set[str] = set()
        # Files that vanished as they were read, and corrupt ones that are like no other.
        self.gone, self.unrelated = list[Piece](), list[Piece]()
        self._by_opening = defaultdict[int, list[int]](list)
        for index, log in enumerate(known):
            self._by_opening[log.opening].append(index)
        self._by_end = {log.end: index for index, log in enumerate(known)}
        # For each start of a file that has been placed: its log, and its name.
        self._placed: dict[tuple[int, int], tuple[int, str]] = {}
        # The place of each in `logs`.
        self._growths: dict[Growth, int] = {}
        self._passed: dict[str, str] = {}
        self._stamps: dict[int, list[str]] = defaultdict(list)

        self._listed = {stamp_of(file) for file in files}
        stamped = {stamp: index for index, log in enumerate(known) for stamp in log.stamps}
        # The known logs that stand unchanged in a listed file.
        self._standing = {stamped[stamp_of(f)]: f.source for f in files if stamp_of(f) in stamped}
        changed = [file for file in files if file.size and stamp_of(file) not in stamped]
        # By name, the files that are a known log, whether or not it has grown, or a start of one.
        self.recognised = {
            f.source: known[stamped[s]] for f in files if (s := stamp_of(f)) in stamped
        }
        self._meetings: list[Meeting] = []
        # By name, the files that start inside another: how far they do, and whether to their end.
        self.shared: dict[str, tuple[int, bool]] = {}
        self._copies: list[tuple[Text, str]] = []
        self._unreadable: dict[str, str] = {}
        texts = self._read_all(changed)
        if self._unreadable:
            raise UnreadableFiles(self._unreadable)
        self._openings = Counter(text.opening for text in texts)
        # Of equal files, the one with the shortest name is likeliest the original.
        texts.sort(key=lambda t: (-t.length, bool(t.damage), len(t.file.source), t.file.source))
        for text in texts:
            self._place(text)
        listed = {known[index].end for index in self._standing}
        listed.update(end for text in texts for end in text.checksums.items())
        for memory in memories:
            memory.recognise(list(self._growths), listed)
        unwanted = {index for each, index in list(self._growths.items()) if not self._keep(each)}
        self._take_out_cuts()
        for index, added in self._stamps.items():
            stamps = [*self.logs[index].stamps, *added]
            kept = [s for s in stamps if s in self._listed or s in stamps[-_STAMPS_KEPT:]]
            self.logs[index] = replace(self.logs[index], stamps=kept)
        self.logs = [log for index, log in enumerate(self.logs) if index not in unwanted]
        # Where a log went on in another file, its earlier end is a seam that the records show.
        self.logs += [
            replace(before, stamps=[], is_continued=True)
            for growth in self._growths
            if (before := growth.before)
            and any(held.start <= before.length < held.end for held in growth.held)
        ]
        fresh = (growth for growth in self._growths if growth.new_bytes)
        self.growths = sorted(fresh, key=lambda growth: growth.text.file.source)
        self._tell()

    def _read_all(self, files: Sequence[Piece]) -> list[Text]:
        texts = self._reader.glances(files)
        starts = Starts(texts)

        def lengths(opening: int) -> set[int]:
            alike = (self._by_opening.get(each, ()) for each in (opening, EMPTY))
            return {self._known[index].length for index in chain(*alike)}

        def read(text: Text) -> None:
            def note(offset: int, data: bytes) -> None:
                if len(files) > 1:
                    self._meetings.extend(starts.search(text.file, offset, data))

            self._reader.read_through(text, lengths, note)

        def compare(text: Text) -> None:
            """One may be the start of another, as a copy is during a rotation."""
            others = (n for head in alike[text.head] for n in by_head[head])
            shorter = {n for n in others if 0 < n < text.length and n not in text.checksums}
            if max(shorter, default=0) <= len(text.head):
                text.checksums |= {n: checksum(text.head[:n]) for n in shorter}
                return
            with self._reader.open(text.file) as log:
                text.checksums |= checksums(log.file, shorter)

        texts, by_head = self._each(read, texts), defaultdict(set)
        for text in texts:
            by_head[text.head].add(text.length)
        alike = prefixes(by_head)
        return self._each(compare, texts)

    def _each(self, work: Callable[[Text], None], texts: Sequence[Text]) -> list[Text]:
        """The texts for which it succeeds."""

        def attempt(text: Text) -> Text | None:
            try:
                work(text)
                return text
            except FileGone:
                self.gone.append(text.file)
            except (OSError, UnicodeError) as error:
                self._unreadable[text.file.source] = cannot_read(text.file, error)
            return None

        with ThreadPoolExecutor(min(_FILES_AT_ONCE, 2 * (os.cpu_count() or 1))) as pool:
            # A thread takes longer to hand over a small file than to read it.
            is_slow = [t.file.size > SMALL_ARCHIVE or "://" in t.file.path for t in texts]
            done = pool.map(attempt, compress(texts, is_slow))
            quick = [attempt(text) for text, slow in zip(texts, is_slow, strict=True) if not slow]
            return list(filter(None, [*quick, *done]))

    def _place(self, text: Text) -> None:
        source, end = text.file.source, (text.length, text.checksums[text.length])
        if text.is_waiting:
            self.warnings.add(
                f"the last line of {source} has no end yet. It is stored once it has, or once the "
                f"file has stood for {SETTLED_SECONDS // 60} minutes."
            )
        if text.damage:
            self.damaged[source] = text.damage
        if text.length and end in self._placed:
            index, other = self._placed[end]
            self._passed[source] = f"{source} was passed over: its lines are in {other}"
            self._copies.append((text, other))
            if other in self.recognised:
                self.recognised[source] = self.recognised[other]
            return self._stamp(index, text)
        alike = [] if text.opening == EMPTY else self._by_opening.get(text.opening, [])
        fitting = [
            self._by_end[each] for each in sorted(text.checksums.items()) if each in self._by_end
        ]
        # A log that has grown in this run is another file's, which was compared with this one.
        free = [i for i in fitting if self._is_free(i) or self._known[i].length >= text.length]
        if text.length and text.damage in (None, _CUT_SHORT):
            self._add(text, free[-1] if free else None, alike)
        elif text.damage:
            # Noise would pass for another log, whose sound lines would then be there twice.
            self._leave_out(text)
            if text.opening == EMPTY or not (alike or self._openings[text.opening] > 1):
                self.unrelated.append(text.file)
        return None

    def _leave_out(self, text: Text) -> None:
        self.damaged[text.file.source] = f"{text.damage}, and none of its lines was added"

    def _is_free(self, index: int) -> bool:
        return self.logs[index].length == self._known[index].length

    def _add(self, text: Text, index: int | None, alike: Collection[int]) -> None:
        source = text.file.source
        log = KnownLog(
            text.opening, text.length, text.checksums[text.length], source, self._options
        )
        rivals = () if index in alike else (self._known[i] for i in alike)
        longer = next((each for each in rivals if each.length > text.length), None)
        if index is not None:
            self.recognised[source] = self._known[index]
        if index is None:
            index = len(self.logs)
            self.logs.append(log)
            self._growths[Growth(text, None, longer)] = index
        elif (before := self._known[index]).length < text.length:
            self.logs[index] = replace(log, stamps=[s for s in before.stamps if s in self._listed])
            self._growths[Growth(text, before, longer)] = index
        if self._standing.get(index, source) != source and text.opening != EMPTY:
            self._passed[source] = (
                f"the lines that {source} shares with {self._standing[index]} were passed over"
            )
        self._stamp(index, text)
        for start in text.checksums.items():
            if start[0] <= text.length:
                self._placed.setdefault(start, (index, source))

    def _stamp(self, index: int, text: Text) -> None:
        if not (text.is_waiting or text.damage or text.file.modified is None):
            self._stamps[index].append(stamp_of(text.file))

    def _keep(self, growth: Growth) -> bool:
        """Act on what the memories found, and say whether its place in `logs` is needed."""
        text, source = growth.text, growth.text.file.source
        if growth.held:
            self._passed[source] = _passed_over(growth, "stored already")
        if growth.longer and not growth.new_bytes:
            # If it is another server's after all, it is then read in full once it differs.
            self._stamp(self._by_end[growth.longer.end], text)
        elif growth.is_edited and growth.new_bytes:
            self.damaged[source] = _EDITED
            self._passed.pop(source, None)
        elif text.damage and not growth.before and text.opening in self._by_opening:
            self._leave_out(text)
        else:
            for held in growth.held:
                if held.log and held.end < text.length:
                    # Records cannot tell apart two logs of one name and length.
                    for index, log in enumerate(self._known):
                        if (log.source, log.length) == (held.log.source, held.log.length):
                            self._continue(index)
                if held.end == text.length:
                    self._continue(self._growths[growth])
            return True
        index = self._growths.pop(growth)
        self._stamps.pop(index, None)
        if growth.before:
            self.logs[index] = growth.before
        return bool(growth.before)

    def _continue(self, index: int) -> None:
        self.logs[index] = replace(self.logs[index], is_continued=True)

    def _take_out_cuts(self) -> None:
        """Lines that two files share are read from the one that starts earlier."""
        growths = {growth.text.file: growth for growth in self._growths}
        met = {each for each in self._meetings if each.outer in growths and each.inner in growths}
        ordered = sorted(met, key=lambda each: (each.outer.source, each.at, each.inner.source))
        for file, meetings in groupby(ordered, lambda each: each.outer):
            with self._reader.unpacked(file) as log:
                for each in meetings:
                    self._take_out(each, log, growths[file], growths[each.inner])
        for text, other in self._copies:
            end, _ = self.shared.get(other, (0, False))
            self.shared[text.file.source] = min(end, text.length), end >= text.length

    def _take_out(self, meeting: Meeting, log: LogFile, outer: Growth, inner: Growth) -> None:
        _, at, file, body = meeting
        theirs, ours = outer.text.length - at, inner.text.length - body
        # Under different headers, each of two logs may seem to start in the other.
        is_together = at == (start_of(outer.text.head) or [0])[0]
        if is_together and (theirs, meeting.outer.source) < (ours, file.source):
            return
        if not (size := shared_bytes(meeting, log, self._reader, max(min(theirs, ours), 0))):
            return
        end = body + size
        if size < ours:
            with self._reader.open(file) as opened:
                end, _ = find_resumption(opened, "", end, self._reader.parser.find_record)
            # A last record that goes on is read where it is whole.
            outer.held.append(Stretch(at + end - body, outer.text.length))
        inner.held.append(Stretch(0, end))
        self.shared[file.source] = max(
            self.shared.get(file.source, (0, False)), (end, size == ours)
        )
        self._continue(self._growths[outer if size < ours else inner])
        self._passed[file.source] = _passed_over(inner, f"in {meeting.outer.source}")

    def _tell(self) -> None:
        told = [self._passed[source] for source in sorted(self._passed)]
        self.warnings.update(told[:_FILES_NAMED])
        if more := told[_FILES_NAMED:]:
            self.warnings.add(f"repeated lines of {len(more):,} more files were passed over too")


def _passed_over(growth: Growth, where: str) -> str:
    source, size = growth.text.file.source, growth.text.length - growth.new_bytes
    if not growth.new_bytes:
        return f"{source} was passed over: its lines are {where}"
    return f"{size:,} bytes of {source} were passed over: their lines are {where}"
