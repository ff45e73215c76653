"""Answer a question in this process, with the steps that the transforms run, and no Beam."""

import math
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from copy import copy
from dataclasses import replace
from datetime import timedelta
from itertools import chain
from typing import Any

import polars as pl

from ..analysis.anonymize import AnonymizeIpsStep
from ..analysis.search import PLACE
from ..analysis.top import ROWS_CUT, TopStep
from ..columns.geo.given import Databases
from ..columns.masking import Masking, mask_batch
from ..columns.plan import Expression
from ..columns.question import Question
from ..columns.steps import FoldRoutesStep
from ..engine.flow import Flow, table_of
from ..engine.local import LocalRun
from ..engine.logs import LogFlows
from ..engine.news import listen
from ..engine.packing import detach
from ..io.reading import AnyTask, Reading
from ..model.errors import RunFailed, UsageError, unknown_name, unsealed
from ..model.options import ColumnOptions, ParseOptions, Selection
from ..model.tables import REJECTS
from ..model.totals import Totals, add_up
from ..model.values import Names, to_names
from ..parsing.parser import Parsed
from ..parsing.segments import Segment
from ..parsing.sieve import Sieve
from .inputs import Input
from .reading import ReadLogsStep
from .refinement import BlockRefiner, Refinement, Wanted
from .searching import LineSearch
from .sql import SqlRun

_RECORDS = ("hits", "events")
# Makes something of the kept records of a block. It gets all that was parsed, and the lines, too.
_Digest = Callable[[dict[str, pl.DataFrame], Parsed, Sequence[Segment]], dict[str, pl.DataFrame]]


class Query:
    """A question of an `Input`, answered in this process with no pipeline.

    The records are those that `selection` and the question's conditions keep. Each method reads
    the input, holds it to its budget, and leaves the account of its lines in `totals`. `advance`
    is told the stored bytes as they are read. `geo_db` and `asn_db` add the columns of `GeoLookup`.
    """

    def __init__(
        self,
        input: Input,
        question: Question | None = None,
        selection: Selection | None = None,
        *,
        anonymize_ip: bool = False,
        redact: bool = False,
        geo_db: Names = (),
        asn_db: Names = (),
        advance: Callable[[int], object] = lambda size: None,
    ) -> None:
        self.input, self.selection = input, input.dated(selection or Selection())
        self.question, self.anonymize_ip = question or Question(), anonymize_ip
        self.masking = Masking(anonymize_ip, redact or self.question.options.redact)
        given: dict[str, Any] = {flag: True for flag, is_on in vars(self.masking).items() if is_on}
        self.question = replace(self.question, options=replace(self.question.options, **given))
        self.databases = Databases(geo_db=geo_db, asn_db=asn_db)
        self.totals, self.rows_cut, self._advance = Totals(), 0, advance

    def batches(
        self, *, whole_addresses: bool = False, newest_first: bool = False
    ) -> Generator[tuple[str, pl.DataFrame], None, None]:
        """All hits and events as they are read, each batch with the name of its table.

        With `newest_first`, it begins with the last part of the file that changed last.
        """
        masks = self.anonymize_ip and not whole_addresses
        refiner = self.refiner(dict.fromkeys(self.input.plan.tables, True))
        rounds = [sorted(self.input.tasks(refiner.read, False), key=_age)] if newest_first else None
        for name, batch in self._read(refiner, lambda kept, *_: kept, rounds):
            yield name, mask_batch(batch, name) if masks else batch

    def frame(self, table: str = "hits", columns: Iterable[str] | None = None) -> pl.DataFrame:
        """`hits`, `events` or `rejects`, with the named columns, or else the logged and added."""
        if table not in (*_RECORDS, REJECTS.name):
            raise unknown_name("table", table, (*_RECORDS, REJECTS.name))
        columns = None if columns is None else list(columns)
        if table == REJECTS.name:
            plan = self.question.plan(REJECTS, None, columns or ())
            empty, redacted = plan.table().empty(), Masking(redact=self.masking.redact).batch
            found = self._read(
                self.refiner({}),
                lambda kept, parsed, _: {table: plan.apply(redacted(parsed.rejects, table))},
            )
        else:
            refiner = self.refiner({table: True if columns is None else {"time", *columns}})
            empty, found = refiner.gives[table].empty(), self._read(refiner, lambda kept, *_: kept)
        shown = list(dict.fromkeys(empty.columns if columns is None else columns))
        whole = pl.concat([empty.select(shown), *(detach(each.select(shown)) for _, each in found)])
        return mask_batch(whole, table) if self.anonymize_ip else whole

    def top(
        self,
        by: str | Sequence[str] = (),
        measures: str | Sequence[str] = (),
        *,
        sort: str | None = None,
        top: int | None = 20,
        visitor: str = "ip_ua",
        table: str = "hits",
        having: str | Sequence[str] | None = (),
        against: str | timedelta | None = None,
    ) -> pl.DataFrame:
        """The table that the transform `Top` gives for the same arguments.

        The question's routes are applied to `path`, as `FoldRoutes` does. `rows_cut` then tells
        how many rows lay beyond `top`.
        """
        self.question.check_kept(visitor)
        rank = TopStep(
            by,
            measures,
            sort=sort,
            top=top,
            visitor=visitor,
            table=table,
            anonymize_ip=self.anonymize_ip,
            count_cut=True,
            having=having,
            options=self.question.options,
            against=against,
            selection=self.selection,
        )
        options, folds = self.question.options, table == "hits" and "path" in rank.columns
        fold = FoldRoutesStep(options.routes, keep_query=options.keep_query)

        def describe(logs: LogFlows) -> tuple[Flow, LogFlows]:
            rows, cut = rank.on(fold.on(logs) if folds else logs)
            return rows, rank.account(logs, self.selection).with_totals(cut)

        reader = copy(self) if rank.periods else self
        if rank.periods:
            reader.input = copy(self.input)
            reader.selection = reader.input.selection = rank.periods.widen(self.selection)
        leaders = reader._run({table: rank.columns | (fold.columns if folds else set())}, describe)
        self.totals = reader.totals
        self.rows_cut = self.totals.counts.pop(ROWS_CUT, 0)
        return leaders

    def patterns(self) -> pl.DataFrame:
        """The table `patterns` that the transform `MinePatterns` gives."""
        from ..analysis.patterns.step import MinePatternsStep

        mine = MinePatternsStep()

        def describe(logs: LogFlows) -> tuple[Flow, LogFlows]:
            events = AnonymizeIpsStep().on(logs.events) if self.anonymize_ip else logs.events
            return mine.on(events)["patterns"], logs

        return self._run({"events": mine.columns}, describe)

    def search(
        self,
        limit: int | None = None,
        *,
        text: str | None = None,
        context: int = 0,
        last: int | None = None,
        related: str | None = None,
    ) -> Iterator[pl.DataFrame]:
        """Batches of `time`, `source`, `offset` and `line`: the matching records, in time order.

        An event comes with its stack trace. A stored record, which has no line, is given as JSON.
        A match must also hold `text`. `limit` keeps the first matches and `last` the newest, and
        `rows_cut` then tells how many more there are. With each come the `context` records before
        and after it in its file, and all that share its value of the column `related`. Rejected
        lines that hold `text` come last, with no time. What cannot match is left unparsed or
        unread, as `totals` tells, and `rows_cut` does not count what is unread.
        """
        return LineSearch(self, limit, text, context, last, related).lines()

    def sql(
        self,
        text: str,
        *,
        max_memory: str = "500MB",
        gap: str | timedelta | None = "30m",
        visitor: str = "ip_ua",
        requests: str = "pages",
        bots: str = "exclude",
    ) -> Generator[pl.DataFrame, None, None]:
        """Batches of DuckDB's answer to one SELECT over `hits`, `events`, `sessions` and `rejects`.

        Beyond `max_memory`, DuckDB spills to disk. The other arguments say what a session is.
        """
        sessions = {"gap": gap, "visitor": visitor, "requests": requests, "bots": bots}
        return SqlRun(self, text, max_memory, sessions).batches()

    def refiner(self, wanted: Mapping[str, Wanted]) -> BlockRefiner:
        # For `Explorer`, which reads stored records by itself.
        return BlockRefiner(self._refinement(wanted), self.input.table)

    def _refinement(self, wanted: Mapping[str, Wanted]) -> Refinement:
        named = {n for each in wanted.values() if not isinstance(each, bool) for n in each}
        question = self.input.with_extra_keys(self.question, sorted(named - {"time", *PLACE}))
        return Refinement(wanted, question, self.selection, self.databases, self.input.plan.tables)

    def _run(
        self, wanted: Mapping[str, Wanted], describe: Callable[[LogFlows], tuple[Flow, LogFlows]]
    ) -> pl.DataFrame:
        """The one batch of a table that some steps give."""
        refinement = self._refinement(wanted)
        with LocalRun() as run, listen(int, self._advance), self._failing():
            read = ReadLogsStep(self.input, **refinement.columns_to_read())
            rows, logs = describe(refinement.apply(read.on(run.begin)))
            found, totals = map(run.collected, (rows, logs.tallies.combine(add_up)))
            run.finish()
            self._account(Totals(), totals[0])
            self.input.budget.check_whole(self.totals)
        return found[0] if found else table_of(rows, "Query").empty()

    def _read(
        self,
        refiner: BlockRefiner,
        digest: _Digest,
        rounds: Iterable[Iterable[AnyTask]] | None = None,
        sieve: Sieve | None = None,
    ) -> Iterator[tuple[str, pl.DataFrame]]:
        """What `digest` makes of each block, in the order of the logs, and as it is read.

        `rounds` stand in for the input's tasks. Each is asked for when the one before is through.
        """
        source, self.totals = self.input, Totals(warnings=set(refiner.warnings))
        rounds = rounds or [source.tasks(refiner.read, all_rejects=not refiner.read)]

        def answer(parsed: Parsed, segments: Sequence[Segment]) -> Parsed:
            return Parsed(digest(refiner(parsed), parsed, segments), REJECTS.empty(), parsed.totals)

        rules = source.rules(refiner.read)
        with self._failing():
            for tasks in rounds:
                reading = Reading(rules, source.parser, self._advance, answer, sieve)
                fed = chain.from_iterable(map(reading.feed, tasks))
                with closing(reading):
                    for parsed in chain(fed, reading.finish()):
                        self._account(self.totals, parsed.totals)
                        yield from parsed.records.items()
            source.budget.check_whole(self.totals)

    def _account(self, so_far: Totals, more: Totals) -> None:
        so_far.add(self.masking.totals(more))
        self.totals = so_far

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            with unsealed():
                yield
        except RunFailed as failure:
            told = Totals(warnings={str(failure)})
            raise RunFailed(*self.masking.totals(told).warnings) from None


def _age(task: AnyTask) -> tuple[float, int]:
    """Stored tables come after all logs."""
    if not isinstance(task, tuple):
        return math.inf, 0
    return -max(piece.modified or 0 for piece in task), -(task[0].span or (0, 0))[0]


def read(
    paths: Names,
    *,
    table: str = "hits",
    where: Expression | Sequence[Expression] | None = None,
    columns: str | Iterable[str] | None = None,
    options: ParseOptions | None = None,
    selection: Selection | None = None,
    column_options: ColumnOptions | None = None,
    max_bad_records: int | None = None,
    geo_db: Names = (),
    asn_db: Names = (),
) -> pl.DataFrame:
    """Logs, a store or the Parquet output of `parse` as one Polars frame. A disk needs no Beam.

    `table` is `hits`, `events` or `rejects`. `where` is SQL text or a Polars expression, or a list
    of them. `columns` names logged and derived columns; by default it is all the logged ones. More
    rejects than `max_bad_records` raise `RunFailed`, and fewer give a warning.
    """
    selection = selection or Selection(timezone=(column_options or ColumnOptions()).timezone)
    source = Input(paths, options, selection=selection, max_bad_records=max_bad_records)
    if table in _RECORDS and source.plan.tables and table not in source.plan.tables:
        (other,) = source.plan.tables
        raise UsageError(f"these logs hold no {table}, only {other}: pass table='{other}'")
    names = None if columns is None else to_names(columns)
    question = Question(
        where=() if where is None else where,
        options=column_options or ColumnOptions(timezone=selection.timezone),
    )
    query = Query(source, question, selection, geo_db=geo_db, asn_db=asn_db)
    frame = query.frame(table, names)
    for message in _warnings(query.totals, table):
        warnings.warn(message, stacklevel=2)
    return frame


def _warnings(totals: Totals, table: str) -> Iterator[str]:
    if totals.rejected and table != REJECTS.name:
        first = "".join(
            f" The first is in {source} at byte {offset}: {reason}."
            for source, offset, reason, _ in totals.examples[:1]
        )
        yield (
            f"{totals.rejected:,} of {totals.lines:,} lines were rejected.{first} "
            "table='rejects' gives them."
        )
    yield from totals.summary({})["warnings"]
