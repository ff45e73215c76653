"""One run to a folder, on a disk and in a bucket."""

import contextlib
import json
import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from beamlogs import RunFailed, UsageError
from beamlogs.io import locks
from beamlogs.io.folder import OutputFolder
from beamlogs.io.found import FileGone
from beamlogs.io.storage import LocalStorage
from tests.buckets import serve_cloud_storage


@pytest.fixture(params=["disk", "s3"])
def place(request, tmp_path):
    if request.param == "disk":
        return LocalStorage(), str(tmp_path / "out")
    s3 = request.getfixturevalue("s3")
    return s3.storage(), f"{s3.bucket()}/out"


@contextlib.contextmanager
def held_by_another_process(folder):
    fork = multiprocessing.get_context("fork")
    ready = fork.Event()

    def hold():
        folder.hold()
        ready.set()
        time.sleep(60)

    other = fork.Process(target=hold)
    other.start()
    try:
        assert ready.wait(30)
        yield other.pid
    finally:
        other.kill()
        other.join()


def publish(folder, data):
    folder.publish([folder.stage(data, "hits", "hits")], "csv", {})


def test_a_second_run_is_refused_and_a_killed_one_leaves_the_folder_free(place):
    second = OutputFolder(*place)
    with held_by_another_process(OutputFolder(*place)) as process:
        with pytest.raises(UsageError, match=f"another run \\(process {process} on"):
            second.check_usable([])
        # A template's job has no process that holds the folder for it.
        with pytest.raises(RunFailed, match="another run"):
            publish(second, b"second")
    second.check_usable([])
    publish(second, b"second")
    private = second.path(".beamlogs")
    assert list(second.storage.walk(private)) == [f"{private}/files.json"]


def test_a_worker_that_publishes_frees_the_folder_though_the_launcher_lives(place):
    first, second = OutputFolder(*place), OutputFolder(*place)
    with held_by_another_process(first):
        publish(first, b"first")
        second.check_usable([])
    assert second.read("hits/part-00000.csv") == b"first"
    second.discard_staged()


def test_a_thread_may_start_again_after_a_failure_but_not_beside_another(place):
    failed, again = OutputFolder(*place), OutputFolder(*place)
    failed.check_usable([])
    again.check_usable([])
    with ThreadPoolExecutor() as pool, pytest.raises(UsageError, match="another run"):
        pool.submit(OutputFolder(*place).check_usable, []).result()
    again.discard_staged()


def test_runs_that_nothing_holds_publish_in_turn(tmp_path):
    def attempt(number):
        folder = OutputFolder(LocalStorage(), str(tmp_path))
        # The other's clearing up may take its parts away.
        with contextlib.suppress(RunFailed, OSError):
            parts = [folder.stage(b"%d" % number, "hits", "hits") for _ in range(20)]
            folder.publish(parts, "csv", {"run": number})

    with ThreadPoolExecutor(2) as pool:
        for first in range(0, 20, 2):
            list(pool.map(attempt, [first, first + 1]))
            winner = json.loads((tmp_path / "summary.json").read_text())["run"]
            assert [part.read_text() for part in tmp_path.glob("hits/*")] == [str(winner)] * 20


def test_a_lease_lasts_as_long_as_it_is_renewed(s3, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 1.5)
    storage, path = s3.storage(), f"{s3.bucket()}/lock"
    storage.write(path, b'{"run": "elsewhere", "renewed": %f}' % time.time())
    with locks.locked(storage, path, "mine", patience=10):
        time.sleep(2)
        assert locks.holder_of(storage, path).run == "mine"


def test_cloud_storage_is_read_and_written_by_generation(monkeypatch):
    with serve_cloud_storage(monkeypatch) as storage:
        path = "gs://bucket/logs/a[1].log"
        assert [storage.write_if(path, b"0123456789", None) for _ in range(2)] == [True, False]
        (found,) = storage.match("gs://bucket")
        assert storage.fetch(found, 2, 5) == b"234"
        assert [storage.write_if(path, b"other", found.version) for _ in range(2)] == [True, False]
        with pytest.raises(FileGone):
            storage.open_pinned(found).read()
        assert storage.open(path).read() == b"other"
        assert not storage.exists("gs://bucket/logs")
