"""Run a command on a real engine, as a user would, and compare two output folders."""

import json
import subprocess
import sys

import polars as pl
import yaml
from polars.testing import assert_frame_equal

from tests.support import ROOT, Result

ENGINES = ["Flink", "Spark", "Prism"]


def engine_args(engine):
    return ["--runner", f"{engine}Runner"]


def run_on(engine, folder, command, *args):
    """In a process of its own, so that the engine starts and stops with it."""
    common = ["--output", folder, "--output_format", "parquet", *engine_args(engine)]
    line = [sys.executable, "-m", f"pipelines.{command}", *map(str, [*common, *args])]
    done = subprocess.run(line, cwd=ROOT, capture_output=True, text=True, timeout=600, check=False)
    return Result(done.returncode, done.stdout, done.stderr, folder)


def matrix_cases(code=ROOT):
    """The arguments of each case in runners/cases, by name."""
    files = sorted((code / "tests" / "runners" / "cases").glob("*.yaml"))
    loaded = [yaml.load(file.read_text(), yaml.BaseLoader) for file in files]
    return {name: args for cases in loaded for name, args in cases.items()}


def fill_in(args, logs):
    return [arg.replace("{logs}", str(logs)).replace("{root}", str(ROOT)) for arg in args]


def unordered(table):
    return table.sort(table.select(pl.struct(pl.all()).struct.json_encode()).to_series())


def assert_same_results(found, expected):
    assert found.status == expected.status, found.err
    assert found.summary == expected.summary, json.dumps([found.summary, expected.summary])
    for name in expected.summary["tables"]:
        tables = [result.table(name) for result in (found, expected)]
        # A table of one part is sorted, so there the order must be the same as well.
        if any(len(list((r.folder / name).iterdir())) > 1 for r in (found, expected)):
            tables = map(unordered, tables)
        elif name == "processed":
            # A processor's rows stay as it yielded them, and its streams come in any order.
            tables = map(unordered, tables)
        assert_frame_equal(*tables, check_exact=True)
