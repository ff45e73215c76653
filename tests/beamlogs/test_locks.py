"""One run to a folder, on a disk and in a bucket."""

import multiprocessing
import os
import signal
import time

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


def test_a_second_run_is_refused_until_the_first_ends(place):
    first, second = OutputFolder(*place), OutputFolder(*place)
    # It began before the first, with no process that waits for it, as a template's job does.
    unwatched = [second.stage(b"second", "hits", "hits")]
    with first.held():
        refusal = f"another run \\(process {os.getpid()} on"
        with pytest.raises(UsageError, match=refusal), second.held():
            pass
        with pytest.raises(UsageError, match=refusal):
            second.check_usable([])
        with pytest.raises(RunFailed, match=refusal):
            second.publish(unwatched, "csv", {})
        first.check_usable([])
        first.publish([first.stage(b"first", "hits", "hits")], "csv", {})
    with second.held():
        assert second.read("hits/part-00000.csv") == b"first"
    assert sorted(first.storage.walk(first.path(".beamlogs"))) == [
        first.path(".beamlogs/files.json")
    ]


def hold_and_die(folder):
    with folder.held():
        os.kill(os.getpid(), signal.SIGKILL)


def test_a_killed_run_leaves_the_folder_free(place):
    killed = multiprocessing.get_context("fork").Process(
        target=hold_and_die, args=[OutputFolder(*place)]
    )
    killed.start()
    killed.join()
    folder = OutputFolder(*place)
    assert folder.storage.exists(folder.path(".beamlogs/run.lock"))
    with folder.held():
        folder.check_usable([])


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
