"""A slow step in a thread of its own, so that the steps around it have the other core."""

from collections.abc import Callable, Iterator
from typing import Any

import apache_beam as beam
import polars as pl
from apache_beam.utils.windowed_value import WindowedValue

from beamlogs.io.ahead import WorkAhead


def map_ahead(function: Callable[..., pl.DataFrame], *args: Any) -> beam.ParDo:
    """Like `beam.Map`, for bounded batches. `args` are plain values, not side inputs."""
    return beam.ParDo(_MapAhead(function, args)).with_output_types(pl.DataFrame)


class _MapAhead(beam.DoFn):
    def __init__(self, function: Callable[..., pl.DataFrame], args: tuple) -> None:
        self._function, self._args = function, args

    def start_bundle(self) -> None:
        # Each further thread would hold one more batch in memory.
        self._ahead: WorkAhead[WindowedValue] = WorkAhead(most_threads=1)

    def process(
        self,
        batch: pl.DataFrame,
        timestamp: Any = beam.DoFn.TimestampParam,
        window: Any = beam.DoFn.WindowParam,
    ) -> Iterator[Any]:
        return self._ahead.submit(
            lambda: WindowedValue(self._function(batch, *self._args), timestamp, [window])
        )

    def finish_bundle(self) -> Iterator[Any]:
        return self._ahead.drain()
