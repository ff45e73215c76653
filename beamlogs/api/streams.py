"""A stream's source for any engine, and the whole stream in this process."""

import contextlib
import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

import polars as pl

from ..engine.flow import Flow
from ..engine.logs import LogFlows
from ..io.access import Access
from ..io.pipes import is_pipe
from ..io.planning import Plan, plan_reading
from ..io.publishing import WriteTablesStep, as_closed_as_logs, note_access
from ..io.storages import Storages, output_folder
from ..model.brokers import Topic, to_broker
from ..model.errors import UsageError, unsealed
from ..model.options import ParseOptions
from ..model.tables import Table
from ..model.totals import Totals
from ..model.values import Names, to_delay, to_gap, to_names
from ..parsing.parser import Parser
from ..streaming import state
from ..streaming.folder import FolderFeeds
from ..streaming.follower import Follower, Timing
from ..streaming.journal import Journal
from ..streaming.kafka import KafkaFeeds
from ..streaming.ledger import RunningAccount
from ..streaming.local import StreamRun
from ..streaming.output import claim, write_rejects, write_window
from ..streaming.progress import Feeds
from ..streaming.summary_file import summary_file
from ..streaming.watched import Watched
from ..streaming.windows import PLAIN_WINDOW, micros
from .reading import Columns, choose_tables, outputs_for, outputs_of

_CHECKPOINT = ".beamlogs/checkpoint.json"
# A checkpoint comes after so many seconds, or when so much of the open windows is in memory.
_CHECKPOINT_SECONDS, _CHECKPOINT_BYTES = 10, 32 << 20
_PAUSE_SECONDS = 0.5


class StreamSource:
    """What `FollowLogs` is without Beam."""

    def __init__(
        self,
        paths: Names,
        options: ParseOptions | None = None,
        *,
        directory: str | os.PathLike[str],
        hits: Columns = True,
        events: Columns = True,
        if_logged: Iterable[str] = (),
        exclude: Sequence[str] = (),
        max_delay: str | timedelta = "5m",
        idle_timeout: str | timedelta | None = None,
        budget_window: str | timedelta | None = None,
        kafka_options: Mapping[str, str] | None = None,
        masked: bool = True,
    ) -> None:
        self._broker = to_broker(to_names(paths), kafka_options)
        self._parser, self._columns = Parser(options or ParseOptions()), (hits, events, if_logged)
        window = to_gap(budget_window) or PLAIN_WINDOW
        self._timing = Timing(to_delay(max_delay), window, to_gap(idle_timeout))
        self._folder = output_folder(directory)
        self.plan = Plan([], Counter(), set(), 0, 0, 0)
        self.access = Access()
        self._open_feeds: Callable[[Parser], Feeds]
        if isinstance(self._broker, Topic):
            with contextlib.closing(KafkaFeeds(self._broker)) as feeds:
                feeds.check()
            self._open_feeds = partial(_open_topic, self._broker)
        elif self._broker is None:
            if pipe := next(filter(is_pipe, to_names(paths)), None):
                raise UsageError(
                    f"'{pipe}' is a pipe, which a stream could not read again after a restart. "
                    "Write its lines to a file, and give that to --input."
                )
            watched = Watched(to_names(paths), Storages(), to_names(exclude), self._folder.root)
            self.plan = plan_reading(watched.first_look(), watched.storage_for, self._parser)
            self.access = watched.access()
            self._open_feeds = partial(FolderFeeds, watched, is_masked=masked)
        self._formats = sorted(self.plan.formats)

    def claim(self, settings: Mapping[str, str], *, resumes: bool = False) -> None:
        """Just before the run, take the folder, or refuse it if this stream would mix with another.

        It must hold no results, or those of a stream that had the same `settings`. `resumes` says
        that the engine goes on from a checkpoint.
        """
        claim(self._folder, settings, self._formats, resumes)

    def _tables(self, begin: Flow, may_resume: bool = True) -> list[Table]:
        note_access(begin, self.access)
        self._folder = as_closed_as_logs(self._folder, begin)
        if may_resume:
            # A stream that goes on keeps the columns that it started with.
            self._formats = self._folder.stream_manifest().get("formats", self._formats)
        return choose_tables(partial(self._parser.table, formats=self._formats), *self._columns)


def _open_topic(topic: Topic, parser: Parser) -> Feeds:
    return KafkaFeeds(topic)


class LocalStream(StreamSource):
    """Describe the steps from `logs` to a `WriteWindowsStep`, then `claim` the folder and `run`."""

    def logs(self, begin: Any) -> LogFlows:
        self._begin, self._read, self._is_stopped = begin, self._tables(begin), False
        return LogFlows(**begin.split(outputs_of, gives=outputs_for(self._read)))

    @property
    def resumes(self) -> bool:
        return self._folder.storage.exists(self._folder.path(_CHECKPOINT))

    def stop(self) -> None:
        """Let `run` end at a checkpoint. A signal's handler or another thread may call it."""
        self._is_stopped = True

    def run(self, steps: StreamRun, writer: "WriteWindowsStep") -> None:
        """After a kill, the journal leads it from the checkpoint through the same parts again."""
        folder = self._folder
        saved = state.decode(folder.read(_CHECKPOINT)) if self.resumes else state.Checkpoint()
        steps.held.restore(folder, saved.held)
        progress, writer.account, saved_at = saved.progress, saved.account, time.monotonic()
        with unsealed(), contextlib.ExitStack() as stack:
            stack.callback(folder.release)
            stack.callback(summary_file(folder.root).flush)
            feeds = stack.enter_context(contextlib.closing(self._open_feeds(self._parser)))
            follower = Follower(feeds, Journal(folder), self._parser, self._read, self._timing)
            # What the steps say once, such as a database's warnings.
            steps.finish()
            while True:
                first = progress.steps
                for after, parsed in follower.round(progress):
                    if parsed:
                        self._begin.push(parsed, progress.watermark)
                    else:
                        for end in steps.close(progress.watermark, after.watermark):
                            writer.complete(end)
                    progress = after
                if progress.steps > first:
                    writer.write_summary()
                is_due = time.monotonic() - saved_at > _CHECKPOINT_SECONDS
                is_full, ends = steps.held.fresh_bytes > _CHECKPOINT_BYTES, self._is_stopped
                if (is_due or is_full or ends) and progress.steps > saved.progress.steps:
                    held = steps.held.save(progress.steps)
                    saved, saved_at = (
                        state.Checkpoint(progress, writer.account, held),
                        time.monotonic(),
                    )
                    folder.storage.write(folder.path(_CHECKPOINT), state.encode(saved))
                    steps.held.clear_taken()
                if ends:
                    return
                if not follower.is_behind:
                    time.sleep(_PAUSE_SECONDS)


class WriteWindowsStep(WriteTablesStep):
    """`WriteTables` for the flows of a `StreamRun`, which is its first argument."""

    def __init__(self, steps: StreamRun, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._steps, self.account = steps, RunningAccount()
        self._window = self._budget_window or PLAIN_WINDOW
        self._closing: dict[str, list[pl.DataFrame]] = defaultdict(list)

    def _write_stream(
        self, given: Mapping[str, Any], tables: Mapping[str, Table], logs: Any
    ) -> Any:
        self._names = [*given, "rejects", "late"]
        for name, batches in given.items():
            if not batches.is_windowed:
                if tables[name].time_column != "time":
                    raise UsageError(f"on a stream, {name} needs windows or a `time` column")
                batches = batches.into_intervals(PLAIN_WINDOW, "UTC")
            batches.drain(partial(self._gather, name))
        logs.rejects.drain(self._write_rejects)
        logs.tallies.drain(self._charge)

    def _gather(self, name: str, batch: pl.DataFrame) -> None:
        self._closing[name].append(batch)

    def _write_rejects(self, rejects: pl.DataFrame) -> None:
        for written in write_rejects(self._folder, rejects, self._steps.time, self._format):
            self.account.rows[written.table] += written.rows

    def _charge(self, totals: Totals) -> None:
        self.account.charge(totals, self._steps.time // micros(self._window), self._budget)

    def complete(self, end: int) -> None:
        """Write the parts of the windows that have just closed."""
        for name, batches in self._closing.items():
            written = write_window(self._folder, self.tables[name], batches, end, self._format)
            self.account.rows[name] += written.rows
        if self._closing:
            self.account.complete(end, self._window)
        self._closing.clear()

    def write_summary(self) -> None:
        summary_file(self._folder.root).write(self._folder, self.account.summary(self._names))
