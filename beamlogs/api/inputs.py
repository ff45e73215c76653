"""What a run reads: log files, pipes and stored tables, listed and looked at."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from copy import copy
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from itertools import chain, islice
from typing import TYPE_CHECKING

import polars as pl

from ..analysis.measures import Measures
from ..columns.askable import extra_keys
from ..columns.channels import is_well_known
from ..columns.plan import ColumnPlan
from ..columns.question import Question
from ..columns.sites import guess_sites
from ..io.access import Access
from ..io.coverage import Seconds, covered, has_time_of_day, with_dates
from ..io.listing import Listing, list_files
from ..io.parse_output import find_parse_output
from ..io.pipes import is_pipe, spool
from ..io.reading import AnyTask, ReadingRules
from ..io.sources import Sources
from ..io.storages import Storages
from ..io.store.finding import find_stores, pass_stores_by
from ..io.stored import PartsTask, StoredTables, part_jobs, plan_parts
from ..io.tasks import BLOCK_BYTES, Piece, TaskReader
from ..model.budget import Budget
from ..model.errors import UsageError
from ..model.options import ParseOptions, Selection
from ..model.tables import Table
from ..model.totals import Totals
from ..model.values import Names, to_names
from ..parsing.parser import Parser
from ..processing.raw_lines import RawLineParser
from .logged_fields import LoggedFields

if TYPE_CHECKING:
    from ..io.store.contents import StoreContents

# How many places of the input are looked at before a column is taken to be absent.
_PLACES_SAMPLED = 16
_SAMPLE_BYTES = 1 << 19
_SAMPLES_FOR_SITES = 4


class Input:
    """Logs, a store or the Parquet output of `parse`, checked for `ReadLogs` and `Query`.

    `paths` are files, folders, globs and pipes; `-` is standard input. Stored records that lie
    outside the times of `selection` are not read, and count as filtered. Nor are logs that were
    last changed well before its `since`, which the totals name. With `raw`, no line is parsed.

    `plan` tells what it holds: its `formats`, its `tables`, and its size as `stored_bytes` and,
    by a guess, as `text_bytes`. `budget` is how many bad records it may have. Its `selection` is
    the given one, `dated`. `access` limits who may use the files that are made from it.
    """

    def __init__(
        self,
        paths: Names,
        options: ParseOptions | None = None,
        *,
        exclude: Sequence[str] = (),
        selection: Selection | None = None,
        max_bad_records: int | None = None,
        split_bytes: int | None = None,
        raw: bool = False,
    ) -> None:
        self._new_parser = partial(RawLineParser if raw else Parser, options or ParseOptions())
        self.parser, self.raw = self._new_parser(), raw
        self._storage_for = Storages()
        self._block_bytes = min(split_bytes or BLOCK_BYTES, BLOCK_BYTES)
        files, tables, stores = found = self._find(to_names(paths), to_names(exclude))
        parts = [part.file.path for stored in tables for part in stored.parts]
        self.access = Access.of(chain((f.path for f in files), parts, *(s.paths for s in stores)))
        if raw and (tables or stores):
            raise UsageError("stored tables hold no lines for a parser of your own: give the logs")
        usual = Parser(self.parser.options) if raw else self.parser
        self._sources = Sources(found, self._storage_for, self.parser, usual, split_bytes)
        self._max_bad_records, self._ages = max_bad_records, self._sources.ages
        self._unread: list[Piece] | None = None
        self.selection = selection or Selection()
        self.selection = self.dated(self.selection)
        self._fields = LoggedFields(self, self._samples)

    @property
    def selection(self) -> Selection:
        return self._selection

    @selection.setter
    def selection(self, selection: Selection) -> None:
        self._selection, since, unread = selection, selection.since, []
        if isinstance(since, datetime) and not (self.raw or has_time_of_day(selection)):
            unread = self._ages.before(since, self._sources.files)
        if unread != self._unread:
            self._unread, planned = unread, self._sources.without(unread)
            self.plan, self._stored, self._notes = planned.plan, planned.stored, planned.notes
            self._logged_formats = planned.logged_formats
            self._lookout = planned.lookout
            self.budget = Budget(self._max_bad_records, self.plan.most_lines)

    def _find(
        self, paths: Sequence[str], exclude: Sequence[str]
    ) -> tuple[Listing, list[StoredTables], list["StoreContents"]]:
        """The log files, the output of `parse`, and the stores."""
        storage_for = self._storage_for
        pipes = [path for path in dict.fromkeys(paths) if is_pipe(path)]
        stores = find_stores(paths, storage_for)
        named = [path for path in paths if path not in pipes and path not in stores]
        files = list_files(named, storage_for, exclude) if named or not paths else Listing()
        pass_stores_by(files, storage_for)
        stored, taken = find_parse_output(files, storage_for)
        files[:] = [*(file for file in files if file not in taken), *map(spool, pipes)]
        if not (folders := {store.root: store for store in stores.values()}.values()):
            return files, stored, []
        from ..io.store.as_input import open_store
        from .intake import intake

        is_compared = len(files) + len(folders) > 1
        return files, stored, [open_store(f, storage_for, intake, is_compared) for f in folders]

    def dated(self, selection: Selection) -> Selection:
        """The selection with each time of day as a real time: the last that this input covers."""
        if self.raw or not has_time_of_day(selection) or not self._covered:
            return selection
        return with_dates(selection, self._covered)

    @cached_property
    def _covered(self) -> Seconds | None:
        tables = [self.table(name).select(["time"]) for name in ("hits", "events")]
        return covered(self.plan.tasks, self._stored, self.rules(tables), self.parser)

    def earlier(self, since: datetime | None = None) -> "Input | None":
        """The same input, with a `selection` from `since` up to its own `since`, if it has one."""
        if not isinstance(until := self.selection.since, datetime):
            return None
        earlier = copy(self)
        earlier.selection = replace(self.selection, since=since, until=until)
        return earlier

    @property
    def has_stored_tables(self) -> bool:
        return bool(self._stored)

    def reads(self, path: str) -> bool:
        """Whether this file is among those that are read, under whatever name."""
        parts = (part.file for stored in self._stored for part in stored.parts)
        return self._storage_for(path).resolve(path) in {
            file.path for file in (*self._sources.files, *parts)
        }

    def table(self, name: str) -> Table:
        """`hits` or `events`, with every column that the input has for it."""
        table = self.parser.table(name, self._logged_formats)
        for stored in self._stored:
            table = table.with_columns(stored.schemas[name])
        return replace(table, input_bytes=self.plan.text_bytes)

    def tasks(self, tables: Sequence[Table], all_rejects: bool = True) -> list[AnyTask]:
        """The shares of work that give these tables, and all stored rejects or else a few."""
        names = [table.name for table in tables]
        parts = (plan_parts(each, names, self.selection, all_rejects) for each in self._stored)
        notes = [PartsTask(totals=self._notes)] * (self._notes != Totals())
        return [*self.plan.tasks, *chain(*parts), *notes]

    def rules(self, tables: Sequence[Table]) -> ReadingRules:
        shared = self._storage_for, self._new_parser
        limits = self.budget, self._block_bytes
        return ReadingRules(*shared, tables, *limits, self.plan.warnings, self._lookout)

    def check_measures(
        self, table: str, measures: Iterable[str], visitor: str = "ip_ua", added: Iterable[str] = ()
    ) -> None:
        """Refuse a measure whose column is neither logged nor `added`, and say what to log."""
        for column, refusal in Measures(tuple(measures), (), table, visitor).what_to_log().items():
            if column not in added and self._lacks(table, column):
                raise UsageError(refusal)

    def _lacks(self, table: str, column: str) -> bool:
        """Whether there are records, and a sample from all over them has no value in a column."""
        is_empty = True
        whole, beside = map(self.table, (table, "events" if table == "hits" else "hits"))
        plan = ColumnPlan(whole, names=[column], beside=beside)
        for batch in self._samples(whole.select(["time", *plan.needs])):
            if plan.apply(batch)[column].count():
                return False
            is_empty &= batch.is_empty()
        return not is_empty

    def extra_keys(self, table: str) -> list[str]:
        """The keys that `extra` has in the first records."""
        samples = islice(self._samples(self.table(table)), 2)
        return sorted({key for batch in samples for key in extra_keys(batch)})

    def guess_sites(self) -> list[str]:
        """The site's own hosts, by the referrers of a sample of the hits."""
        table = self.table("hits").select(["time", "path", "status", "referrer"])
        samples = islice(self._samples(table), _SAMPLES_FOR_SITES)
        sites = guess_sites(pl.concat([table.empty(), *map(table.conform, samples)]))
        return [site for site in sites if not is_well_known(site)]

    def with_extra_keys(self, question: Question, names: Iterable[str] = ()) -> Question:
        """The question with what it needs to know of this input.

        That is the logged fields with their types, and for `channel`, the site.
        """
        names = list(names)
        question = self._fields.told_to(question, names)
        hits, events = self.table("hits"), self.table("events")
        table, beside = (events, hits) if self.plan.tables == {"events"} else (hits, events)
        with suppress(UsageError):
            if "channel" not in question.plan(table, beside, names).derived:
                return question
        site = question.options.site or self.guess_sites()
        return replace(question, options=replace(question.options, site=site))

    def _samples(self, table: Table) -> Iterator[pl.DataFrame]:
        tasks = [
            task
            for task in self.tasks([table])
            if not isinstance(task, PartsTask) or (task.parts and task.parts[0].table == table.name)
        ]
        # What is guessed from the samples should not depend on which files are left unread.
        places = {file.path: place for place, file in enumerate(self._sources.files)}
        tasks += [(file,) for file in self._unread or ()]
        tasks.sort(
            key=lambda task: len(places) if isinstance(task, PartsTask) else places[task[0].path]
        )
        parser = self.parser
        reader = TaskReader(
            self._storage_for, parser.options.encoding, parser.find_record, _SAMPLE_BYTES
        )
        for task in _spread(tasks):
            if isinstance(task, PartsTask):
                yield next(part_jobs(task, [table], self._storage_for))[0]().records[table.name]
                continue
            for piece in _spread(task):
                with closing(reader.blocks((piece,))) as blocks:  # type: ignore[type-var]
                    # A small input is read to its end, where a newer format may stand.
                    for block in islice(blocks, 1 if len(tasks) > 1 else _PLACES_SAMPLED):
                        yield from parser.parse(block.segments, [table]).records.values()


def _spread(items: Sequence) -> list:
    """The first, the last, and some between."""
    inner = items[1:-1]
    return [*items[:1], *items[1:][-1:], *inner[:: len(inner) // _PLACES_SAMPLED + 1]]
