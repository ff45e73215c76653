"""A standalone Spark cluster: a master, and one worker with two cores."""

from benchmarks.engines import spark_event_flags, spark_shuffles
from benchmarks.loopback import free_port, get_json
from pipelines.launch.job_servers import SPARK_VERSION
from tests.clusters.processes import pip_target, wait_for


class SparkCluster:
    def __init__(self, processes):
        self._processes, self._events = processes, processes.folder / "events"
        self._home = pip_target(f"pyspark=={SPARK_VERSION}") / "pyspark"
        port, page = free_port(), free_port()
        master = f"spark://127.0.0.1:{port}"
        self._start("master.Master", "--port", port, "--webui-port", page)
        room = ["--cores", 2, "--memory", "4g", "--work-dir", processes.folder / "work"]
        self._start("worker.Worker", *room, "--webui-port", free_port(), master)
        wait_for("the worker", lambda: get_json(page, "/json/")["cores"] == 2)
        self._events.mkdir()
        properties = ["spark.driver.host=127.0.0.1", "spark.executor.memory=3g"]
        self.args = [
            *("--spark_master_url", master, *spark_event_flags(self._events)),
            *(f"--job_server_jvm_properties=-D{each}" for each in properties),
        ]

    def _start(self, main, *args):
        command = ["bash", self._home / "bin" / "spark-class", f"org.apache.spark.deploy.{main}"]
        self._processes.start(
            main.partition(".")[0],
            [*command, "--host", "127.0.0.1", *args],
            SPARK_HOME=self._home,
            SPARK_LOCAL_IP="127.0.0.1",
        )

    def shuffles(self):
        return spark_shuffles(max(self._events.iterdir(), key=lambda file: file.stat().st_mtime))
