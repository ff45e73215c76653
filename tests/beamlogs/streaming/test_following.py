"""Live input, read in the process."""

import gzip
import json
import os
import threading
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from beamlogs import Following, LiveInput, Query, Question, UsageError
from beamlogs.streaming import folder, live_file, pipe
from tests.support import T0, as_bytes, hit


def write(path, *seconds, mode="ab"):
    with path.open(mode) as file:
        file.write(as_bytes([hit(at) for at in seconds]))


def seconds_of(blocks):
    times = (time for block in blocks for rows in block.records.values() for time in rows["time"])
    return sorted(int((time - T0).total_seconds()) for time in times)


def follow(path, where=(), **more):
    query = Query(LiveInput(str(path)), Question(where=where))
    return Following(query, {"hits": ["status"], "events": ["message"]}, **more)


def news(blocks):
    """The blocks until the reader has caught up."""
    found = [next(blocks)]
    while found[-1].is_behind:
        found.append(next(blocks))
    return found


def rename(log):
    log.rename(f"{log}.1")


def date(log):
    log.rename(log.with_name("access-2024-03-05.log"))


def copy_and_truncate(log):
    log.with_name("access.log-20240305").write_bytes(log.read_bytes())
    log.write_bytes(b"")


def compress(log):
    log.with_name("access.log.1.gz").write_bytes(gzip.compress(log.read_bytes()))
    log.unlink()


@pytest.mark.parametrize("rotate", [rename, date, copy_and_truncate, compress])
@pytest.mark.parametrize(
    ("name", "restarts"), [("", False), ("access.log", True), ("*.log", False)]
)
def test_each_line_comes_once_through_a_rotation(tmp_path, monkeypatch, rotate, name, restarts):
    monkeypatch.setattr(live_file, "_MOST_CHECKED", 0 if restarts else 1 << 20)
    write(log := tmp_path / "access.log", *range(300))
    (tmp_path / "access.log.2.gz").write_bytes(gzip.compress(as_bytes([hit(-1)] * 300)))
    reader = follow(tmp_path / name)
    blocks = iter(reader)
    write(log, 300)
    assert seconds_of(news(blocks)) == [300]
    write(log, 301)
    (tmp_path / "access.log.2.gz").rename(tmp_path / "access.log.3.gz")
    rotate(log)
    write(log, 302)
    if restarts:
        blocks = iter(follow(tmp_path / name, start=json.loads(json.dumps(reader.position))))
    assert seconds_of(news(blocks)) == [301, 302]


def test_from_cron_it_reads_what_is_new_and_ends(tmp_path):
    write(log := tmp_path / "access.log", 9000, 9001, 0)
    first = follow(log, start="start", follow=False)
    assert seconds_of(first) == [0, 9000, 9001]
    write(log, 1)
    assert seconds_of(follow(log, start=first.position, follow=False)) == [1]


def test_an_object_that_is_replaced_by_a_longer_or_packed_one(s3, monkeypatch):
    bucket, objects, start = s3.bucket(), s3.storage(), "start"
    monkeypatch.setattr("beamlogs.io.storages.storage_for", lambda path: objects)
    for stop, name, pack in [(300, "a", bytes), (600, "a", bytes), (900, "a.gz", gzip.compress)]:
        objects.write(f"{bucket}/{name}", pack(as_bytes(map(hit, range(stop)))))
        reader = follow(bucket, start=start, follow=False)
        assert seconds_of(reader) == list(range(stop - 300, stop))
        start = reader.position


def test_a_time_passes_over_the_files_that_are_older(tmp_path):
    write(tmp_path / "old.log", 0)
    write(tmp_path / "new.log", 1)
    os.utime(tmp_path / "old.log", (1000, 1000))
    start = datetime.now(UTC) - timedelta(hours=1)
    assert seconds_of(follow(tmp_path, start=start, follow=False)) == [1]


def test_half_a_line_waits_for_its_writer(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "_SETTLED_SECONDS", 0)
    log, text = tmp_path / "access.log", as_bytes([hit(0), hit(1)])
    log.write_bytes(text[:-20])
    reader = follow(log)
    blocks = iter(reader)
    assert seconds_of(news(blocks)) == []
    log.write_bytes(text)
    assert (seconds_of(news(blocks)), reader.totals.lines) == ([1], 1)


def test_bad_lines_are_counted_and_observers_see_all(tmp_path):
    class Observer(list):
        wanted, __call__ = {"hits": ["route"]}, list.append

    (log := tmp_path / "access.log").write_bytes(b"\xff no log\n" * 5000)
    reader = follow(log, "status = 500", start="start", observers=[seen := Observer()])
    lines = [hit(0), hit(1, status=500), hit(2, status=500)]
    with log.open("ab") as file:
        file.write(as_bytes(lines))
    blocks = news(iter(reader))
    assert len(seen) == len(blocks)
    assert (reader.totals.rejected, reader.totals.filtered) == (5000, {"where": 1})
    (block,) = (each for each in blocks if each.records)
    assert "route" in block.records["hits"].columns
    assert block.lines()["line"].to_list() == lines[1:]
    assert block.lines(block.records["hits"][1:])["line"].to_list() == lines[2:]


def test_a_pipe_is_read_to_its_end_with_whole_traces(tmp_path, monkeypatch):
    monkeypatch.setattr(pipe, "LIVE_BLOCK_BYTES", 5000)
    os.mkfifo(fifo := tmp_path / "fifo")
    entry = "2024-03-05 10:00:00,000 ERROR [main] a.B - failed\n" + "\tat a.B.c(B.java:1)\n" * 9
    threading.Thread(target=fifo.write_text, args=[entry * 1000]).start()
    reader = follow(fifo)
    lines = pl.concat(block.lines() for block in reader)["line"]
    assert lines.to_list() == [entry.rstrip()] * 1000
    assert reader.position["state"]["cursors"] == {}


def test_a_folder_may_be_empty_but_must_be_there(tmp_path):
    blocks = iter(follow(tmp_path))
    write(tmp_path / "access.log", 0)
    assert seconds_of(news(blocks)) == [0]
    with pytest.raises(UsageError, match="no folder"):
        follow(tmp_path / "missing")
