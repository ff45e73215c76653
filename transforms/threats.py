"""Abusive clients, and a block list of them."""

from collections.abc import Iterator
from typing import Any

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import PCollection, TaggedOutput
from apache_beam.transforms.window import GlobalWindows

from beamlogs.analysis.threats.blocking import BLOCKLIST, blocklist, check_blocklist
from beamlogs.analysis.threats.options import ThreatOptions
from beamlogs.analysis.threats.requests import COLUMNS, to_requests
from beamlogs.analysis.threats.survey import TABLES, ThreatTables, conclude, survey
from beamlogs.model.errors import UsageError
from beamlogs.model.packing import decode, encode

from .logs import records_of
from .shuffle import Regroup, bucket_count
from .typed import Transform, table_of, typed

# A pickled frame would carry all the text of the frame that it was cut from.
_PackedSurvey = dict[str, bytes]


class FindThreats(Transform):
    """Bounded batches of hits in; `ThreatTables` out, one batch each, in the global window.

    Give it every request, of bots too: a client is judged by all that it did.
    """

    def __init__(self, options: ThreatOptions | None = None) -> None:
        super().__init__()
        self._options = options or ThreatOptions()

    @property
    def columns(self) -> set[str]:
        """The columns of hits that it reads."""
        return set(COLUMNS)

    def expand(self, given: Any) -> ThreatTables[PCollection]:
        hits = records_of(given, "hits")
        source = table_of(hits, "FindThreats", "hits", self.columns)
        if not hits.is_bounded:
            raise UsageError("FindThreats compares all clients, so it needs bounded input")
        outputs = (
            hits
            | "Requests" >> beam.Map(to_requests).with_output_types(pl.DataFrame)
            | "IntoGlobalWindow" >> beam.WindowInto(GlobalWindows())
            | "ByClient" >> Regroup(["client"], bucket_count(source))
            | "Survey" >> beam.Map(_survey, self._options)
            | "AllSurveys" >> beam.combiners.ToList()
            | "Conclude" >> beam.FlatMap(_conclude, self._options).with_outputs(*TABLES._fields)
        )
        return ThreatTables(*(typed(outputs[table.name], table) for table in TABLES))


class ExportBlocklist(Transform):
    """The `threats` of `FindThreats` in; the file `blocklist.conf` out, for `WriteTables`.

    `format` is `nginx`, `apache` or `plain`. Give it the same `options` as `FindThreats`.
    """

    def __init__(self, format: str, options: ThreatOptions | None = None) -> None:
        super().__init__()
        self._format, self._options = format, options or ThreatOptions()
        check_blocklist(format, self._options)

    def expand(self, threats: PCollection) -> PCollection:
        table_of(threats, "ExportBlocklist", "threats", ["client", "never_blocked"])
        return (
            threats
            | "Clients" >> beam.FlatMap(_to_block)
            | "AllClients" >> beam.combiners.ToList()
            | "Write" >> beam.Map(_file, self._format, self._options)
        )


def _survey(requests: pl.DataFrame, options: ThreatOptions) -> _PackedSurvey:
    return {name: encode(frame) for name, frame in survey(requests, options).items()}


def _conclude(packed: list[_PackedSurvey], options: ThreatOptions) -> Iterator[Any]:
    surveys = [{name: decode(data) for name, data in each.items()} for each in packed]
    for name, frame in conclude(surveys, options)._asdict().items():
        if frame.height:
            yield TaggedOutput(name, frame)


def _to_block(threats: pl.DataFrame) -> list[str]:
    return threats.filter(pl.col("never_blocked").is_null())["client"].to_list()


def _file(clients: list[str], format: str, options: ThreatOptions) -> tuple[str, bytes]:
    return BLOCKLIST, blocklist(clients, format, options).encode()
