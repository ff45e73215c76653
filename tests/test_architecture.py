"""Imports go one way, commands use the public API alone, and `--help` loads nothing slow."""

import ast
import graphlib
import importlib.util
import inspect
import re
import subprocess
import sys
from collections import defaultdict
from functools import cache

import pytest

import beamlogs
import transforms
from tests.support import ROOT

# Each package of the core imports only those before it.
LAYERS = [
    *("model", "engine", "formats", "parsing", "io", "columns", "analysis"),
    *("report", "explore", "replay", "processing", "streaming", "alerts", "generate", "api"),
]
PUBLIC = {"beamlogs": beamlogs.__all__, "beamlogs.transforms": transforms.__all__}
# With these, `cli` and `launch` run the commands' steps in the process or on Beam.
RUNNING = ("beamlogs.engine.", "beamlogs.api.", "beamlogs.columns.geo.", "beamlogs.transforms.flow")
# The modules that Beam's programming guide and API reference send users to.
BEAMS_API = re.compile(
    r"apache_beam(\.(pvalue|metrics|options(\.pipeline_options)?|utils\.(timestamp|windowed_value|shared)"
    r"|transforms(\.(window|userstate|timeutil))?"
    r"|io\.(filesystems?|iobase|watermark_estimators|aws\.s3io|gcp\.gcsio)))?"
)


@cache
def modules():
    files = (
        f for top in ("beamlogs", "transforms", "pipelines") for f in (ROOT / top).rglob("*.py")
    )
    return {
        ".".join(file.relative_to(ROOT).with_suffix("").parts): ast.parse(file.read_text())
        for file in files
    }


def _nodes(tree, with_hints):
    for node in ast.iter_child_nodes(tree):
        if with_hints or not (isinstance(node, ast.If) and "TYPE_CHECKING" in ast.dump(node.test)):
            yield node
            yield from _nodes(node, with_hints)


def imports(within, with_hints=True):
    """Each importing module, the module that it imports from, and the name, if any."""
    for module, tree in modules().items():
        for node in _nodes(tree, with_hints) if module.startswith(within) else ():
            if isinstance(node, ast.Import):
                yield from ((module, alias.name, None) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                name = "." * node.level + (node.module or "")
                source = importlib.util.resolve_name(name, module.rpartition(".")[0])
                for alias in node.names:
                    whole = f"{source}.{alias.name}"
                    yield (
                        (module, whole, None)
                        if whole in modules()
                        else (module, source, alias.name)
                    )


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("beamlogs", ("apache_beam", "transforms", "beamlogs.transforms", "pipelines", "tests")),
        ("transforms", ("pipelines", "tests")),
        # A user's project may have a `transforms` of its own.
        ("pipelines", ("transforms", "tests")),
    ],
)
def test_imports_go_one_way(package, forbidden):
    found = list(imports(package, with_hints=False))
    assert found
    assert [each for each in found if each[1].startswith(forbidden)] == []


def test_the_core_is_in_layers():
    def layer(module):
        name = [*module.split("."), ""][1]
        return LAYERS.index(name) if name in LAYERS else len(LAYERS)

    assert {init.parent.name for init in ROOT.glob("beamlogs/*/__init__.py")} <= set(LAYERS)
    ours = (each for each in imports("beamlogs") if each[1].startswith("beamlogs"))
    assert [each for each in ours if layer(each[1]) > layer(each[0])] == []


def test_no_import_goes_in_a_circle():
    order = graphlib.TopologicalSorter()
    for module, source, _ in imports("", with_hints=False):
        order.add(module.removesuffix(".__init__"), source)
    assert len(list(order.static_order())) > len(LAYERS)


def test_commands_use_only_what_a_user_can():
    def is_allowed(module, source, name):
        # The flags are checked, before anything slow is imported, as the options check them.
        reads_flags = source.startswith("beamlogs.model.")
        # A step is its transform, without the import of Beam.
        is_step = (name or "").removesuffix("Step") in transforms.__all__
        runs_steps = module.count(".") > 1 and source.startswith(RUNNING)
        loads = source == "beamlogs.processing.loading"
        return loads or reads_flags or is_step or runs_steps or name in PUBLIC.get(source, ())

    ours = [each for each in imports("pipelines", False) if each[1].startswith("beamlogs")]
    assert ours
    assert [each for each in ours if not is_allowed(*each)] == []


def test_commands_and_transforms_reach_for_nothing_private():
    reached = [
        f"{module}: {ast.unparse(node)}"
        for module, tree in modules().items()
        if module.startswith(("pipelines", "transforms")) and not module.endswith(".internals")
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and re.match(r"_(?!_|asdict|replace)", node.attr)
        and ast.unparse(node.value) not in ("self", "super()")
    ]
    assert reached == []


def test_one_module_of_each_package_touches_beams_internals():
    touching = {
        module
        for module, source, _ in imports("")
        if source.startswith("apache_beam") and not BEAMS_API.fullmatch(source)
    }
    assert touching == {"transforms.internals", "pipelines.launch.internals"}


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for module, tree in modules().items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(module)
    assert {name: each for name, each in homes.items() if len(each) > 1} == {}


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
