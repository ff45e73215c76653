"""A standalone Flink cluster: a job manager and two task managers, with one slot each."""

from benchmarks.loopback import free_port, get_json
from pipelines.launch.portable import JAVA_OPENS
from tests.clusters.processes import kill, pip_target, wait_for

_CONFIG = """\
jobmanager.rpc.address: 127.0.0.1
jobmanager.rpc.port: {rpc}
jobmanager.bind-host: 127.0.0.1
rest.address: 127.0.0.1
rest.bind-address: 127.0.0.1
rest.port: {rest}
taskmanager.host: 127.0.0.1
taskmanager.bind-host: 127.0.0.1
taskmanager.numberOfTaskSlots: 1
taskmanager.cpu.cores: 1
taskmanager.memory.framework.heap.size: 128m
taskmanager.memory.framework.off-heap.size: 128m
taskmanager.memory.task.heap.size: 1500m
taskmanager.memory.task.off-heap.size: 512m
taskmanager.memory.managed.size: 768m
taskmanager.memory.network.min: 256m
taskmanager.memory.network.max: 256m
taskmanager.memory.jvm-metaspace.size: 512m
taskmanager.memory.jvm-overhead.min: 256m
taskmanager.memory.jvm-overhead.max: 256m
restart-strategy.type: exponential-delay
restart-strategy.exponential-delay.initial-backoff: 5 s
restart-strategy.exponential-delay.attempts-before-reset-backoff: 5
io.tmp.dirs: {folder}
metrics.fetcher.update-interval: 500
web.refresh-interval: 200
"""
_RUNTIME = "org.apache.flink.runtime"


class FlinkCluster:
    def __init__(self, processes):
        self._processes, self.port = processes, free_port()
        self._lib = pip_target("apache-flink-libraries==1.20.3") / "pyflink" / "lib"
        config = _CONFIG.format(rpc=free_port(), rest=self.port, folder=processes.folder)
        (processes.folder / "flink-conf.yaml").write_text(config)
        self._start("jobmanager", f"{_RUNTIME}.entrypoint.StandaloneSessionClusterEntrypoint")
        self._task_managers = [self._start_task_manager(number) for number in (1, 2)]
        wait_for("two slots", lambda: self.get("/overview")["slots-total"] == 2)
        self.args = ["--flink_master", f"127.0.0.1:{self.port}", "--parallelism", "2"]

    def _start(self, name, main):
        java = ["java", "-Xmx2g", *JAVA_OPENS, "-cp", f"{self._lib}/*", main]
        return self._processes.start(name, [*java, "--configDir", self._processes.folder])

    def _start_task_manager(self, number):
        return self._start(f"taskmanager{number}", f"{_RUNTIME}.taskexecutor.TaskManagerRunner")

    def get(self, path):
        return get_json(self.port, path)

    def last_job(self):
        jobs = sorted(self.get("/jobs/overview")["jobs"], key=lambda job: job["start-time"])
        return f"/jobs/{jobs[-1]['jid']}" if jobs else None

    def stage(self, name):
        """The subtasks of the last job's first stage that has this in its name."""
        job = self.last_job()
        vertices = self.get(job)["vertices"] if job else []
        found = [vertex["id"] for vertex in vertices if name in vertex["name"]]
        return self.get(f"{job}/vertices/{found[0]}")["subtasks"] if found else []

    def is_running(self, name):
        return sum(task["status"] == "RUNNING" for task in self.stage(name)) == 2

    def replace_a_task_manager(self):
        kill(self._task_managers.pop(0))
        self._task_managers.append(self._start_task_manager(3))

    def attempts(self, name):
        return max(task["attempt"] for task in self.stage(name)) + 1

    def records_by_task(self, name):
        return [task["metrics"]["read-records"] for task in self.stage(name)]

    def shuffled_bytes(self, name):
        return sum(task["metrics"]["read-bytes"] for task in self.stage(name))
