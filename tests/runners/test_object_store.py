"""Input and output on an S3 server, with no disk shared between driver and workers."""

from dataclasses import replace

import pytest
from polars.testing import assert_frame_equal

from tests.support import run_command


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
