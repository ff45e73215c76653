"""Input and output on an S3 server, with no disk shared between driver and workers."""

import json
import signal
import sys
from dataclasses import replace

import pytest
from polars.testing import assert_frame_equal

from tests.clusters.processes import Processes, wait_for
from tests.needs import need_program
from tests.streams import drop, traffic
from tests.support import ROOT, run_command


@pytest.mark.parametrize("engine", ["Direct", "Flink"])
def test_sessions_from_and_to_s3(engine, engine_flags, s3, awkward_logs, run, tmp_path):
    client, flags = s3.client, s3.flags
    bucket = s3.bucket().removeprefix("s3://")
    for log in awkward_logs.iterdir():
        client.upload_file(str(log), bucket, f"in/{log.name}")
    args = ["--input", f"s3://{bucket}/in", *flags, *engine_flags(engine)]
    # The first run leaves a table that the second must remove.
    assert run_command(f"s3://{bucket}/out", "histogram", *args[: 2 + len(flags)]).status == 3
    remote = replace(run_command(f"s3://{bucket}/out", "sessions", *args), folder=tmp_path / "copy")
    assert remote.status == 3, remote.err
    for stored in client.list_objects_v2(Bucket=bucket, Prefix="out/")["Contents"]:
        copy = remote.folder / stored["Key"].removeprefix("out/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        client.download_file(bucket, stored["Key"], str(copy))

    local = run("sessions", "--input", awkward_logs)
    assert remote.summary["lines"] == local.summary["lines"]
    assert_frame_equal(remote.table("sessions"), local.table("sessions"))
    assert remote.table("rejects")["source"].str.starts_with(f"s3://{bucket}/in/").all()
    assert {file.name for file in remote.folder.iterdir()} == {
        file.name for file in local.folder.iterdir()
    }


def test_a_stream_into_s3(s3, tmp_path):
    need_program("java")
    out, storage, lines = f"{s3.bucket()}/live", s3.storage(), traffic(600)
    drop(tmp_path / "watched", "access.log", lines)
    state = ["--state_backend=filesystem", f"--state_backend_storage_path=file://{tmp_path}/state"]
    args = ["histogram", "--input", tmp_path / "watched", "--interval=1m", "--max_delay=1m"]
    args += ["--output", out, "--streaming", "--runner=FlinkRunner", *state, *s3.flags]
    with Processes(tmp_path) as processes:
        stream = processes.start("stream", [sys.executable, "-m", "beamlogs", *args], cwd=ROOT)

        def summary():
            assert stream.poll() is None, (tmp_path / "stream.log").read_text()
            return json.load(storage.open(f"{out}/summary.json"))

        wait_for(
            "a closed window", lambda: summary()["complete_until"] and summary()["lines"] == 600
        )
        assert list(storage.match(f"{out}/histogram/part-*.csv"))
        stream.send_signal(signal.SIGTERM)
        assert stream.wait(60) == 130
        assert not storage.exists(f"{out}/.beamlogs/run.lock")
