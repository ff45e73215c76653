"""What is said before an engine starts. No Java is needed."""

import pytest

from pipelines.launch.choice import new_pipeline
from tests.support import SAMPLE

LOG = ["sessions", "--input", SAMPLE / "access.log"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--runner", "FlinkRunner"], "apt install openjdk-17"),
        (["--runner", "SparkRunner"], "apt install openjdk-17"),
        (["--runner", "PrismRunner"], "go install"),
        (["--runner", "FlunkRunner"], "FlinkRunner"),
    ],
)
def test_a_missing_program_is_named(flags, message, run, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = run(*LOG, *flags)
    assert (result.status, message in result.err) == (2, True), result.err


@pytest.fixture
def any_launcher():
    """These runs end before Java would start, so any program will do."""
    return "--job_server_java_launcher=true"


@pytest.mark.parametrize("engine", ["flink", "spark"])
def test_a_missing_jar_is_named(engine, any_launcher, run):
    result = run(*LOG, "--runner", engine, any_launcher, f"--{engine}_job_server_jar=no.jar")
    assert (result.status, "there is no file no.jar" in result.err) == (2, True), result.err


@pytest.mark.parametrize("engine", ["flink", "spark"])
def test_the_users_own_jar_gets_the_jvm_flags(engine, any_launcher, tmp_path):
    (jar := tmp_path / "own.jar").touch()
    pipeline = new_pipeline(engine, [any_launcher, f"--{engine}_job_server_jar={jar}"])
    options = pipeline.options.get_all_options()
    assert options[f"{engine}_job_server_jar"] == str(jar)
    assert "--add-opens=java.base/java.nio=ALL-UNNAMED" in options["job_server_jvm_properties"]


def test_a_cluster_needs_workers(any_launcher, run, tmp_path):
    (jar := tmp_path / "own.jar").touch()
    flags = [any_launcher, f"--flink_job_server_jar={jar}", "--flink_master=127.0.0.1:8081"]
    result = run(*LOG, "--runner", "FlinkRunner", *flags)
    assert (result.status, "beamlogs worker_pool" in result.err) == (2, True), result.err
