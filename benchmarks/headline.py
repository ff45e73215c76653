"""Whole commands beside DuckDB, GoAccess and Beam's import, on two workloads."""

import json
import os
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import mock

from . import logs
from .timing import Bench, Run, row

_WORKLOADS = {"shop": logs.generated, "long tail": logs.long_tail}
_SMALL = 1000


def peers(bench: Bench) -> None:
    """Only short runs are repeated, which keeps this part within a quarter of an hour."""
    shares: defaultdict[str, list[float]] = defaultdict(list)
    speeds = []
    for workload, make in _WORKLOADS.items():
        for job, lines in [("histogram", 4), ("sessions", 4), ("histogram", 1)]:
            name = f"`{job}`, {lines * bench.lines:,} lines"
            log = make(bench.folder, lines * bench.lines)
            repeats = bench.repeats if job == "histogram" else 1
            share = _beside_duckdb(bench, f"{name}, {workload}", job, log, repeats)
            shares[f"{name}, of DuckDB's time"].append(share)
        speeds.append(_beside_goaccess(bench, workload, make(bench.folder, bench.lines)))
        small = _beside_import(bench, workload, make(bench.folder, _SMALL))
        shares[f"`report`, {_SMALL:,} lines, of `import apache_beam`"].append(small)
    log = logs.long_tail(bench.folder, bench.lines, "json")
    _beside_duckdb(bench, "`histogram`, JSON lines", "histogram", log, 1)
    with mock.patch.dict(os.environ, BEAMLOGS_SCANNER="0"):
        log = logs.long_tail(bench.folder, bench.lines)
        _beside_duckdb(bench, "`histogram`, long tail, no scanner", "histogram", log, 1)
    for name, both in shares.items():
        print(f"| **Worse of the two:** {name} | | | {max(both):.2f} |")
    name = f"`report`, {bench.lines:,} lines, times GoAccess's speed"
    print(f"| **Worse of the two:** {name} | | | {min(speeds):.1f} |", flush=True)


def _in_turns(repeats: int, *timers: Callable[[], Run]) -> list[Run]:
    """Each one's median. They take turns, since a machine's speed drifts."""
    rounds = [[timer() for timer in timers] for _ in range(repeats)]
    return [
        Run(
            statistics.median(run.seconds for run in runs),
            max(run.megabytes for run in runs),
            runs[0].output,
        )
        for runs in zip(*rounds, strict=True)
    ]


def _beside_duckdb(bench: Bench, name: str, job: str, log: Path, repeats: int) -> float:
    logs.warm(log)
    timers = partial(bench.beamlogs, job, log), partial(bench.peer, "duckdb", job, log)
    ours, peer = _in_turns(repeats, *timers)
    assert peer.totals("") == ours.totals(job), "DuckDB gives another answer"
    row(name, ours, f"{ours.seconds / peer.seconds:.2f} of DuckDB's time")
    row("the same, DuckDB", peer)
    return ours.seconds / peer.seconds


def _beside_goaccess(bench: Bench, workload: str, log: Path) -> float:
    logs.warm(log)
    ours = bench.beamlogs("report", log)
    files = ["-o", "{output}/report.html", "-o", "{output}/report.json"]
    peer = bench.time(["goaccess", log, "--log-format=COMBINED", *files])
    general = json.loads((peer.output / "report.json").read_text())["general"]
    assert general["valid_requests"] == ours.summary["records"]
    speed = peer.seconds / ours.seconds
    row(f"`report`, {bench.lines:,} lines, {workload}", ours, f"{speed:.1f} times GoAccess's speed")
    row("the same, GoAccess", peer)
    return speed


def _beside_import(bench: Bench, workload: str, log: Path) -> float:
    importing = partial(bench.time, [sys.executable, "-c", "import apache_beam"])
    ours, peer = _in_turns(bench.repeats, partial(bench.beamlogs, "report", log), importing)
    share = ours.seconds / peer.seconds
    row(f"`report`, {_SMALL:,} lines, {workload}", ours, f"{share:.2f} of `import apache_beam`")
    return share
