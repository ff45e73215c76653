"""A watched folder and its follower, for a test to drive."""

from datetime import timedelta

import polars as pl

from beamlogs import ParseOptions
from beamlogs.io.folder import OutputFolder
from beamlogs.io.storage import LocalStorage
from beamlogs.model.totals import add_up
from beamlogs.parsing.parser import Parser
from beamlogs.streaming.folder import FolderFeeds
from beamlogs.streaming.follower import Follower, Timing
from beamlogs.streaming.journal import Journal
from beamlogs.streaming.late import split_late
from beamlogs.streaming.progress import Progress
from beamlogs.streaming.watched import Watched
from tests.support import T0, as_bytes, hit

MINUTE = timedelta(minutes=1)
PARSER = Parser(ParseOptions())


class Watch:
    def __init__(self, root, idle_timeout=None):
        self.logs, self.output = root / "logs", root / "logs" / "out"
        self.logs.mkdir(exist_ok=True)
        self._timing = Timing(MINUTE, MINUTE, idle_timeout)
        self.restart(Progress())

    def restart(self, progress, is_masked=False):
        self.progress, self.blocks = progress, []
        watched = Watched([str(self.logs)], lambda _: LocalStorage(), ["*.txt"], str(self.output))
        self._follower = Follower(
            FolderFeeds(watched, PARSER, is_masked=is_masked),
            Journal(OutputFolder(LocalStorage(), str(self.output))),
            PARSER,
            [PARSER.table("hits"), PARSER.table("events")],
            self._timing,
        )

    def drop(self, name, content, mode="wb"):
        with (self.logs / name).open(mode) as file:
            file.write(content if isinstance(content, bytes) else as_bytes(content))
        return self

    def catch_up(self):
        before = None
        while before != self.progress or self._follower.is_behind:
            before = self.progress
            self.round()
        return self

    def round(self):
        for progress, parsed in self._follower.round(self.progress):
            self.progress = progress
            self.blocks += [parsed] if parsed else []

    def records(self, table="hits"):
        return pl.concat(b.records[table] for b in self.blocks if table in b.records)

    @property
    def seconds(self):
        return sorted((time - T0).total_seconds() for time in self.records()["time"])

    @property
    def late(self):
        return split_late(pl.concat(block.rejects for block in self.blocks))[1]

    @property
    def watermark(self):
        return self.progress.watermark / 1e6 - T0.timestamp()

    @property
    def totals(self):
        return add_up(block.totals for block in self.blocks)


def hits(*seconds):
    return [hit(at) for at in seconds]
