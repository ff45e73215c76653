"""Publishing: what a rerun replaces, what it keeps, and what a crash leaves."""

import errno
import itertools
import json
import os
import shutil

import pytest

from beamlogs import RunFailed, UsageError
from beamlogs.io.folder import OutputFolder
from beamlogs.io.storage import LocalStorage

OLD = {"a": [b"old 0", b"old 1", b"old 2"], "gone": [b"old"]}
NEW = {"a": [b"new 0", b"new 1"], "b": [b"new"]}
FOREIGN = {"notes.txt": b"mine", "a/notes.txt": b"mine", "gone/part-00009.csv": b"mine"}


def stage(folder, tables):
    return [folder.stage(data, name, name, 1) for name, parts in tables.items() for data in parts]


def publish(root, tables):
    folder = OutputFolder(LocalStorage(), str(root))
    folder.publish(stage(folder, tables), "csv", {"tables": list(tables)})


def visible(root):
    files = {str(file.relative_to(root)): file for file in root.rglob("*") if file.is_file()}
    found = {name: file.read_bytes() for name, file in files.items() if name[0] != "."}
    return {name: json.loads(data) if ".json" in name else data for name, data in found.items()}


def complete(tables):
    parts = {
        f"{name}/part-{number:05}.csv": data
        for name, parts in tables.items()
        for number, data in enumerate(parts)
    }
    return {**parts, **FOREIGN, "summary.json": {"tables": list(tables)}}


@pytest.fixture
def root(tmp_path):
    publish(tmp_path / "out", OLD)
    for name, data in FOREIGN.items():
        (tmp_path / "out" / name).write_bytes(data)
    return tmp_path / "out"


def test_a_rerun_removes_stale_parts_and_nothing_else(root):
    publish(root, NEW)
    assert visible(root) == complete(NEW)
    assert [file.name for file in (root / ".beamlogs").iterdir()] == ["files.json"]


class Stopped(BaseException):
    pass


class Stopping(LocalStorage):
    """Stops for good after a number of changes to single files, as a killed process does."""

    def __init__(self, changes):
        self.left = changes

    def _count(self):
        self.left -= 1
        if self.left < 0:
            raise Stopped

    def write(self, path, data):
        self._count()
        super().write(path, data)

    def move(self, moves):
        for move in moves:
            self._count()
            super().move([move])

    def delete(self, paths, root):
        for path in paths:
            self._count()
            super().delete([path], root)


@pytest.mark.parametrize("then", ["retry", "rerun", "check"])
def test_a_stop_at_any_step_leaves_no_summary_beside_mixed_tables(root, tmp_path, then):
    summary, without_summary = {"tables": list(NEW)}, 0
    for changes in itertools.count():
        copy = shutil.copytree(root, tmp_path / str(changes))
        folder = OutputFolder(LocalStorage(), str(copy))
        staged = stage(folder, NEW)
        try:
            OutputFolder(Stopping(changes), folder.root, folder.run).publish(staged, "csv", summary)
            break
        except Stopped:
            left = visible(copy)
        assert "summary.json" not in left or left in (complete(OLD), complete(NEW))
        without_summary += "summary.json" not in left
        if then == "check":
            OutputFolder(LocalStorage(), str(copy)).check_usable([])
            assert visible(copy) in (complete(OLD), complete(NEW))
        if then == "retry":
            folder.publish(staged, "csv", summary)
        else:
            publish(copy, {"c": [b"other"]})
        assert visible(copy) == complete(NEW if then == "retry" else {"c": [b"other"]})
    assert without_summary > 5


class Failing(LocalStorage):
    """Fails one operation. With `stays_full`, every write after that fails too."""

    def __init__(self, number, stays_full, copies):
        self.left, self.stays_full, self.copies = number, stays_full, copies

    def _count(self, needs_room=False):
        self.left -= 1
        if self.left == -1 or (self.left < 0 and needs_room and self.stays_full):
            raise OSError(errno.ENOSPC, "No space left on device")

    def exists(self, path):
        self._count()
        return super().exists(path)

    def open(self, path):
        self._count()
        return super().open(path)

    def walk(self, folder):
        self._count()
        return super().walk(folder)

    def write(self, path, data):
        self._count(needs_room=True)
        super().write(path, data)

    def move(self, moves):
        for source, target in moves:
            self._count()
            if self.copies:
                # As a bucket does it, so that a failure can leave both.
                os.makedirs(os.path.dirname(target), exist_ok=True)
                shutil.copy(source, target)
                self._count()
            super().move([(source, target)])

    def delete(self, paths, root):
        for path in paths:
            self._count()
            super().delete([path], root)


@pytest.mark.parametrize("copies", [False, True])
@pytest.mark.parametrize("stays_full", [False, True])
def test_whichever_operation_fails_the_results_are_whole(root, tmp_path, stays_full, copies):
    outcomes = set()
    for number in itertools.count():
        copy = shutil.copytree(root, tmp_path / str(number))
        storage = Failing(number, stays_full, copies)
        folder = OutputFolder(storage, str(copy))
        try:
            folder.check_usable([])
            folder.publish(stage(folder, NEW), "csv", {"tables": list(NEW)})
            expected = NEW
        except (UsageError, RunFailed, OSError):
            folder.discard_staged()
            expected = OLD
        assert visible(copy) == complete(expected), number
        listed = set(OutputFolder(LocalStorage(), str(copy)).files())
        assert listed == set(complete(expected)) - set(FOREIGN), number
        folder.release()
        outcomes.add(expected is NEW)
        publish(copy, {"c": [b"next"]})
        assert visible(copy) == complete({"c": [b"next"]})
        assert [file.name for file in copy.glob(".beamlogs/**/*") if file.is_file()] == [
            "files.json"
        ]
        if storage.left >= 0:
            break
    assert number > 40 and outcomes == {False, True}


@pytest.mark.parametrize("name", ["summary.json", "a/part-00000.csv", "a"])
def test_a_foreign_file_in_the_way_is_refused_before_the_run(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(UsageError, match=f"{name} is not from beamlogs"):
        OutputFolder(LocalStorage(), str(tmp_path)).check_usable(["a/part-00000.csv"])


def test_a_clash_found_late_keeps_the_earlier_results(root):
    with pytest.raises(RunFailed, match=r"part-00009\.csv is not from beamlogs"):
        publish(root, {"gone": [b"new"] * 10})
    assert visible(root) == complete(OLD)


def test_a_damaged_list_of_files_is_named(root):
    (root / ".beamlogs/files.json").write_text("{")
    with pytest.raises(UsageError, match=r"files\.json is damaged"):
        OutputFolder(LocalStorage(), str(root)).check_usable([])
