"""The transforms in someone else's pipeline."""

import json
import re
import runpy
import sys
from datetime import datetime, timedelta
from typing import NamedTuple

import apache_beam as beam
import polars as pl
import pytest
from apache_beam.transforms.window import FixedWindows
from apache_beam.utils.timestamp import Timestamp

from beamlogs import UsageError
from tests.support import ROOT, SAMPLE, T0, collect, hit, local_pipeline, parse
from transforms import FromRows, Histogram, ParseLines, ReadLogs, Sessionize, ToRows, WriteTables
from transforms.typed import Batch, BatchCoder

LOG = SAMPLE / "access.log"
LINES = [hit(0, "/a"), hit(5, "/b", size="-") + "\n", "", "junk", hit(4000, "/c")]


def parsed(pipeline):
    return pipeline | beam.Create(LINES) | ParseLines()


def test_parse_lines_accounts_for_every_element(tmp_path):
    def build(pipeline):
        logs = parsed(pipeline)
        return {"hits": logs.hits} | WriteTables(tmp_path, "jsonl", logs=logs)

    (summary,) = collect(build)
    assert summary == json.loads((tmp_path / "summary.json").read_text())
    assert [summary[key] for key in ("lines", "records", "skipped", "rejected")] == [5, 3, 1, 1]
    assert sorted(pl.read_ndjson(tmp_path / "hits/part-00000.jsonl")["path"]) == ["/a", "/b", "/c"]


def test_rows_have_a_schema_and_their_own_event_times():
    def build(pipeline):
        return (
            parsed(pipeline)
            | ToRows()
            | beam.WindowInto(FixedWindows(3600))
            | beam.GroupBy("status").aggregate_field("path", sorted_text, "paths")
            | beam.Map(lambda row, window=beam.DoFn.WindowParam: (int(window.start), row.paths))
        )

    def sorted_text(parts):
        return "".join(sorted("".join(parts).replace("/", "")))

    start = int(T0.timestamp())
    assert sorted(collect(build)) == [(start, "ab"), (start + 3600, "c")]


def test_hits_survive_rows_and_a_shuffle():
    batches = collect(lambda p: parsed(p) | ToRows() | beam.Reshuffle() | FromRows())
    hits = pl.concat(batches).sort("time")
    expected = parse([line.strip() for line in LINES]).records["hits"].select(hits.columns)
    assert hits.drop("source", "offset").equals(expected.drop("source", "offset"))


def test_sessions_as_rows_keep_their_lists():
    rows = collect(lambda p: parsed(p) | Sessionize() | ToRows() | beam.Reshuffle())
    first = min(rows, key=lambda row: row.start)
    assert (list(first.paths), first.duration_s, first.referrer) == (["/a", "/b"], 5, None)
    assert list(first.times) == [Timestamp(T0.timestamp() + second) for second in (0, 5)]


class Click(NamedTuple):
    time: datetime
    path: str


def test_from_rows_takes_each_kind_of_row_and_time():
    def rows(_):
        yield Click(T0.replace(tzinfo=None), "/")
        yield beam.Row(time=Timestamp(T0.timestamp()), path="/", unknown=1)
        yield {"time": "2024-03-05T11:00:00+01:00", "path": "/"}
        yield beam.window.TimestampedValue({"path": "/"}, T0.timestamp())

    batches = collect(lambda p: p | beam.Impulse() | beam.FlatMap(rows) | FromRows())
    assert pl.concat(batches).select("time", "path", "status").rows() == [(T0, "/", None)] * 4


@pytest.mark.parametrize(
    ("row", "message"),
    [({"path": "/"}, "needs a `time`"), ({"time": 5}, "must be a Timestamp"), ((1, 2), "tuple")],
)
def test_from_rows_never_guesses(row, message):
    with pytest.raises(Exception, match=message):
        collect(lambda p: p | beam.Create([row]) | FromRows())


def test_batches_travel_through_a_shuffle_as_arrow():
    whole = pl.DataFrame({"n": range(50_000)}).with_columns(
        text=pl.when(pl.col("n") % 3 > 0).then(pl.format("é{}", "n")),
        nothing=pl.lit(None, pl.String),
        time=pl.lit(T0 + timedelta(microseconds=1)).dt.convert_time_zone("Asia/Tokyo"),
        list=pl.concat_list("n", "n"),
    )
    slices = [whole.slice(7, rows) for rows in (0, 1, 100)]
    assert len(BatchCoder().encode(slices[-1])) < 10_000

    def build(pipeline):
        keyed = pipeline | beam.Create(enumerate(slices)).with_output_types(tuple[int, Batch])
        assert isinstance(
            beam.coders.registry.get_coder(keyed.element_type).coders()[1], BatchCoder
        )
        return keyed | beam.GroupByKey() | beam.MapTuple(lambda key, batches: (key, *batches))

    arrived = dict(collect(build))
    for key, batch in enumerate(slices):
        assert arrived[key].schema == batch.schema and arrived[key].equals(batch)


def test_a_step_of_ones_own_keeps_the_table():
    def build(pipeline):
        hits = (pipeline | ReadLogs(LOG, hits="bytes", exclude="*.txt")).hits
        first = hits | beam.Map(lambda batch: batch.head(2)).with_output_types(pl.DataFrame)
        return first | Histogram("1w", by=[])

    assert pl.concat(collect(build))["hits"].to_list() == [2]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda p: p | beam.Create(LINES) | Histogram(), "batches of hits, but was given str"),
        (lambda p: p | beam.Create(LINES) | ToRows(), "ToRows takes batches"),
        (lambda p: p | beam.Create(LINES) | FromRows(), "rows or dicts, but was given str"),
        (lambda p: p | beam.Create(LINES) | ReadLogs(LOG), "use ParseLines"),
        (lambda p: p | beam.Create([1]) | ParseLines(), "strings, but was given int"),
        (lambda p: p | Sessionize(), "the pipeline itself"),
        (lambda p: parsed(p) | ToRows() | Sessionize(), r"was given rows\."),
        (lambda p: parsed(p).hits | FromRows(), "was given batches of hits"),
        (lambda p: parsed(p).events | Sessionize(), "was given batches of events"),
        (lambda p: parsed(p)[:2] | beam.Flatten() | ToRows(), "mixes batches of events and hits"),
        (
            lambda p: parsed(p).hits | beam.Map(lambda b: b.head()) | Histogram(),
            "with_output_types",
        ),
        (lambda p: parsed(p).hits | WriteTables("unused"), "a dict of tables"),
        (lambda p: p | ReadLogs(LOG, hits=["path"]) | Histogram(), r"needs the columns \['bytes'"),
    ],
)
def test_the_wrong_input_is_refused_when_the_pipeline_is_built(build, message):
    with pytest.raises((TypeError, UsageError), match=message):
        build(local_pipeline())


def test_the_example(tmp_path, monkeypatch):
    log = tmp_path / "access.log"
    log.write_text("\n".join([hit(0), hit(1, status=503), hit(2, status=500, agent="curl/8.5.0")]))
    monkeypatch.setattr(sys, "argv", ["", str(log), str(tmp_path / "out")])
    runpy.run_path(str(ROOT / "examples/library_pipeline.py"), run_name="__main__")
    errors = pl.read_parquet(tmp_path / "out/errors_per_day")
    assert errors.select("status", "hits").rows() == [(503, 1)]
    assert pl.read_parquet(tmp_path / "out/sessions")["statuses"].to_list() == [[200, 503]]


def test_the_code_in_the_manual(tmp_path, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    (tmp_path / "sample").symlink_to(SAMPLE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [""])
    names = {"pl": pl}
    exec("".join(blocks), names)
    assert (
        pl.read_parquet("out/sessions")["hits"].sum() == pl.read_parquet("out/daily")["hits"].sum()
    )
    assert names["errors"].element_type is pl.DataFrame
