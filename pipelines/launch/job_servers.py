"""The Java job servers through which Beam reaches Flink and Spark."""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from beamlogs import UsageError

# The newest release of Beam's Java runners that beamlogs has been tested with.
RUNNERS_VERSION = "2.77.0"
SPARK_VERSION = "3.5.10"
_LOGGER = "org.slf4j:slf4j-simple:2.0.16"


@dataclass(frozen=True)
class JobServer:
    engine: str
    main_class: str
    # Maven coordinates.
    libraries: tuple[str, ...]

    @property
    def jar(self) -> Path:
        cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        runner = "-".join(self.libraries[0].split(":")[1:])
        return Path(cache, "beamlogs", runner, "job-server.jar")

    def fetch(self) -> Path:
        """The job server's jar, put together with Maven the first time that it is needed."""
        if not self.jar.exists():
            print(f"Fetching Beam's {self.engine} runner with mvn, once...", file=sys.stderr)
            self.jar.parent.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.jar.parent.parent) as scratch:
                folder = Path(scratch, "server")
                folder.mkdir()
                self._copy_libraries(folder)
                self._write_jar(folder)
                # Another run may have finished first.
                if not self.jar.exists():
                    folder.rename(self.jar.parent)
        return self.jar

    def _copy_libraries(self, folder: Path) -> None:
        entry = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>"
        listed = "".join(
            f"<dependency>{entry.format(*library.split(':'))}</dependency>"
            for library in self.libraries
        )
        (folder / "pom.xml").write_text(
            f"<project><modelVersion>4.0.0</modelVersion>{entry.format('beamlogs', 'server', 1)}"
            f"<dependencies>{listed}</dependencies></project>"
        )
        goal = ["dependency:copy-dependencies", "-DoutputDirectory=lib", "-DincludeScope=runtime"]
        command = [shutil.which("mvn") or "mvn", "--quiet", "--batch-mode", *goal]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            errors = (line for line in done.stdout.splitlines() if "ERROR" in line)
            cause = next(errors, done.stderr)
            raise UsageError(
                f"mvn could not fetch Beam's {self.engine} runner: {cause}\n"
                f"Pass a job server's jar with --{self.engine.lower()}_job_server_jar."
            )

    def _write_jar(self, folder: Path) -> None:
        # A manifest's lines are short; one that starts with a space continues the one above.
        names = sorted(f"lib/{jar.name} " for jar in (folder / "lib").iterdir())
        path = "\n ".join(names)
        manifest = f"Manifest-Version: 1.0\nMain-Class: {self.main_class}\nClass-Path: \n {path}\n"
        with zipfile.ZipFile(folder / self.jar.name, "w") as jar:
            jar.writestr("META-INF/MANIFEST.MF", manifest)


FLINK = JobServer(
    "Flink",
    "org.apache.beam.runners.flink.FlinkJobServerDriver",
    (f"org.apache.beam:beam-runners-flink-1.20:{RUNNERS_VERSION}", _LOGGER),
)
SPARK = JobServer(
    "Spark",
    "org.apache.beam.runners.spark.SparkJobServerDriver",
    (
        f"org.apache.beam:beam-runners-spark-3:{RUNNERS_VERSION}",
        *(
            f"org.apache.spark:spark-{part}_2.12:{SPARK_VERSION}"
            for part in ("core", "sql", "streaming", "common-utils", "sql-api")
        ),
        # Beam and Spark bring different Jacksons, and the Scala module refuses a mix.
        "com.fasterxml.jackson.core:jackson-databind:2.18.3",
        "com.fasterxml.jackson.module:jackson-module-scala_2.12:2.18.3",
    ),
)

if __name__ == "__main__":
    for server in (FLINK, SPARK):
        print(server.fetch())
