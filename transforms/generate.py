"""Made-up logs, for trying a pipeline."""

from collections.abc import Iterator

import apache_beam as beam
from apache_beam.pvalue import PBegin, PCollection

from beamlogs.generate.log import GeneratedLog

from .typed import Transform


class GenerateLogs(Transform):
    """The pipeline in; out, the lines of a made-up log as strings, for `ParseLines`."""

    def __init__(self, log: GeneratedLog | None = None) -> None:
        self._log = log or GeneratedLog()

    def expand(self, begin: PBegin) -> PCollection:
        return begin | beam.Impulse() | "Generate" >> beam.FlatMap(_lines, self._log)


def _lines(_: bytes, log: GeneratedLog) -> Iterator[str]:
    for chunk in log.chunks():
        yield from chunk.to_list()
