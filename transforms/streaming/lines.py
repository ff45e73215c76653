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

from ..logs import Logs
from ..read import _outputs, _parse
from ..typed import Transform


def parse_live(
    lists: PCollection, options: ParseOptions, tables: list[Table], source: str, delay: timedelta
) -> Logs:
    """Lists of lines in. A line is late if it is more than `delay` older than its list."""
    logs = _parse(lists, _ParseMessages(options, tables, source, micros(delay)), tables)
    for collection in logs:
        collection.beamlogs_lag = micros(delay)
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
        yield from _outputs(parsed)


class ReadSubscription(Transform):
    """A Pub/Sub subscription in; unbounded `Logs` out. Time moves with the publish time."""

    def __init__(
        self, path: str, options: ParseOptions, tables: list[Table], max_delay: timedelta
    ) -> None:
        super().__init__()
        self._path, self._options, self._tables, self._delay = path, options, tables, max_delay

    def expand(self, begin: PBegin) -> Logs:
        messages = begin | beam.io.ReadFromPubSub(subscription=self._path)
        # After a shuffle a retry sees the same lists, and so writes the same rejects.
        lists = (
            messages
            | beam.WindowInto(FixedWindows(1))
            | beam.Map(_key_by_second).with_output_types(tuple[int, bytes])
            | beam.GroupByKey()
            | beam.Map(_as_list)
            | "IntoGlobalWindow" >> beam.WindowInto(GlobalWindows())
        )
        return parse_live(lists, self._options, self._tables, self._path, self._delay)


def _key_by_second(message: bytes, window: Any = beam.DoFn.WindowParam) -> tuple[int, bytes]:
    return window.start.seconds(), message


def _as_list(second: Any) -> list[bytes]:
    return sorted(second[1])
