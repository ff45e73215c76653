"""Parse any collection of lines."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PCollection

from beamlogs.api.reading import Columns, choose_tables
from beamlogs.io.tasks import BLOCK_BYTES
from beamlogs.model.options import ParseOptions
from beamlogs.model.tables import Table
from beamlogs.model.values import to_duration
from beamlogs.parsing.parser import Parser
from beamlogs.parsing.segments import Segment

from .gather import Gather, ListBuffer
from .internals import may_hold
from .logs import Logs, outputs_of, parse_with
from .streaming.lines import GatherSeconds, parse_live
from .typed import Transform, kind_of


class ParseLines(Transform):
    """Strings in; `Logs` out, in the windows of the input.

    An element is a line, or an event with its stack trace. A collection has no order, so `source`
    is the given name, and `offset` counts within the element. On a stream, later windows wait for
    `max_delay`, and a line that is more than that older than its element goes to `rejects`.
    """

    def __init__(
        self,
        options: ParseOptions | None = None,
        *,
        hits: Columns = True,
        events: Columns = True,
        source: str = "lines",
        max_delay: str | timedelta = "5m",
    ) -> None:
        # The strings are decoded already.
        self._options = replace(options or ParseOptions(), encoding="utf-8")
        self._source, self._max_delay = source, to_duration(max_delay)
        self._tables = choose_tables(Parser(self._options).table, hits, events)

    def expand(self, lines: PCollection) -> Logs:
        if not may_hold(lines, str | bytes):
            raise TypeError(f"ParseLines takes strings, but was given {kind_of(lines)}.")
        if lines.is_bounded:
            return parse_strings(lines, partial(Parser, self._options), self._tables, self._source)
        lists = lines | beam.ParDo(GatherSeconds())
        return parse_live(lists, self._options, self._tables, self._source, self._max_delay)


def parse_strings(
    lines: PCollection, new_parser: Callable[[], Parser], tables: list[Table], source: str
) -> Logs:
    gathered = lines | beam.ParDo(Gather(partial(ListBuffer, BLOCK_BYTES, len)))
    return parse_with(gathered, _ParseLists(new_parser, tables, source), tables)


class _ParseLists(beam.DoFn):
    def __init__(self, new_parser: Callable[[], Parser], tables: list[Table], source: str) -> None:
        self._new_parser, self._tables, self._source = new_parser, tables, source

    def setup(self) -> None:
        self._parser = self._new_parser()

    def process(self, lines: list[Any]) -> Iterator[Any]:
        data = (
            line if isinstance(line, bytes) else line.encode(errors="replace") for line in lines
        )
        segments = [Segment(self._source, 0, each) for each in data]
        yield from outputs_of(self._parser.parse(segments, self._tables))
