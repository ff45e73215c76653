"""Defaults for Flink, Spark and Prism. Each is an argument that the user's own overrides."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from apache_beam.options import pipeline_options as beam_options

from beamlogs import UsageError

from .internals import download_jar, was_given
from .job_servers import FLINK, SPARK, JobServer
from .worker_pool import start_worker_pool

# Both engines serialise by reflection, which Java 17 forbids unless it is told otherwise.
JAVA_OPENS = [
    f"--add-opens=java.base/{package}=ALL-UNNAMED"
    for package in (
        *("java.lang", "java.lang.invoke", "java.lang.reflect", "java.io", "java.net", "java.nio"),
        *("java.util", "java.util.concurrent", "java.util.concurrent.atomic", "sun.nio.ch"),
    )
]
EMBEDDED_FLINK = """\
rest.bind-address: 127.0.0.1
jobmanager.bind-host: 127.0.0.1
taskmanager.bind-host: 127.0.0.1
taskmanager.memory.managed.size: 1g
taskmanager.memory.network.min: 256m
taskmanager.memory.network.max: 256m
"""
# Else the workers are stopped between stages.
_KEEP_WORKERS = "--environment_cache_millis=60000"
_SLOTS = os.cpu_count() or 1


def flink_defaults(options: Any) -> list[str]:
    flink = options.view_as(beam_options.FlinkRunnerOptions)
    embedded = flink.flink_master in ("[auto]", "[local]")
    # Beam reads `--flink_version` only to choose its own jar.
    wants_version = was_given(options, "--flink_version")
    target = f":runners:flink:{flink.flink_version}:job-server:shadowJar"
    jar = _job_server(options, FLINK, flink.flink_job_server_jar, target, wants_version)
    defaults = [*jar, *_workers(options, embedded), _KEEP_WORKERS]
    if not embedded:
        return defaults
    local = ["--flink_master=[local]", f"--parallelism={_SLOTS}"]
    return [*defaults, *local, flink_config(EMBEDDED_FLINK)]


def flink_config(text: str) -> str:
    folder = tempfile.mkdtemp(prefix="beamlogs-flink")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    Path(folder, "flink-conf.yaml").write_text(text)
    return f"--flink_conf_dir={folder}"


def spark_defaults(options: Any) -> list[str]:
    spark = options.view_as(beam_options.SparkRunnerOptions)
    master = spark.spark_master_url
    embedded = master.startswith("local")
    target = ":runners:spark:3:job-server:shadowJar"
    properties = {
        "spark.ui.enabled": "false",
        # A batch is one record, of up to tens of megabytes.
        "spark.kryoserializer.buffer.max": "1g",
        # The first task of each executor fails, as Beam's Java file systems meet Spark's old Guava.
        "spark.task.maxFailures": "8",
    }
    if embedded:
        properties |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    return [
        *_job_server(options, SPARK, spark.spark_job_server_jar, target),
        *_workers(options, embedded),
        *(f"--job_server_jvm_properties=-D{key}={value}" for key, value in properties.items()),
        f"--spark_master_url=local[{_SLOTS}]",
        # By default Spark drops what does not fit in memory, and reads the logs again.
        "--storage_level=MEMORY_AND_DISK",
        _KEEP_WORKERS,
    ]


def prism_defaults(options: Any) -> list[str]:
    given = options.view_as(beam_options.PrismRunnerOptions).prism_location
    if not (prism := given or shutil.which("prism")):
        raise UsageError(
            "PrismRunner needs the prism program, on PATH or at --prism_location. Build it with "
            "`go install github.com/apache/beam/sdks/v2/go/cmd/prism@v2.78.0`."
        )
    return [f"--prism_location={prism}", *_workers(options, embedded=True)]


def _workers(options: Any, embedded: bool) -> list[str]:
    portable = options.view_as(beam_options.PortableOptions)
    if portable.environment_type:
        return []
    if not embedded:
        raise UsageError(
            "a cluster needs Python workers that have beamlogs. Run `beamlogs worker_pool` on each "
            "machine, and pass --environment_type EXTERNAL --environment_config 127.0.0.1:50000; "
            "or pass --environment_type DOCKER --environment_config IMAGE."
        )
    return ["--environment_type=EXTERNAL", f"--environment_config={start_worker_pool()[0]}"]


def _job_server(
    options: Any, server: JobServer, given: str | None, target: str, wants_beams: bool = False
) -> list[str]:
    if options.view_as(beam_options.PortableOptions).job_endpoint:
        return []
    java = options.view_as(beam_options.JobServerOptions).job_server_java_launcher
    if not shutil.which(java):
        raise UsageError(
            f"{server.engine}Runner needs Java 17, and `{java}` was not found. "
            "Install it, for example with `apt install openjdk-17-jre-headless maven`."
        )
    flag = f"--{server.engine.lower()}_job_server_jar"
    if given and "://" not in given and not os.path.isfile(given):
        raise UsageError(f"{flag}: there is no file {given}. Without the flag, one is fetched.")
    if given:
        jar = given
    elif not wants_beams and (server.jar.exists() or shutil.which("mvn")):
        jar = str(server.fetch())
    else:
        jar = _download(target, flag)
    return [f"{flag}={jar}", *(f"--job_server_jvm_properties={opens}" for opens in JAVA_OPENS)]


def _download(target: str, flag: str) -> str:
    try:
        return download_jar(target)
    except RuntimeError as error:
        raise UsageError(
            f"cannot download Beam's job server: {error}\nInstall Maven (`mvn`) and leave out "
            f"--flink_version, or pass a job server's jar with {flag}."
        ) from None
