"""Logs that are still being written, and what they hold so far."""

import contextlib
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from ..io.listing import Listing
from ..io.pipes import is_pipe
from ..io.store.finding import find_stores
from ..model.brokers import Subscription, to_broker
from ..model.errors import UnreadableFiles, UsageError
from ..model.options import ParseOptions, Selection
from ..model.tables import Table
from ..model.values import Names, to_names
from ..parsing.segments import Segment
from ..streaming.folder import FolderFeeds
from ..streaming.kafka import KafkaFeeds
from ..streaming.pipe import Pipe, WithPipes
from ..streaming.progress import Feeds, Progress
from ..streaming.watched import Watched
from .inputs import Input

# A pipe's first lines tell its format. One that is silent for longer may hold any.
_FIRST_LINE_SECONDS = 1.0


class LiveInput(Input):
    """An `Input` for `Following`: files, folders, globs, pipes or `kafka://HOST:PORT/TOPIC`.

    `plan` tells what it holds so far. Nothing need be there yet, and a file that holds no log gives
    a warning in `plan`. Nothing below the folder `output` is read.
    """

    def __init__(
        self,
        paths: Names,
        options: ParseOptions | None = None,
        *,
        exclude: Sequence[str] = (),
        selection: Selection | None = None,
        kafka_options: Mapping[str, str] | None = None,
        output: str = "",
    ) -> None:
        self.paths, self._output = to_names(paths), output
        if isinstance(topic := to_broker(self.paths, kafka_options), Subscription):
            raise UsageError("only Dataflow reads Pub/Sub, with --streaming")
        self.topic, self._first_lines = topic, list[Segment]()
        self._unreadable: dict[str, str] = {}
        while True:
            try:
                # No bad line stops a reader, not even while it looks for a field.
                limit = sys.maxsize
                super().__init__(
                    paths, options, exclude=exclude, selection=selection, max_bad_records=limit
                )
                break
            except UnreadableFiles as error:
                if error.causes.keys() <= self._unreadable.keys():
                    raise
                self._unreadable |= error.causes
        encoding, find_record = self.parser.options.encoding, self.parser.find_record
        self._pipes = [Pipe(p, encoding, find_record) for p in {*filter(is_pipe, self.paths)}]
        self._first_lines = [lines for lines in self._peek() if lines.data]
        found = self.parser.survey(self._first_lines)[0] if self._first_lines else {}
        self._logged_formats |= set(found)
        tables = self.plan.tables | {self.parser.formats[name].table for name in found}
        self.plan = replace(
            self.plan,
            tables=tables or {"hits", "events"},
            warnings=frozenset(self._unreadable.values()),
        )
        if not topic and not self._pipes:
            self.access = self._watched.access()

    def _find(self, paths: Sequence[str], exclude: Sequence[str]) -> Any:
        named = [] if self.topic else [path for path in paths if not is_pipe(path)]
        if stores := find_stores(named, self._storage_for):
            raise UsageError(f"{min(stores)} is a store: follow the logs that it is made from")
        output = self._output and self._storage_for(self._output).resolve(self._output)
        self._watched, files = Watched(named, self._storage_for, exclude, output), Listing()
        for file in self._watched.first_look():
            if file.size and file.source not in self._unreadable:
                files.append(file)
        return files, [], []

    def _peek(self) -> Iterator[Segment]:
        for pipe in self._pipes:
            pipe.wait(_FIRST_LINE_SECONDS)
            yield pipe.peek()
        if self.topic:
            with contextlib.closing(KafkaFeeds(self.topic)) as feeds:
                feeds.check()
                feeds.look(Progress())
                for source in list(feeds.waiting())[:1]:
                    chunk = feeds.read(source, Progress())
                    yield from chunk.segments if chunk else ()

    def _samples(self, table: Table) -> Iterator[pl.DataFrame]:
        if self._first_lines:
            yield from self.parser.parse(self._first_lines, [table]).records.values()
        yield from super()._samples(table)

    def is_file(self, source: str) -> bool:
        """Whether a record's `source` is neither a pipe nor a partition."""
        return not (self.topic or any(pipe.source == source for pipe in self._pipes))

    def files_since(self, since: float) -> list[str]:
        """The paths that have files now, and their rotations that changed after a Unix time."""
        own = self._watched
        paths = [each for each in own.patterns if any(replace(own, patterns=[each]).files())]
        rotated = replace(own, patterns=own.with_rotations().patterns[len(set(own.patterns)) :])
        return paths + [file.path for file in rotated.files() if (file.modified or 0) >= since]

    @property
    def has_open_pipes(self) -> bool:
        return not all(pipe.has_ended for pipe in self._pipes)

    @property
    def has_ended(self) -> bool:
        """Whether it was only pipes, and all that they gave has been read."""
        return not (self.topic or self._watched.patterns or self.has_open_pipes)

    def open_feeds(
        self, progress: Progress | None, before: float, is_masked: bool
    ) -> tuple[Feeds, Progress]:
        """For `Following`. With no `progress`, pass over what was written `before` a Unix time."""
        is_new, progress = progress is None, progress or Progress()
        if self.topic:
            topic = KafkaFeeds(self.topic)
            if is_new and before > -math.inf:
                topic.look(progress)
                progress = topic.skip(progress, before)
            return topic, progress
        files = FolderFeeds(
            self._watched.with_rotations(), self.parser, is_patient=True, is_masked=is_masked
        )
        while is_new:
            # A rotation may take a file away before it has been passed over.
            with contextlib.suppress(FileNotFoundError):
                files.look(progress)
                named = {file.source for file in self._watched.files()}
                progress = files.skip(progress, before, named)
                break
        return WithPipes(files, self._pipes), progress
