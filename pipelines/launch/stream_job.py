"""A `Job` whose input never ends. The commands wire the same transforms into it."""

import os
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from beamlogs.io.folder import OutputFolder
from beamlogs.io.planning import Plan, plan_reading
from beamlogs.io.tasks import Piece
from beamlogs.model.errors import UsageError
from beamlogs.parsing.parser import Parser
from beamlogs.streaming.brokers import Subscription, Topic, to_broker
from beamlogs.streaming.folder import FolderFeeds, Watched
from beamlogs.streaming.follower import Timing
from beamlogs.streaming.journal import Journal
from beamlogs.streaming.kafka import KafkaFeeds
from beamlogs.streaming.output import read_manifest
from beamlogs.streaming.progress import Feeds
from beamlogs.streaming.windows import PLAIN_WINDOW
from transforms.read import _choose_tables
from transforms.storage import Storages
from transforms.streaming.lines import ReadSubscription
from transforms.streaming.source import FollowLogs

from ..cli.job import Job
from .choice import only_submits


class StreamJob(Job):
    def __init__(self, settings: Namespace, beam_args: list[str], folder: OutputFolder) -> None:
        super().__init__(settings, beam_args)
        self.folder = folder

    def _reader(self, wanted: Mapping[str, Any], if_logged: Iterable[str]) -> tuple[Any, Plan]:
        settings, parser = self.settings, Parser(self.parse_options)
        broker = to_broker(settings.input, settings.kafka_options)
        plan = Plan([], Counter(), set(), 0, 0, 0)
        if isinstance(broker, Topic):
            feeds = KafkaFeeds(broker)
            try:
                feeds.check()
            finally:
                feeds.close()
            open_feeds: Any = partial(_open_topic, broker)
        elif broker is None:
            watched = self._watched()
            plan = _first_look(watched, parser)
            open_feeds = partial(_open_folder, watched)
        # A stream that goes on keeps the columns that it started with.
        earlier = {} if only_submits(self.pipeline) else read_manifest(self.folder)
        self.formats = earlier.get("formats", sorted(plan.formats))
        tables = _choose_tables(parser, self.formats, **wanted)
        if isinstance(broker, Subscription):
            return ReadSubscription(broker.path, parser.options, tables, settings.max_delay), plan
        window = getattr(settings, "interval", PLAIN_WINDOW)
        timing = Timing(settings.max_delay, window, settings.idle_timeout)
        return FollowLogs(open_feeds, Journal(self.folder), parser.options, tables, timing), plan

    def _watched(self) -> Watched:
        storages = Storages()
        for pattern in self.settings.input:
            storages(pattern)
            is_a_name = "://" not in pattern and not set(pattern) & set("*?[")
            if is_a_name and not os.path.exists(os.path.expanduser(pattern)):
                raise UsageError(f"there is no folder '{pattern}' to watch. Check --input.")
        return Watched(self.settings.input, storages, self.settings.exclude, self.folder.root)


def _first_look(watched: Watched, parser: Parser) -> Plan:
    """Refuse, as a batch run would, the files that are there already and cannot be read."""
    try:
        files = [Piece(path, source, size) for source, path, size in watched.files()]
    except OSError as error:
        raise UsageError(f"cannot list the --input: {error}") from None
    return plan_reading(files, watched.storage_for, parser)


def _open_folder(watched: Watched, parser: Parser) -> Feeds:
    return FolderFeeds(watched, parser.options.encoding, parser.find_record)


def _open_topic(topic: Topic, parser: Parser) -> Feeds:
    return KafkaFeeds(topic)
