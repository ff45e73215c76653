"""Read logs in this process as they are written: each line once, through rotations."""

import json
import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Literal, Protocol

import polars as pl

from ..analysis import search
from ..model.errors import unsealed
from ..model.tables import REJECTS
from ..model.totals import Totals
from ..parsing.lines import Numbers
from ..parsing.parser import Parsed
from ..parsing.segments import Segment
from ..streaming import late, state
from ..streaming.follower import Follower, Timing
from ..streaming.pipe import PIPE
from ..streaming.progress import Chunk
from ..streaming.windows import PLAIN_WINDOW, as_time, micros
from .live_input import LiveInput
from .queries import Query
from .refinement import Wanted
from .searching import LineSearch

# A line that leaps further ahead moves the time only once the next line follows it.
_LEAP = timedelta(minutes=5)
# The seconds between looks. With many files they grow, to keep to a hundredth of a core.
_SHORTEST_PAUSE, _LONGEST_PAUSE, _REST = 0.2, 0.75, 100


@dataclass(frozen=True)
class LiveBlock:
    """The next lines of one file, pipe or partition. With no lines, it only tells that time passes.

    `records` has the batches that pass the query, by table, and with whole addresses. `is_behind`
    says that more is there to read already. `reached` is the logged time up to which every file
    has been read, if that is known yet. `segments` are its raw text, with nothing masked.
    """

    records: dict[str, pl.DataFrame] = field(default_factory=dict)
    rejects: pl.DataFrame = field(default_factory=REJECTS.empty)
    totals: Totals = field(default_factory=Totals)
    is_behind: bool = True
    reached: datetime | None = None
    segments: Sequence[Segment] = ()
    _find_lines: Any = None

    def lines(self, records: pl.DataFrame | None = None, text: str | None = None) -> pl.DataFrame:
        """As `Query.search` gives them: of all its records, or of some, or of those with `text`."""
        return self._find_lines(records, text) if self.records else search.FOUND.empty()


class BlockObserver(Protocol):
    """It is shown every block before the reader's user is. `wanted` are its columns, by table."""

    @property
    def wanted(self) -> Mapping[str, Iterable[str]]: ...

    def __call__(self, block: LiveBlock) -> object: ...


class Following:
    """The `LiveBlock`s of a `Query` of a `LiveInput`. No bad line ends them.

    `wanted` has the columns of `hits` and `events`, or True for all. `start` is `end`, `start`, a
    time, before which a file must have last changed to be passed over, or an earlier `position`.
    A block with no lines comes at least once a second. The blocks end at `stop`, when pipes were
    all and have closed, or without `follow`, when all that is new has been read.

    `position` is JSON, and lies behind the latest block. Store it in one write with what you have
    made of the blocks, and a restart takes each line once. `totals` accounts for the lines so far.
    """

    def __init__(
        self,
        query: Query,
        wanted: Mapping[str, Wanted],
        *,
        start: Literal["end", "start"] | datetime | Mapping[str, Any] = "end",
        follow: bool = True,
        observers: Sequence[BlockObserver] = (),
    ) -> None:
        if not isinstance(source := query.input, LiveInput):
            raise TypeError("Following takes a Query of a LiveInput")
        self.query, self._source, self._observers = query, source, observers
        self._follows, self.is_stopped = follow, False
        self._refiner = query.refiner(self._with_needs(wanted))
        self.tables = self._refiner.gives
        self.totals = Totals(warnings={*self._refiner.warnings, *source.plan.warnings})
        is_masked = query.anonymize_ip or query.masking.redact
        with unsealed():
            if isinstance(start, Mapping):
                feeds, self._progress = source.open_feeds(
                    state.decode(json.dumps(start).encode()), 0, is_masked
                )
            else:
                ends = {"start": -math.inf, "end": math.inf}
                before = start.timestamp() if isinstance(start, datetime) else ends[start]
                feeds, self._progress = source.open_feeds(None, before, is_masked)
        timing = Timing(_LEAP, PLAIN_WINDOW)
        self._follower = _EveryLine(feeds, None, source.parser, self._refiner.read, timing)

    def _with_needs(self, wanted: Mapping[str, Wanted]) -> dict[str, set[str]]:
        columns: dict[str, set[str]] = {}
        for asked in (wanted, *(observer.wanted for observer in self._observers)):
            for name, some in asked.items():
                if some is True:
                    places = self.query.databases.added if name in self._source.plan.tables else ()
                    some = [*self._source.table(name).schema, *places]
                if some is not False:
                    own = {"time", *search.PLACE, *["client"] * self.query.anonymize_ip}
                    if self.query.masking.redact:
                        # A line is redacted by what its whole record holds.
                        own.update(self._source.table(name).schema)
                    columns.setdefault(name, own).update(some)
        return columns

    @property
    def position(self) -> dict[str, Any]:
        cursors = {k: v for k, v in self._progress.cursors.items() if not k.startswith(PIPE)}
        return json.loads(state.encode(replace(self._progress, cursors=cursors)))

    def stop(self) -> None:
        """End after the current block. A signal's handler or another thread may call it."""
        self.is_stopped = True

    def __iter__(self) -> Iterator[LiveBlock]:
        source, follower = self._source, self._follower
        with unsealed(), closing(follower.feeds):
            while not self.is_stopped:
                began, is_idle = time.thread_time(), True
                for progress, read in follower.round(self._progress):
                    self._progress = progress
                    if read:
                        is_idle = False
                        yield self._shown(self._refined(*read))
                    if self.is_stopped:
                        return
                rest = (time.thread_time() - began) * _REST if is_idle else 0
                yield self._shown(LiveBlock(is_behind=follower.is_behind))
                if follower.is_behind:
                    continue
                if source.has_ended or not (self._follows or source.has_open_pipes):
                    return
                if is_idle or not source.has_open_pipes:
                    time.sleep(min(max(rest, _SHORTEST_PAUSE), _LONGEST_PAUSE))

    def _shown(self, block: LiveBlock) -> LiveBlock:
        if (watermark := self._progress.watermark) > 0:
            block = replace(block, reached=as_time(watermark + micros(_LEAP)))
        for observer in self._observers:
            observer(block)
        return block

    def _refined(self, chunk: Chunk, parsed: Parsed) -> LiveBlock:
        kept = self._refiner(parsed)
        tables = list(self.tables.values())
        done = late.finish(replace(parsed, records=kept), tables, chunk.renumber)
        masking = self.query.masking
        rejects, totals = masking.batch(done.rejects, REJECTS.name), masking.totals(done.totals)
        self.totals.add(totals)
        # It would grow with every file.
        self.totals.rejects_by_source.clear()
        find_lines = partial(self._lines, chunk, parsed, kept)
        return LiveBlock(
            done.records, rejects, totals, segments=chunk.segments, _find_lines=find_lines
        )

    def _lines(
        self,
        chunk: Chunk,
        parsed: Parsed,
        kept: dict[str, pl.DataFrame],
        some: pl.DataFrame | None,
        text: str | None,
    ) -> pl.DataFrame:
        records = pl.concat(batch.select(search.IDENTITY) for batch in kept.values())
        if some is not None and not chunk.renumber:
            records = records.filter(pl.col("offset").is_in(some["offset"].implode()))
        found = LineSearch(self.query)._logged(
            records, text, parsed.records, parsed, chunk.segments
        )
        if chunk.renumber:
            found = found.with_columns(offset=chunk.renumber(found["offset"]))
        return found if some is None else found.join(some, ["time", "offset"], "semi")


class _EveryLine(Follower):
    """With no windows, no line is late."""

    def _result(self, chunk: Chunk, parsed: Parsed, late_offsets: Numbers) -> Any:
        return chunk, parsed
