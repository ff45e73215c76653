"""On every engine, `ingest` stores what the local runner stores."""

import shutil

import pytest
from polars.testing import assert_frame_equal

from tests.engines import ENGINES, unordered
from tests.stores import ingest_command, stored
from tests.support import SAMPLE


@pytest.mark.parametrize("engine", ["Direct", *ENGINES])
def test_same_store_as_locally(engine, engine_flags, awkward_logs, tmp_path):
    logs = shutil.copytree(awkward_logs, tmp_path / "logs")
    events = (SAMPLE / "app.log").read_bytes()
    # The first run ends within a stack trace, and the last has nothing to add.
    within_trace = events.index(b"\n", events.index(b"\n\tat ") + 1) + 1
    for size in (within_trace, len(events), len(events)):
        (logs / "app.log").write_bytes(events[:size])
        result = ingest_command(logs, "--store", tmp_path / "there", *engine_flags(engine))
        assert result.status == 3, result.err
    assert "Added nothing." in result.out
    ingest_command(logs, "--store", tmp_path / "here")
    for table in ("hits", "events", "rejects"):
        tables = (stored(tmp_path / name, table) for name in ("there", "here"))
        # A reject's day is that of its run.
        assert_frame_equal(*(unordered(each.drop("dt")) for each in tables))
