"""Embedded Flink and Spark: the time, and the bytes shuffled by each engine's own count."""

import json
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pipelines.launch.portable import EMBEDDED_FLINK

from .logs import generated
from .loopback import free_port, get_json
from .timing import Bench, row


def spark_shuffles(event_log: Path) -> list[list[tuple[int, int]]]:
    """For each stage that reads a shuffle, in order: each task's (records, bytes) from it."""
    stages = defaultdict(list)
    for event in map(json.loads, event_log.read_text().splitlines()):
        if event["Event"] == "SparkListenerTaskEnd":
            read = event["Task Metrics"]["Shuffle Read Metrics"]
            size = read["Local Bytes Read"] + read["Remote Bytes Read"]
            stages[event["Stage ID"]].append((read["Total Records Read"], size))
    return [tasks for _, tasks in sorted(stages.items()) if any(count for count, _ in tasks)]


def spark_event_flags(folder: Path) -> list[str]:
    properties = ["spark.eventLog.enabled=true", f"spark.eventLog.dir={folder.as_uri()}"]
    return [f"--job_server_jvm_properties=-D{each}" for each in properties]


@contextmanager
def _watch_spark(folder: Path, shuffled: dict[str, int]) -> Iterator[list[str]]:
    yield spark_event_flags(folder)
    (event_log,) = folder.glob("local-*")
    shuffled["all"] = sum(size for tasks in spark_shuffles(event_log) for _, size in tasks)


@contextmanager
def _watch_flink(folder: Path, shuffled: dict[str, int]) -> Iterator[list[str]]:
    """Embedded Flink keeps no record of a job, so it is asked while it runs."""
    port, done = free_port(), threading.Event()
    rest = f"rest.bind-port: {port}\nweb.refresh-interval: 100\n"
    (folder / "flink-conf.yaml").write_text(EMBEDDED_FLINK + rest)

    def poll() -> None:
        while not done.wait(0.2):
            # Before Flink is up, and after it is down.
            with suppress(OSError, LookupError):
                job = get_json(port, "/jobs")["jobs"][0]["id"]
                for stage in get_json(port, f"/jobs/{job}")["vertices"]:
                    if stage["name"].startswith("Group") and stage["status"] == "FINISHED":
                        shuffled[stage["id"]] = stage["metrics"]["read-bytes"]

    threading.Thread(target=poll, daemon=True).start()
    try:
        yield [f"--flink_conf_dir={folder}"]
    finally:
        done.set()


def engines(bench: Bench) -> None:
    log = generated(bench.folder, bench.lines)
    for engine, watch in (("Flink", _watch_flink), ("Spark", _watch_spark)):
        for job in ("histogram", "sessions"):
            shuffled: dict[str, int] = {}
            with tempfile.TemporaryDirectory() as folder, watch(Path(folder), shuffled) as flags:
                run = bench.beamlogs(job, log, "--runner", engine, *flags)
            assert shuffled and run.totals(job) == bench.beamlogs(job, log).totals(job)
            size = sum(shuffled.values()) / bench.lines
            row(f"`{job}` on {engine}", run, f"{size:.1f} bytes shuffled a line", memory=False)
