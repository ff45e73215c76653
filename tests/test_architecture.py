"""Imports go one way, the public API is two short lists, and `--help` loads nothing slow."""

import ast
import inspect
import subprocess
import sys

import pytest

import beamlogs
import transforms
from tests.support import ROOT


def imported_by(package):
    for file in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from ((file.name, alias.name.partition(".")[0]) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield file.name, node.module.partition(".")[0]


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("beamlogs", {"apache_beam", "transforms", "pipelines", "tests"}),
        # Inside `transforms`, imports are relative.
        ("transforms", {"transforms", "pipelines", "tests"}),
        ("pipelines", {"tests"}),
    ],
)
def test_imports_go_one_way(package, forbidden):
    found = set(imported_by(package))
    assert found
    assert {(file, name) for file, name in found if name in forbidden} == set()


def test_pipelines_hold_no_dofns():
    assert [f.name for f in (ROOT / "pipelines").rglob("*.py") if "DoFn" in f.read_text()] == []


@pytest.mark.parametrize("package", [beamlogs, transforms])
def test_every_public_name_is_listed_and_documented(package):
    public = {
        name
        for name, value in vars(package).items()
        if not name.startswith("_") and (inspect.isclass(value) or inspect.isfunction(value))
    }
    assert public - {"Any"} <= set(package.__all__)
    for name in package.__all__:
        text = getattr(package, name).__doc__
        # A dataclass or named tuple with no docstring gets its signature as one.
        assert text and not text.startswith(f"{name}("), name


HELP = """
import contextlib, sys
from pipelines.cli.command import all_commands
from pipelines.cli.main import main
for command in all_commands():
    with contextlib.suppress(SystemExit):
        main([command, "--help"])
    assert main([command, "--no_such_flag"]) == 2
print(sorted({"apache_beam", "polars", "pyarrow", "numpy"} & set(sys.modules)))
"""


def test_help_and_unknown_flags_import_nothing_slow():
    done = subprocess.run([sys.executable, "-c", HELP], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "usage: beamlogs sessions" in done.stdout
    assert done.stdout.splitlines()[-1] == "[]"


def test_the_public_names_are_these():
    """A name may be added here, and never taken away."""
    assert set(beamlogs.__all__) == {
        *("BeamlogsError", "ParseOptions", "Processor", "RunFailed", "Selection", "UsageError")
    }
    assert set(transforms.__all__) == {
        *("AnonymizeIps", "CountLevels", "CountPlaces", "FoldRoutes", "FromRows", "Funnel"),
        *("FunnelTables", "GeoLookup", "Histogram", "Logs", "PageEdges", "PageGraph", "ParseLines"),
        *("Process", "Processed", "RangeJoin", "ReadLogs", "Replay", "Replayed", "SelectRecords"),
        *("Sessionize", "ToRows", "WriteTables", "AddColumns", "Where"),
    }
