"""Files or strings as `Logs` of unparsed lines, for `Process` with the user's own parser."""

from collections.abc import Sequence
from functools import partial

import apache_beam as beam
from apache_beam.pvalue import PBegin, PCollection

from beamlogs.io.listing import list_files
from beamlogs.io.planning import plan_reading
from beamlogs.io.tasks import BLOCK_BYTES, TaskReader
from beamlogs.model.budget import Budget
from beamlogs.model.options import ParseOptions
from beamlogs.processing.raw_lines import RAW_LINES, RawLineParser

from .gather import Gather, ListBuffer
from .logs import Logs
from .read import _parse, _ParseLists, _ReadTasks, _spread
from .storage import Storages
from .typed import Transform


class ReadRawLines(Transform):
    """Files in; `Logs` out, whose `events` hold `source`, `offset` and `line`."""

    def __init__(self, paths: Sequence[str], encoding: str, exclude: Sequence[str]) -> None:
        super().__init__()
        self._parser, self._storages = RawLineParser(encoding), Storages()
        files = list_files(paths, self._storages, exclude)
        self.plan = plan_reading(files, self._storages, self._parser)

    def expand(self, begin: PBegin) -> Logs:
        read = _ReadRawTasks(
            self._storages,
            self._parser.options,
            [RAW_LINES],
            Budget(),
            BLOCK_BYTES,
            self.plan.warnings,
        )
        return _parse(_spread(begin, self.plan), read, [RAW_LINES])


def as_raw_lines(strings: PCollection) -> Logs:
    gathered = strings | beam.ParDo(Gather(partial(ListBuffer, BLOCK_BYTES, len)))
    return _parse(gathered, _ParseRawLists(ParseOptions(), [RAW_LINES], "lines"), [RAW_LINES])


class _ReadRawTasks(_ReadTasks):
    def setup(self) -> None:
        encoding = self._options.encoding
        self._parser = RawLineParser(encoding)
        self._reader = TaskReader(self._storages, encoding, self._parser.find_record)


class _ParseRawLists(_ParseLists):
    def setup(self) -> None:
        self._parser = RawLineParser()
