import pytest

from pipelines.cli import job
from tests.support import SAMPLE


@pytest.mark.parametrize(
    ("command", "memory", "warned"),
    [("sessions", 10**5, True), ("sessions", 10**9, False), ("histogram", 10**5, False)],
)
def test_a_job_too_large_for_the_machine_names_the_engines(
    command, memory, warned, run, monkeypatch
):
    monkeypatch.setattr(job, "machine_memory", lambda: memory)
    result = run(command, "--input", SAMPLE / "access.log")
    assert result.status == 0
    assert ("FlinkRunner" in result.err and "SparkRunner" in result.err) == warned
