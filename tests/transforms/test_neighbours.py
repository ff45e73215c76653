"""beamlogs beside other people's packages, frames and tools."""

import json
import os
import runpy
import subprocess
import sys

import apache_beam as beam
import polars as pl
import pytest
import yaml
from apache_beam.metrics import MetricsFilter
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.transforms.display import DisplayData
from apache_beam.yaml.yaml_transform import expand_pipeline

import beamlogs.transforms
import transforms
from beamlogs import ParseOptions, Selection
from beamlogs.transforms import (
    Histogram,
    ReadLogs,
    Replay,
    SelectRecords,
    WriteTables,
    yaml_provider,
)
from tests.support import ROOT, SAMPLE, Result, collect, hit, local_pipeline

OWN_PROCESSOR = """
from beamlogs import Processor
from pipelines import COLUMN
from transforms import shout

class Loud(Processor):
    def process(self, hit):
        yield {COLUMN: shout(hit.path)}
"""


def test_both_names_are_one_package():
    assert transforms is beamlogs.transforms
    assert ReadLogs.__module__ == "beamlogs.transforms.read"


@pytest.mark.parametrize("own_first", [True, False])
def test_the_command_and_a_projects_own_packages(own_first, write_log, tmp_path):
    project = tmp_path / "project"
    for name, code in {"transforms": "shout = str.upper", "pipelines": "COLUMN = 'loud'"}.items():
        (project / name).mkdir(parents=True)
        (project / name / "__init__.py").write_text(code)
    (project / "loud.py").write_text(OWN_PROCESSOR)
    path = os.pathsep.join(map(str, [project, ROOT] if own_first else [ROOT]))
    flags = ["--input", write_log([hit(path="/a")]), "--output", "out", "--processor", "loud:Loud"]
    done = subprocess.run(
        [sys.executable, "-P", "-m", "beamlogs", "process", *flags],
        cwd=project,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert (project / "out/processed/part-00000.csv").read_text() == "loud\n/A\n"


def test_other_frames_keep_beams_own_coder():
    frame = pl.DataFrame({"size": ["S"]}, {"size": pl.Enum(["S", "M"])})
    assert beam.coders.registry.get_coder(pl.DataFrame) == beam.coders.FastPrimitivesCoder()
    (arrived,) = collect(
        lambda p: p | beam.Create([frame]).with_output_types(pl.DataFrame) | beam.Reshuffle()
    )
    assert arrived.schema == frame.schema


def test_metrics(write_log, tmp_path):
    log = write_log([hit(), hit(agent="curl/8.5.0"), "junk"])
    pipeline = local_pipeline()
    logs = pipeline | ReadLogs(log) | SelectRecords(Selection(bots="exclude"))
    {"hits": logs.hits} | WriteTables(tmp_path / "out", logs=logs)
    found = dict.fromkeys(("lines", "records", "rejects", "bytes", "filtered", "rows_written"), 0)
    for each in (
        pipeline.run().metrics().query(MetricsFilter().with_namespace("beamlogs"))["counters"]
    ):
        found[each.key.metric.name] += each.result
    assert list(found.values()) == [3, 2, 1, log.stat().st_size, 1, 2]


def test_display_data_has_the_arguments_and_no_secret():
    def shown(transform):
        return {item.key: item.value for item in DisplayData.create_from(transform).items}

    assert shown(Histogram("1d", by=["path", "status"])) == {"interval": "1d", "by": "path, status"}
    assert (
        shown(ReadLogs(SAMPLE / "app.log", ParseOptions(encoding="cp1252")))["encoding"] == "cp1252"
    )
    replay = Replay("http://127.0.0.1:9", headers={"Authorization": "secret"})
    assert shown(replay) == {"target": "http://127.0.0.1:9"}


def test_batches_pass_beams_runtime_type_check(write_log, tmp_path):
    with beam.Pipeline(FnApiRunner(), PipelineOptions(["--runtime_type_check"])) as pipeline:
        hits = (pipeline | ReadLogs(write_log([hit()]))).hits
        hits | beam.Map(lambda batch: batch.write_parquet(tmp_path / "hits.parquet"))
    assert pl.read_parquet(tmp_path / "hits.parquet").height == 1


def test_the_yaml_example(write_log, tmp_path):
    from apache_beam.yaml.main import run

    lines = [
        hit(0, "/a/1"),
        hit(1, "/b/2", status=503),
        hit(2, status=500, agent="curl/8.5.0"),
        "?",
    ]
    variables = json.dumps({"logs": str(write_log(lines)), "output": str(tmp_path / "out")})
    run([f"--yaml_pipeline_file={ROOT}/examples/pipeline.yaml", f"--jinja_variables={variables}"])
    errors = pl.read_csv(tmp_path / "out/errors")
    assert errors.select("section", "hits").rows() == [("b", 1)]
    summary = Result(0, "", "", tmp_path / "out").summary
    assert (summary["lines"], summary["rejected"], summary["filtered"]) == (4, 1, {"bots": 1})


def test_yaml_steps_from_the_listing_keep_the_account(write_log, tmp_path):
    (tmp_path / "provider.yaml").write_text(yaml_provider.listing())
    log = write_log([hit(0, "/a"), hit(1, "/b"), hit(2, "/c", status=404), "192.0.2.77 junk"])
    steps = [
        {"type": "ReadLogs", "config": {"paths": str(log), "log_timezone": "UTC"}},
        {"type": "Where", "input": "ReadLogs", "config": {"condition": "status < 400"}},
        {"type": "Sessionize", "input": "Where"},
        {"type": "PageEdges", "input": "Sessionize", "config": {"max_session_pages": 1}},
        {
            "type": "WriteTables",
            "input": "PageEdges.transitions",
            "config": {"directory": str(tmp_path / "out"), "anonymize_ip": True},
        },
    ]
    spec = {
        "pipeline": {"transforms": steps},
        "providers": [{"include": f"{tmp_path}/provider.yaml"}],
    }
    with local_pipeline() as pipeline:
        expand_pipeline(pipeline, yaml.safe_dump(spec))
    summary = Result(0, "", "", tmp_path / "out").summary
    assert summary["filtered"] == {"where": 1}
    assert summary["counts"] == {"sessions_left_out_of_pairs": 1}
    assert pl.read_csv(tmp_path / "out/transitions").rows() == [("/a", "/b", 1)]
    assert pl.read_csv(tmp_path / "out/rejects")["line"].to_list() == ["192.0.2.0 junk"]


def test_the_example_that_ends_in_the_report(write_log, tmp_path, monkeypatch):
    log = write_log([hit(0, "/product/1"), hit(1, "/product/2"), hit(2, "/cart"), hit(3, "/blog")])
    monkeypatch.setattr(sys, "argv", ["", str(log), str(tmp_path / "out")])
    runpy.run_path(str(ROOT / "examples/own_column.py"), run_name="__main__")
    departments = pl.read_csv(tmp_path / "out/departments").select("department", "hits")
    assert departments.rows() == [("catalogue", 2), ("till", 1)]
    assert pl.read_csv(tmp_path / "out/pages")["path"].to_list() == ["/product/:id", "/cart"]
    assert (tmp_path / "out/report.html").exists()
