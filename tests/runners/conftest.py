from functools import cache

import pytest

from benchmarks.loopback import free_port
from pipelines.launch.choice import new_pipeline
from tests.clusters.processes import Processes, listens, wait_for

_MASTERS = {"Flink": "--flink-master=[local]", "Spark": "--spark-master-url=local[2]"}


@pytest.fixture(scope="session")
def engine_flags(tmp_path_factory):
    """Gives the flags for an engine whose job server stays up: a cold one doubles a job's time."""

    @cache
    def flags(engine):
        if engine not in _MASTERS:
            return ["--runner", f"{engine}Runner"]
        options, port = new_pipeline(engine, []).options.get_all_options(), free_port()
        jar = options[f"{engine.lower()}_job_server_jar"]
        java = ["java", *options["job_server_jvm_properties"], "-jar", jar, _MASTERS[engine]]
        ports = [f"--job-port={port}", "--artifact-port=0", "--expansion-port=0"]
        processes.start(engine, [*java, *ports, f"--artifacts-dir={processes.folder / engine}"])
        wait_for(engine, lambda: listens(port))
        return ["--runner", f"{engine}Runner", "--job_endpoint", f"127.0.0.1:{port}"]

    with Processes(tmp_path_factory.mktemp("engines")) as processes:
        yield flags
