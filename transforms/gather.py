"""Gather small elements into large ones within a bundle, window by window."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

import apache_beam as beam
from apache_beam.utils.timestamp import Timestamp
from apache_beam.utils.windowed_value import WindowedValue


class Buffer(Protocol):
    def add(self, element: Any) -> bool:
        """Whether the buffer is now full."""

    def take(self) -> Any: ...


class Gather(beam.DoFn):
    """Emits what its buffers hold, each at the time of its earliest element."""

    def __init__(self, new_buffer: Callable[[], Buffer]) -> None:
        self._new_buffer = new_buffer

    def start_bundle(self) -> None:
        self._open: dict[Any, tuple[Buffer, Timestamp]] = {}

    def process(
        self,
        element: Any,
        timestamp: Any = beam.DoFn.TimestampParam,
        window: Any = beam.DoFn.WindowParam,
    ) -> Iterator[Any]:
        buffer, earliest = self._open.get(window) or (self._new_buffer(), timestamp)
        self._open[window] = buffer, min(earliest, timestamp)
        if buffer.add(element):
            yield self._close(window)

    def finish_bundle(self) -> Iterator[Any]:
        for window in list(self._open):
            yield self._close(window)

    def _close(self, window: Any) -> WindowedValue:
        buffer, earliest = self._open.pop(window)
        return WindowedValue(buffer.take(), earliest, [window])


class ListBuffer:
    """Gathers Python objects up to a count, and a total size where `weigh` gives one."""

    def __init__(self, limit: int, weigh: Callable[[Any], int] = lambda element: 1) -> None:
        self._room, self._weigh = limit, weigh
        self._elements: list[Any] = []

    def add(self, element: Any) -> bool:
        self._elements.append(element)
        self._room -= self._weigh(element)
        return self._room <= 0

    def take(self) -> list[Any]:
        return self._elements
