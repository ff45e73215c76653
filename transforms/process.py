"""Run the user's `Processor` on every record."""

from collections.abc import Callable
from functools import partial
from typing import Any

from beamlogs.engine.logs import LogFlows
from beamlogs.model.options import ParseOptions
from beamlogs.processing.raw_lines import RAW_LINES, RawLineParser
from beamlogs.processing.step import ProcessStep

from .flow import StepTransform, as_collections, as_flows
from .internals import may_hold
from .logs import Logs
from .parse_lines import parse_strings
from .shipping import ship
from .streaming.windows import OrderWindows
from .typed import table_of


class Process(ProcessStep, StepTransform):
    """`Logs` in, or with `parser`, strings; out, the pair of `rows` and `logs`. Keeps windows.

    `parser` makes a record of a line, or gives None to skip it. Unless the processor declares its
    `columns`, the input must be bounded: the rows wait until all of their columns are known. A
    stream with no windows is cut into minutes, whose records come in the order of time.

    With a parser it also takes the `Logs` of `ReadLogs(raw=True)`. Given that reader's `budget`, it
    fails as soon as it has rejected too many records, and not only when the tables are written.
    """

    def expand(self, given: Any) -> Any:
        is_raw = (
            isinstance(given, Logs) and table_of(given.events, "Process").schema == RAW_LINES.schema
        )
        if self._code[1] and not is_raw:
            if not may_hold(given, str | bytes):
                raise TypeError("Process with a parser takes strings.")
            new_parser = partial(RawLineParser, ParseOptions())
            given = parse_strings(given, new_parser, [RAW_LINES], "lines")
        return super().expand(given)

    def _in_windows(self, logs: LogFlows) -> LogFlows:
        if logs.tallies.is_bounded or logs.tallies.is_windowed or self._code[1]:
            return logs
        return as_flows(as_collections(logs) | OrderWindows())

    def _copier(self) -> Callable[[], tuple[Any, ...]]:
        return ship(*self._code).unpack
