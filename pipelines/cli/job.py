"""One run of a pipeline command: the steps that all of them share, around the command's own."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any

import polars as pl
from apache_beam.pvalue import PCollection

from beamlogs import ParseOptions, Selection, UsageError
from beamlogs.columns.selection import selection_columns
from beamlogs.io.encoding import decode_part
from beamlogs.io.folder import SUMMARY, OutputFolder
from beamlogs.io.planning import Plan
from transforms import FoldRoutes, Logs, ReadLogs, SelectRecords, Sessionize, WriteTables, progress
from transforms.anonymize import AnonymizeAccount
from transforms.logs import join_totals
from transforms.sessions import CountNameless

from ..launch.choice import engine_of, new_pipeline, only_submits
from . import terminal
from .beam_values import check_beam_values
from .command import Command
from .memory import machine_memory, memory_warning

DAMAGED = 3
_ROWS_SHOWN = 10
_WRONG_KIND = {
    "hits": "the input holds application or error logs only. Try `beamlogs log_types`.",
    "events": "the input holds access logs only. Try `beamlogs histogram` or `beamlogs sessions`.",
}


class Job:
    def __init__(self, settings: Namespace, beam_args: list[str]) -> None:
        self.settings = settings
        self.parse_options = self._options(ParseOptions)
        self.selection = self._options(Selection)
        check_beam_values(beam_args)
        self.pipeline = new_pipeline(settings.runner, beam_args, [*settings.input, settings.output])
        # The step that leaves records out. A command may replace it before `read`.
        self.select = SelectRecords(self.selection)
        # Set by `read`. A step that adds rejects of its own replaces it.
        self.logs: Logs
        self.folder: OutputFolder
        # Shows the results in the terminal, once they are complete.
        self.show: Callable[[], None] = lambda: None
        # Says what to do next, below the totals.
        self.farewell: Callable[[], None] = lambda: None
        # What the progress bar says once the input is read.
        self.after_reading = "Merging"
        # Whether `write` also declares its tables to SQL engines.
        self.with_sql = False
        self._tallies: list[PCollection] = []

    def _options(self, kind: Any) -> Any:
        given = vars(self.settings)
        return kind(
            **{field.name: given[field.name] for field in fields(kind) if field.name in given}
        )

    def read(
        self,
        hits: bool | Iterable[str] = False,
        events: bool | Iterable[str] = False,
        if_logged: Iterable[str] = (),
    ) -> Logs:
        """The records that count, with at least the named columns.

        `if_logged` names columns of hits that only some formats have.
        """
        wanted: dict[str, Any] = {
            name: columns
            if isinstance(columns, bool)
            else {*columns, *selection_columns(self.selection, name)}
            for name, columns in (("hits", hits), ("events", events))
        }
        reader, self.plan = self._reader(wanted, if_logged)
        if self.plan.tables and not any(wanted[name] for name in self.plan.tables):
            raise UsageError(_WRONG_KIND["hits" if hits else "events"])
        self.logs = self.pipeline | reader | self.select
        return self.logs

    def _reader(self, wanted: Mapping[str, Any], if_logged: Iterable[str]) -> tuple[Any, Plan]:
        settings = self.settings
        reader = ReadLogs(
            settings.input,
            self.parse_options,
            exclude=settings.exclude,
            max_bad_records=settings.max_bad_records,
            **wanted,
        )
        reader._also_read("hits", if_logged)
        return reader, reader._plan

    def read_routed(self, columns: Iterable[str]) -> PCollection:
        """The hits that count, with their paths folded as the route flags ask."""
        settings = self.settings
        if not (settings.routes or settings.keep_query):
            return self.read(hits=columns).hits
        fold = FoldRoutes(settings.routes, keep_query=settings.keep_query)
        return self.read(hits={*columns, *fold.columns}).hits | fold

    def sessionizer(self, lists: Mapping[str, str] | None = None) -> Sessionize:
        """`Sessionize` as the session flags ask for it."""
        settings = self.settings
        return Sessionize(
            settings.gap, visitor=settings.visitor, method=settings.session_method, lists=lists
        )

    def sessions(self, hits: PCollection, sessionize: Sessionize) -> PCollection:
        self.warn_of_memory(self.settings.requests == "all")
        self.count(hits | CountNameless(self.settings.visitor))
        return hits | sessionize

    def warn_of_memory(self, all_requests: bool) -> None:
        if engine_of(self.settings.runner) == "Direct" and (
            warning := memory_warning(self.plan.text_bytes, all_requests, machine_memory())
        ):
            terminal.say(warning)

    def count(self, tallies: PCollection) -> None:
        """Add to the summary's `filtered`, `counts` or `warnings`."""
        self._tallies.append(tallies)

    def counted_logs(self) -> Logs:
        """`logs`, once its tallies have taken in all that `count` was given so far."""
        if self._tallies:
            tallies = join_totals(self.logs.tallies, *self._tallies)
            self.logs, self._tallies = self.logs._replace(tallies=tallies), []
        return self.logs

    def write(
        self, tables: Mapping[str, PCollection], documents: Sequence[PCollection] = ()
    ) -> None:
        """Publish tables, and collections of (file name, bytes)."""
        logs, settings = self.counted_logs(), self.settings
        if getattr(settings, "anonymize_ip", False):
            logs |= AnonymizeAccount()
        write = WriteTables(
            settings.output,
            settings.output_format,
            logs=logs,
            max_bad_records=settings.max_bad_records,
        )
        write._documents, write._with_sql = documents, self.with_sql
        write._budget_window = getattr(settings, "interval", None)
        self.folder = write._folder
        dict(tables) | write

    def first_rows(self, table: str, rows: int = _ROWS_SHOWN) -> pl.DataFrame:
        """The start of a table that has been written."""
        part = next((name for name in self.folder.files() if name.startswith(f"{table}/")), None)
        if part is None:
            return pl.DataFrame()
        return decode_part(self.folder.read(part), self.settings.output_format, rows)

    def show_rows(self, table: str, columns: Sequence[str] = ()) -> None:
        rows = self.first_rows(table)
        if rows.height:
            rows = rows.select(columns) if columns else rows
            terminal.show_rows(rows.columns, rows.rows())
            terminal.show()


def run_pipeline(command: Command, settings: Namespace, beam_args: list[str]) -> int:
    assert command.build
    job = Job(settings, beam_args)
    command.build(job)
    if only_submits(job.pipeline):
        job.pipeline.run()
        terminal.show("The job was translated, and has not run.")
        return 0
    with terminal.progress_bar(job.plan.stored_bytes, job.after_reading) as advance:
        progress.listeners.append(advance)
        try:
            job.pipeline.run().wait_until_finish()
        except BaseException:
            job.folder.discard_staged()
            raise
        finally:
            progress.listeners.remove(advance)
    summary = json.loads(job.folder.read(SUMMARY))
    job.show()
    terminal.show_totals(summary, settings.output)
    job.farewell()
    return DAMAGED if summary["damaged_files"] else 0
