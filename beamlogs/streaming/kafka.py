"""A Kafka topic as feeds, one for each partition. Offsets live in checkpoints, not in a group."""

import logging
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ..model.brokers import Topic
from ..model.errors import UsageError, sealed_failure
from ..parsing.segments import Segment
from .live_file import HEAD_BYTES, LIVE_BLOCK_BYTES
from .progress import Chunk, Cursor, Progress, Step

_ANSWER_SECONDS = 10
_MESSAGES_AT_ONCE = 2000
_FIXED = {
    "enable.auto.commit": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "earliest",
}
_DEFAULTS = {
    # The client wants a group, though it never joins one.
    "group.id": "beamlogs",
    # What was fetched ahead is thrown away at each change of partition.
    "queued.max.messages.kbytes": 8192,
    "fetch.wait.max.ms": 10,
    "fetch.queue.backoff.ms": 10,
}
_LOG = logging.getLogger(__name__)


def _client() -> Any:
    try:
        import confluent_kafka
    except ImportError:
        raise UsageError("to read from Kafka, install beamlogs with its kafka extra") from None
    return confluent_kafka


class KafkaFeeds:
    def __init__(self, topic: Topic) -> None:
        self._topic, self._kafka = topic, _client()
        config = {**_DEFAULTS, **topic.options, **_FIXED, "bootstrap.servers": topic.servers}
        try:
            self._consumer = self._kafka.Consumer(config, logger=_LOG)
        except self._kafka.KafkaException as error:
            raise UsageError(f"--kafka_options: {error.args[0].str()}") from None
        # The first offset that is kept, and the one after the last, of the partitions that wait.
        self._spans: dict[str, tuple[int, int]] = {}

    def check(self) -> None:
        """Refuse a topic that cannot be read now."""
        try:
            self._sources()
        except self._kafka.KafkaException as error:
            raise UsageError(
                f"cannot read the topic {self._topic.name} at {self._topic.servers}: "
                f"{error.args[0].str()}"
            ) from None

    def _sources(self) -> list[str]:
        name = self._topic.name
        found = self._consumer.list_topics(name, timeout=_ANSWER_SECONDS).topics[name]
        if found.error:
            raise self._kafka.KafkaException(found.error)
        return [f"{name}/{number}" for number in found.partitions]

    def _partition(self, source: str, *offset: int) -> Any:
        number = int(source.rpartition("/")[2])
        return self._kafka.TopicPartition(self._topic.name, number, *offset)

    def look(self, progress: Progress) -> None:
        try:
            spans = {source: self._span(source) for source in self._sources()}
        except self._kafka.KafkaException as error:
            # A broker may restart. Until it answers, a feed that is not known holds the time.
            _LOG.warning("Kafka does not answer: %s", error)
            self._spans = {"": (0, 0)}
            return
        self._spans = {}
        for source, (first, end) in spans.items():
            position = progress.cursors.get(source, Cursor(source)).position
            if position > end:
                raise sealed_failure(
                    f"{source} ends before the place that this stream had reached. If the topic "
                    "was made anew, choose another --output."
                )
            if max(position, first) < end:
                self._spans[source] = first, end

    def _span(self, source: str) -> tuple[int, int]:
        partition = self._partition(source)
        return self._consumer.get_watermark_offsets(partition, timeout=_ANSWER_SECONDS)

    def waiting(self) -> Mapping[str, str | None]:
        return {source: source for source in self._spans}

    def read(self, source: str, progress: Progress) -> Chunk | None:
        if not source:
            return None
        cursor = progress.cursors.get(source, Cursor(source))
        first, end = self._spans[source]
        size = LIVE_BLOCK_BYTES if cursor.position else HEAD_BYTES
        messages, position = self._fetch(source, max(cursor.position, first), end, size)
        if position <= max(cursor.position, first):
            return None
        if position >= end:
            del self._spans[source]
        chunk = _as_chunk(source, replace(cursor, position=position), messages)
        if 0 < cursor.position < first:
            return replace(
                chunk, warning=f"Kafka deleted messages of {source} before they were read"
            )
        return chunk

    def read_again(self, step: Step, progress: Progress) -> Chunk:
        assert step.cursor
        start, end = progress.cursors.get(step.source, Cursor("")).position, step.cursor.position
        messages, position = self._fetch(step.source, start, end, None)
        if position < end:
            raise sealed_failure(f"Kafka did not give the messages of {step.source} again")
        return _as_chunk(step.source, step.cursor, messages)

    def _fetch(self, source: str, start: int, end: int, size: int | None) -> tuple[list[Any], int]:
        """The messages from `start` on, up to about `size` bytes, and the offset after them."""
        self._consumer.assign([self._partition(source, start)])
        messages: list[Any] = []
        position, taken, deadline = start, 0, time.monotonic() + _ANSWER_SECONDS
        while position < end and (size is None or taken < size) and time.monotonic() < deadline:
            fetched = self._consumer.consume(min(end - position, _MESSAGES_AT_ONCE), 0.02)
            for message in fetched:
                if error := message.error():
                    if error.code() == self._kafka.KafkaError._PARTITION_EOF:
                        # Offsets have gaps, where transactions end or a topic was compacted.
                        position = max(position, min(message.offset(), end))
                    elif error.code() == self._kafka.KafkaError.TOPIC_AUTHORIZATION_FAILED:
                        raise sealed_failure(f"cannot read {source}: {error.str()}")
                elif (position := message.offset() + 1) <= end:
                    messages.append(message)
                    taken += len(message)
        self._consumer.unassign()
        return messages, min(position, end)

    def forgotten(self, progress: Progress) -> tuple[str, ...]:
        return ()

    def close(self) -> None:
        self._consumer.close()


def _as_chunk(source: str, cursor: Cursor, messages: list[Any]) -> Chunk:
    values = [(message.value() or b"").removesuffix(b"\n") for message in messages]
    ends = np.cumsum(np.fromiter(map(len, values), np.int64) + 1)
    numbers = np.array([message.offset() for message in messages], np.int64)

    def renumber(offsets: pl.Series) -> pl.Series:
        return pl.Series(numbers[np.searchsorted(ends, offsets.to_numpy(), side="right")])

    segments = [Segment(source, 0, b"\n".join([*values, b""]))] if values else []
    return Chunk(source, cursor, segments, renumber=renumber)
