"""Read a run's tasks, of logs or of stored tables, in threads and within the budget."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from ..model.budget import Budget
from ..model.damage import with_last_record
from ..model.tables import EVENTS, HITS, REJECTS, Table
from ..model.totals import UNPARSED, Totals
from ..parsing.cdns import count_by_cdn
from ..parsing.parser import Parsed, Parser
from ..parsing.segments import Segment, size_of
from ..parsing.sieve import Sieve
from .ahead import WorkAhead
from .new_text.lookout import Lookout
from .new_text.texts import TextReader
from .skimming import Skimmed, sift_together, skim
from .storage import Storage
from .stored import PartsTask, part_jobs
from .tasks import Block, Piece, Task, TaskReader

AnyTask = Task | PartsTask
# Goes on with a batch in the thread that read it. It gets the lines too, if there are any.
Then = Callable[[Parsed, Sequence[Segment]], Parsed]
# The progress bar moves after so many ranges at the latest.
_MOST_SKIMMED = 16


@dataclass(frozen=True)
class ReadingRules:
    """All that a worker needs beside its tasks."""

    storage_for: Callable[[str], Storage]
    new_parser: Callable[[], Parser]
    tables: Sequence[Table]
    budget: Budget
    block_bytes: int
    warnings: frozenset[str]
    lookout: Lookout | None = None

    @cached_property
    def parser(self) -> Parser:
        return self.new_parser()

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "parser"}


class Reading:
    """`feed` it tasks, then `finish`. Both give what is ready, in the order of the tasks.

    With a `sieve`, the lines that it holds back are counted as skipped.
    """

    def __init__(
        self,
        rules: ReadingRules,
        parser: Parser,
        advance: Callable[[int], object],
        then: Then = lambda parsed, segments: parsed,
        sieve: Sieve | None = None,
    ) -> None:
        self._rules, self._parser, self._advance, self._then = rules, parser, advance, then
        texts = TextReader(rules.storage_for, parser)
        sift = partial(rules.lookout.sift, texts) if rules.lookout else None
        self._reader = TaskReader(
            rules.storage_for, parser.options.encoding, parser.find_record, rules.block_bytes, sift
        )
        self._ahead: WorkAhead[Parsed | Skimmed] = WorkAhead()
        self._unchecked: dict[str, Piece] = {}
        self._so_far, self._sieve = Totals(), sieve
        self._skims, self._skimmed = sieve is not None, list[Skimmed]()

    def feed(self, task: AnyTask) -> Iterator[Parsed]:
        if isinstance(task, PartsTask):
            for job, size in part_jobs(task, self._rules.tables, self._rules.storage_for):
                yield from self._checked(self._ahead.submit(partial(self._load, job, size)))
            return
        if self._skims and (piece := self._reader.as_one_block(task)):
            yield from self._checked(self._ahead.submit(partial(self._skim, piece)))
            return
        self._unchecked |= {piece.source: piece for piece in task if not piece.span}
        for block in self._reader.blocks(task):
            yield from self._checked(self._ahead.submit(partial(self._sift, block)))

    def finish(self) -> Iterator[Parsed]:
        yield from self._checked(self._ahead.drain())
        yield from self._checked(self._of_skimmed())

    def close(self) -> None:
        """Give up what is still being read."""
        self._ahead.close()

    def _skim(self, piece: Piece) -> Parsed | Skimmed:
        assert self._sieve
        return skim(self._reader, piece, self._sieve) or self._whole(piece)

    def _whole(self, piece: Piece) -> Parsed:
        (block,) = self._reader.blocks((piece,))
        return self._sift(block)

    def _gathered(self, results: Iterator[Parsed | Skimmed]) -> Iterator[Parsed]:
        """A block's fixed cost is that of skimming a range, so the excerpts of many make one."""
        for result in results:
            if isinstance(result, Parsed):
                yield from self._of_skimmed()
                yield result
                continue
            self._skimmed.append(result)
            size = sum(size_of(each.excerpts) for each in self._skimmed)
            if size > self._rules.block_bytes // 2 or len(self._skimmed) >= _MOST_SKIMMED:
                yield from self._of_skimmed()

    def _of_skimmed(self) -> Iterator[Parsed]:
        skimmed, self._skimmed = self._skimmed, []
        if self._sieve and skimmed and (block := sift_together(skimmed, self._sieve)):
            yield self._parse(block)
        elif skimmed:
            # The log is of a kind whose records lie far apart, so the rest would go the same way.
            self._skims = False
            yield from (self._whole(each.piece) for each in skimmed)

    def _sift(self, block: Block) -> Parsed:
        if self._sieve:
            kept, lines = self._sieve.sift(block.segments)
            block = replace(
                block, segments=[*kept], unparsed=(lines, size_of(block.segments) - size_of(kept))
            )
        return self._parse(block)

    def _parse(self, block: Block) -> Parsed:
        segments, (unparsed, size) = block.segments, block.unparsed
        parsed = Parsed({}, REJECTS.empty(), Totals())
        if segments:
            parsed = self._parser.parse(segments, self._rules.tables)
        if unparsed:
            counts = Counter({UNPARSED: unparsed})
            parsed.totals.add(Totals(lines=unparsed, skipped=unparsed, bytes=size, counts=counts))
            # The hits that are left say nothing of where most come from.
            parsed.totals.by_cdn.clear()
        parsed.totals.damaged = self._damage(block)
        parsed.totals.warnings |= self._rules.warnings | block.warnings
        for batch in parsed.records.values():
            if "time" in batch.columns and batch.height:
                parsed.totals.cover(batch["time"].min(), batch["time"].max())  # type: ignore[arg-type]
        self._advance(block.stored_bytes)
        return self._then(parsed, segments)

    def _damage(self, block: Block) -> dict[str, str]:
        damaged = dict(block.damaged)
        for source, lines in block.endings.items():
            # Of any table, whichever the run reads.
            tables = [table.select(["time"]) for table in (HITS, EVENTS)]
            batches = self._parser.parse(lines, tables).records.values() if lines else ()
            times: list[Any] = [b["time"].max() for b in batches if "time" in b.columns and len(b)]
            if times:
                damaged[source] = with_last_record(damaged[source], max(times))
        return damaged

    def _load(self, job: Callable[[], Parsed], size: int) -> Parsed:
        parsed = job()
        parsed.totals.by_cdn = count_by_cdn(parsed.records.get("hits"), self._parser.options)
        self._advance(size)
        return self._then(parsed, ())

    def _checked(self, results: Iterator[Parsed | Skimmed]) -> Iterator[Parsed]:
        budget = self._rules.budget
        for parsed in self._gathered(results):
            # Stored totals come apart from their rejects, and are judged with the whole.
            if parsed.totals.bytes or parsed.totals.damaged:
                self._so_far.add(parsed.totals)
            if budget.is_spent_by_part(self._so_far):
                # The bad lines may come from damage that shows only at the end of their archive.
                for source in self._unchecked.keys() & self._so_far.rejects_by_source.keys():
                    self._so_far.damaged |= self._reader.find_damage(self._unchecked.pop(source))
            budget.check_part(self._so_far)
            yield parsed
