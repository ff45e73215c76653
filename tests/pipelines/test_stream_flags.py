"""What --streaming refuses, and the jobs that it makes for Dataflow. No engine is started."""

import shlex

import pytest

from beamlogs import UsageError
from beamlogs.io.folder import OutputFolder
from beamlogs.io.storage import LocalStorage
from beamlogs.streaming.output import claim
from beamlogs.streaming.summary_file import SummaryFile
from pipelines.cli.flags import ALL
from pipelines.launch.flink_stream import FlinkStream
from tests.pipelines.test_dataflow import DRY_RUN, IMAGE, jobs, step_names  # noqa: F401
from tests.support import ROOT, SAMPLE, hit

SUBSCRIPTION = "projects/my-project/subscriptions/logs"
PUBSUB = ["--streaming", "--input", f"pubsub://{SUBSCRIPTION}", *DRY_RUN, IMAGE]
PROCESSOR = ["--processor", f"{ROOT}/tests/transforms/test_streams.py:Trail"]


@pytest.mark.parametrize(
    "runner", [["--runner=direct"], ["--runner", "SparkRunner"], ["--runner=prism"]]
)
def test_a_runner_that_cannot_stream_gives_the_command_that_works(runner, run):
    result = run("histogram", "--streaming", *runner, "--input", "my logs", "--by", "none")
    assert (result.status, result.folder.exists()) == (2, False)
    assert shlex.split(result.err.splitlines()[-1]) == [
        *("beamlogs", "histogram", "--output", str(result.folder), "--output_format", "parquet"),
        *("--streaming", "--input", "my logs", "--by", "none"),
    ]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["sessions", "--gap", "none"], "would ever end"),
        (["sessions", "--session_method", "sort"], "cannot be sorted"),
        (["process", *PROCESSOR, "--parser", "json:loads"], "needs each line's time"),
        (["page_edges"], "belongs to: alerts, histogram, log_types, parse, process, sessions"),
        (["log_types"], "access logs only"),
        (["parse", "--max_delay", "soon"], "--max_delay: 'soon' is no duration"),
        (["parse", "--input", "no/such/folder"], "no folder 'no/such/folder' to watch"),
        (["parse", "--input", "/dev/stdin"], "'/dev/stdin' is a pipe"),
        (["parse", "--input", "kafka://127.0.0.1:9/logs"], "only --input"),
    ],
)
def test_refusals(args, message, run):
    result = run(*args, "--streaming", "--input", SAMPLE / "access.log", *DRY_RUN, IMAGE)
    assert (result.status, message in result.err) == (2, True), result.err


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["kafka://127.0.0.1:9/logs"], "a run with --streaming"),
        (["kafka://127.0.0.1:9", "--streaming"], "kafka://HOST:9092/TOPIC"),
        (["pubsub://logs", "--streaming"], "pubsub://projects/PROJECT/subscriptions/NAME"),
        ([f"pubsub://{SUBSCRIPTION}", "--streaming", "--runner=flink"], "--runner DataflowRunner"),
    ],
)
def test_a_wrong_address(args, message, run):
    result = run("parse", "--input", *args)
    assert (result.status, message in result.err) == (2, True), result.err


@pytest.mark.parametrize(
    "args",
    [
        ["parse"],
        ["histogram"],
        ["log_types"],
        ["sessions", "--anonymize_ip"],
        ["histogram", "--by", "route", "--where", "NOT bot", "--since", "1h", "--client", "::/0"],
        ["process", *PROCESSOR],
    ],
)
def test_a_subscription_becomes_a_streaming_job(args, jobs, run):  # noqa: F811
    result = run(*args, *PUBSUB)
    assert result.status == 0, result.err
    assert jobs[0].proto.type.name == "JOB_TYPE_STREAMING"
    assert SUBSCRIPTION.encode() in jobs[0].proto_pipeline.SerializeToString()
    assert "WriteTables/WriteStream/Account" in step_names(jobs[0])
    assert not result.folder.exists()


def test_a_folder_takes_only_the_stream_that_it_holds(tmp_path, run, write_log):
    folder = OutputFolder(LocalStorage(), str(tmp_path / "stream"))
    claim(folder, {"interval": "1h"}, [])
    claim(folder, {"interval": "1m"}, [])
    SummaryFile().write(folder, {})
    claim(folder, {"interval": "1m"}, [])
    with pytest.raises(UsageError, match="another --interval"):
        claim(folder, {"interval": "1h"}, [])
    batch = run("parse", "--input", write_log([hit()]))
    with pytest.raises(UsageError, match="holds other results"):
        claim(OutputFolder(LocalStorage(), str(batch.folder)), {}, [])


def test_two_streams_cannot_share_a_folder(tmp_path):
    with FlinkStream(str(tmp_path), []), pytest.raises(UsageError, match="another stream"):
        FlinkStream(str(tmp_path), []).__enter__()


@pytest.mark.parametrize("since", [[], ["--since", "1h"]])
def test_rejects_end_no_stream_of_alerts(since, run, monkeypatch):
    limits = []
    monkeypatch.setattr(
        "pipelines.launch.stream.write", lambda _, settings: limits.append(settings.max_bad_records)
    )
    monkeypatch.setattr("pipelines.launch.on_beam.OnBeam.only_translate", lambda _: True)
    assert run("alerts", *PUBSUB, *since).status == 0
    assert limits == [ALL]
