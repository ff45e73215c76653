"""The commands with --follow, as a user runs them."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import beamlogs
from beamlogs.analysis.measures import Measures
from beamlogs.analysis.sliding import SlidingCounts
from beamlogs.model.tables import HITS
from pipelines.cli import live_ingest
from pipelines.cli.main import main
from tests.support import ROOT, T0, as_bytes, hit, parse


class Watcher:
    def __init__(self, process):
        self.process, self._lines = process, queue.Queue()
        threading.Thread(target=lambda: [*map(self._lines.put, process.stdout)]).start()

    def line(self):
        return self._lines.get(timeout=120).rstrip("\n")

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        return self.process.wait(120)


@contextlib.contextmanager
def watching(*args):
    command = [sys.executable, "-m", "beamlogs", *map(str, args), "--follow"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Watcher(process)
        finally:
            process.kill()
            process.wait()


def append(log, *lines):
    with log.open("ab") as file:
        file.write(as_bytes(lines))


@pytest.fixture
def piped(tmp_path):
    def feed(*parts):
        """Each part is lines, or a function to call between them."""
        os.mkfifo(fifo := tmp_path / "fifo")

        def write():
            with fifo.open("wb", buffering=0) as pipe:
                for part in parts:
                    part() if callable(part) else pipe.write(as_bytes(part))

        threading.Thread(target=write, daemon=True).start()
        return str(fifo)

    return feed


def test_search_prints_new_lines_through_a_rotation(write_log):
    log = write_log([hit(0, status=500), hit(1, status=500), hit(2)])
    with watching("search", log, "--where", "status >= 500", "--last", 1) as search:
        assert search.line() == hit(1, status=500)
        append(log, "no log line", hit(3), hit(4, status=502))
        log.rename(f"{log}.1")
        assert search.line() == hit(4, status=502)
        append(log, hit(5, status=503))
        assert search.line() == hit(5, status=503)
        assert search.stop(signal.SIGTERM) == 0


def test_search_ends_with_its_pipe_or_at_its_limit(piped, capsys):
    flags = ["--follow", "--limit", "2", "--output_format", "csv", "--anonymize_ip"]
    assert main(["search", piped([hit(n, client="198.51.100.7") for n in range(3)]), *flags]) == 0
    rows = pl.read_csv(capsys.readouterr().out.encode())
    assert rows["line"].to_list() == [hit(n, client="198.51.100.0") for n in range(2)]


def test_top_counts_only_its_window(piped, capsys):
    now = datetime.now(UTC)
    lines = [hit(now - timedelta(hours=1), "/old"), hit(now, "/a/1"), hit(now, "/a/2", status=500)]
    flags = ["--routes", "/a/{id}", "--measure", "hits", "error_rate", "--output", "-"]
    assert main(["top", piped(lines), "--follow", *flags, "--output_format", "jsonl"]) == 0
    row = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert row.pop("as_of") and row == {"path": "/a/{id}", "hits": 2, "error_rate": 0.5}


def test_a_window_slides():
    measures = Measures(["hits", "visitors"])
    window = SlidingCounts(measures, HITS)
    for seconds in ([0, 100], [100, 299]):
        hits = parse([hit(at, client=f"198.51.100.{at // 100}") for at in seconds]).records["hits"]
        window.add(hits, T0, T0 + timedelta(minutes=5))
    for since, expected in ((0, (4, 3)), (100, (3, 2)), (101, (1, 1)), (300, (0, 0))):
        window.slide(T0 + timedelta(seconds=since))
        assert measures.finish(window.counts()).row(0) == expected


@pytest.mark.parametrize("flags", [["--output", "out"], ["--until", "1m"], ["--runner", "flink"]])
def test_what_needs_an_end_is_refused(write_log, flags):
    assert main(["top", str(write_log([hit()])), "--follow", *flags]) == 2


def test_ingest_commits_when_it_is_stopped(write_log, tmp_path):
    log, store = write_log([hit(0)]), tmp_path / "store"
    with watching("ingest", log, "--store", store) as ingest:
        while ingest.line() != "Added 1 hit.":
            pass
        append(log, hit(1), *["no log line"] * 50)
        log.rename(f"{log}.1")
        append(log, hit(2))
        assert ingest.stop(signal.SIGTERM) == 0
    assert [(time - T0).seconds for time in beamlogs.read(store)["time"].sort()] == [0, 1, 2]


def test_a_killed_ingest_takes_the_rotations_that_it_missed(write_log, tmp_path):
    log, store = write_log([]), tmp_path / "store"
    os.utime(write_log([hit(9)], "access.log.2"), (1000, 1000))
    with watching("ingest", log, "--store", store) as ingest:
        assert ingest.line() == "Added nothing."
        append(log, hit(0))
    log.rename(f"{log}.1")
    append(log, hit(1))
    with watching("ingest", log, "--store", store) as ingest:
        while not (line := ingest.line()).startswith("Added"):
            pass
    assert line == "Added 2 hits."


def test_ingest_stores_a_pipe_while_it_is_open(piped, tmp_path, monkeypatch):
    monkeypatch.setattr(live_ingest, "COMMIT_SECONDS", 0)
    added, store = threading.Event(), str(tmp_path / "store")
    monkeypatch.setattr("pipelines.ingest._show", lambda *_: added.set())
    pipe = piped([hit(0), hit(1)], lambda: added.wait(120), [hit(1), hit(2)])
    assert main(["ingest", pipe, "--store", store, "--follow"]) == 0
    assert beamlogs.read(store).select("source", "offset").sort("offset").rows() == [
        (pipe, number * len(as_bytes([hit()]))) for number in range(4)
    ]


@pytest.mark.parametrize(("flags", "status"), [([], 1), (["--max_bad_records", "30"], 0)])
def test_a_pipe_that_ends_is_held_to_the_budget(piped, capsys, flags, status):
    assert main(["search", piped([hit(), *["junk"] * 30]), "--follow", *flags]) == status
    assert ("too many bad records" in capsys.readouterr().err) == bool(status)


def test_ingest_stores_a_pipe_of_too_many_rejects_and_then_fails(piped, tmp_path, capsys):
    store = str(tmp_path / "store")
    assert main(["ingest", piped([hit(), *["junk"] * 30]), "--store", store, "--follow"]) == 1
    assert "too many bad records" in capsys.readouterr().err
    assert beamlogs.read(store, table="rejects").height == 30


def test_explore_ends_at_a_signal_that_comes_just_before_it_serves(write_log, monkeypatch):
    served = []
    monkeypatch.setattr("pipelines.explore._tell", lambda _: signal.raise_signal(signal.SIGTERM))
    monkeypatch.setattr(beamlogs.Explorer, "serve", served.append)
    assert main(["explore", str(write_log([hit()])), "--follow", "--no_browser"]) == 0
    assert served == []
