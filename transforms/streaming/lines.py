"""Unbounded lines whose source keeps its own time: Pub/Sub, or any that a user brings."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PBegin, PCollection
from apache_beam.transforms.window import FixedWindows, GlobalWindows
from apache_beam.utils.timestamp import Timestamp
from apache_beam.utils.windowed_value import WindowedValue

from beamlogs.model.options import ParseOptions
from beamlogs.model.tables import Table
from beamlogs.parsing.parser import Parser
from beamlogs.streaming.messages import parse_messages
from beamlogs.streaming.windows import micros

from ..internals import attach
from ..logs import Logs, outputs_of, parse_with


def parse_live(
    lists: PCollection, options: ParseOptions, tables: list[Table], source: str, delay: timedelta
) -> Logs:
    """Lists of lines in. A line is late if it is more than `delay` older than its list."""
    logs = parse_with(lists, _ParseMessages(options, tables, source, micros(delay)), tables)
    for collection in logs:
        attach(collection, "lag", micros(delay))
    return logs


class GatherSeconds(beam.DoFn):
    """Gathers the elements of each second and window of a bundle, at the time of the earliest."""

    def start_bundle(self) -> None:
        self._open: dict[Any, list[tuple[Timestamp, Any]]] = defaultdict(list)

    def process(
        self,
        element: Any,
        timestamp: Any = beam.DoFn.TimestampParam,
        window: Any = beam.DoFn.WindowParam,
    ) -> None:
        self._open[window, timestamp.seconds()].append((timestamp, element))

    def finish_bundle(self) -> Iterator[Any]:
        for (window, _), stamped in self._open.items():
            timestamps, elements = zip(*stamped, strict=True)
            yield WindowedValue(list(elements), min(timestamps), [window])


class _ParseMessages(beam.DoFn):
    def __init__(self, options: ParseOptions, tables: list[Table], source: str, delay: int) -> None:
        self._options, self._tables, self._source, self._delay = options, tables, source, delay

    def setup(self) -> None:
        self._parser = Parser(self._options)

    def process(self, lines: list[Any], timestamp: Any = beam.DoFn.TimestampParam) -> Iterator[Any]:
        earliest = timestamp.micros - self._delay
        parsed = parse_messages(self._parser, self._tables, self._source, lines, earliest)
        yield from outputs_of(parsed)


def read_subscription(begin: PBegin, path: str) -> PCollection:
    """The messages of a Pub/Sub subscription, as a list for each second of their publish time."""
    # After a shuffle a retry sees the same lists, and so writes the same rejects.
    return (
        begin
        | beam.io.ReadFromPubSub(subscription=path)
        | beam.WindowInto(FixedWindows(1))
        | beam.Map(_key_by_second).with_output_types(tuple[int, bytes])
        | beam.GroupByKey()
        | beam.Map(_as_list)
        | "IntoGlobalWindow" >> beam.WindowInto(GlobalWindows())
    )


def _key_by_second(message: bytes, window: Any = beam.DoFn.WindowParam) -> tuple[int, bytes]:
    return window.start.seconds(), message


def _as_list(second: Any) -> list[bytes]:
    return sorted(second[1])
