"""A column of one's own stays with its collection."""

from datetime import date

import apache_beam as beam
import polars as pl
import pytest

from beamlogs import GeneratedLog, Processor, Selection, UsageError
from beamlogs.transforms import (
    AddColumns,
    AnonymizeIps,
    FoldRoutes,
    FromRows,
    GenerateLogs,
    GeoLookup,
    Histogram,
    ParseLines,
    Process,
    SelectRecords,
    Sessionize,
    ToRows,
    WriteTables,
)
from tests.support import SAMPLE, T0, collect, hit, local_pipeline

SIZES = pl.Enum(["small", "large"])
OWN = {
    "size": pl.when(pl.col("bytes") > 50)
    .then(pl.lit("large"))
    .otherwise(pl.lit("small"))
    .cast(SIZES),
    "on": pl.col("time").dt.date(),
    "at": pl.col("time"),
    "parts": pl.col("path").str.split("/"),
    "small_number": pl.col("bytes").cast(pl.Int32),
}


def logs_of(pipeline):
    lines = pipeline | beam.Create([hit(0, "/a/1", size=10), hit(1, "/a/2", size=99)])
    return lines | ParseLines(events=False) | AddColumns(**OWN)


def test_through_every_transform_of_records_and_through_rows():
    def build(pipeline):
        logs = logs_of(pipeline) | SelectRecords(Selection(requests="pages")) | AnonymizeIps()
        hits = logs | FoldRoutes("/a/:id") | GeoLookup(SAMPLE / "geo.csv", join="shuffle")
        return (
            hits
            | ToRows()
            | beam.Reshuffle()
            | beam.Filter(lambda hit: hit.small_number > 50)
            | FromRows()
        )

    hits = pl.concat(collect(build))
    assert hits.select(*OWN).rows() == [
        ("large", date(2024, 3, 5), hits["time"][0], ["", "a", "2"], 99)
    ]
    assert (hits.schema["size"], hits.schema["small_number"]) == (SIZES, pl.Int32)
    assert "country_code" in hits.columns


class Sizes(Processor):
    def process(self, hit):
        yield {"size": hit.size}


def test_into_tables(tmp_path):
    with local_pipeline() as pipeline:
        logs = logs_of(pipeline)
        {
            "hits": logs.hits,
            "histogram": logs | Histogram(by="size"),
            "sessions": logs
            | Sessionize(lists={"sizes": "size"})
            | "Long" >> AddColumns(long="hits > 1"),
            "processed": (logs | Process(Sizes())).rows,
        } | WriteTables(tmp_path, "parquet")

    def table(name):
        return pl.read_parquet(tmp_path / name)

    assert table("hits").schema["size"] == SIZES
    assert table("histogram").select("size", "bytes").rows() == [("small", 10), ("large", 99)]
    assert table("sessions").select("sizes", "long").rows() == [(["small", "large"], True)]
    assert sorted(table("processed")["size"]) == ["large", "small"]


def test_the_fields_of_a_rows_schema_become_columns():
    def build(pipeline):
        rows = logs_of(pipeline) | ToRows()
        made = rows | beam.Map(
            lambda hit: beam.Row(
                time=hit.time, kb=float(hit.bytes), unknown=next(iter([hit.bytes, ""]))
            )
        )
        return made | FromRows()

    assert sorted(pl.concat(collect(build)).select("kb", "unknown").rows()) == [
        (10.0, "10"),
        (99.0, "99"),
    ]


def test_a_dicts_key_is_a_column_if_declared_and_else_is_warned_of(caplog):
    # A command that ran in this process has switched logging off.
    caplog.set_level("WARNING")
    row = {"time": T0, "tier": 2, "stray": "x"}
    (hits,) = collect(lambda p: p | beam.Create([row]) | FromRows(columns={"tier": int}))
    assert hits["tier"].to_list() == [2]
    assert "leaves out the field 'stray'" in caplog.text


def test_a_column_from_map_is_refused_with_the_remedy(tmp_path):
    def mapped(pipeline):
        add = beam.Map(lambda batch: batch.with_columns(tier=1)).with_output_types(pl.DataFrame)
        return logs_of(pipeline).hits | add

    with pytest.raises(UsageError, match="AddColumns"):
        mapped(local_pipeline()) | Histogram(by="tier")
    with pytest.raises(Exception, match=r"\['tier'\].*AddColumns"):
        collect(lambda pipeline: {"hits": mapped(pipeline)} | WriteTables(tmp_path))


@pytest.mark.parametrize(("kind", "table"), [("access", "hits"), ("app", "events")])
def test_made_up_logs_parse_whole(kind, table):
    log = GeneratedLog(kind=kind, lines=500)
    (totals,) = collect(lambda p: (p | GenerateLogs(log) | ParseLines(**{table: True})).tallies)
    assert (totals.lines, totals.rejected) == (500, 0)
