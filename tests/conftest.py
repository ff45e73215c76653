import gzip
import ipaddress
import os
import socket

import pytest
from hypothesis import HealthCheck, settings

from beamlogs.generate.access import access_log
from beamlogs.generate.log import write_log as write_chunks
from tests import abusers, support

# Stamps with no offset are read in the machine's zone, also by the processes that tests start.
os.environ["TZ"] = "UTC"
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Fail a test that looks up, or connects to, anything but loopback."""

    def check(host):
        if host not in (None, "localhost", socket.gethostname()):
            assert ipaddress.ip_address(host).is_loopback, f"a test reached for {host}"

    connect, look_up = socket.socket.connect, socket.getaddrinfo

    def checked_connect(self, address):
        if self.family != socket.AF_UNIX:
            check(address[0])
        return connect(self, address)

    def checked_look_up(host, *args, **kwargs):
        check(host)
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket.socket, "connect", checked_connect)
    monkeypatch.setattr(socket, "getaddrinfo", checked_look_up)


@pytest.fixture
def run(tmp_path):
    """Run a command in this process: `run("histogram", "--input", log).rows("histogram")`."""
    return lambda *args: support.run_command(tmp_path / "out", *args)


@pytest.fixture
def write_log(tmp_path):
    """Write lines, or bytes, to a file in a folder of logs, and give its path."""

    def write(content, name="access.log"):
        path = tmp_path / "logs" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else support.as_bytes(content))
        return path

    return write


@pytest.fixture(scope="session")
def awkward_logs(tmp_path_factory):
    """A folder with a file large enough to split, rejects, a damaged archive and abusers."""
    folder = tmp_path_factory.mktemp("logs")
    write_chunks(access_log(40_000, seed=3, days=3, public=False), str(folder / "large.log"), "")
    sample = (support.SAMPLE / "access.log").read_bytes()
    (folder / "bad.log").write_bytes(sample[: sample.index(b"\n", 9000)] + b"\nnot a log line\n\n")
    (folder / "cut.log.gz").write_bytes(gzip.compress(sample, mtime=0)[:20_000])
    (folder / "abusers.log").write_text("".join(f"{line}\n" for line in abusers.one_of_each()))
    return folder


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    from tests.buckets import serve_s3

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with serve_s3(tmp_path_factory.mktemp("s3")) as server:
            yield server


@pytest.fixture(params=["scanner", "no scanner"])
def with_and_without_scanner(request, monkeypatch):
    """For the numbering of texts and rows, which has a slower way for an install without Rust."""
    if request.param == "no scanner":
        for module in ("distinct", "groups"):
            monkeypatch.setattr(f"beamlogs.engine.{module}.HAS_SCANNER", False)
