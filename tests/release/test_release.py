"""What worked with the last release, and what was stored with it, works today."""

import inspect
import shutil

import pytest
from polars.testing import assert_frame_equal

from beamlogs import Results
from pipelines.cli.command import all_commands
from pipelines.cli.settings import read_settings
from tests.engines import fill_in, matrix_cases, unordered
from tests.release.code import ask, release
from tests.support import ROOT, Result, hit, run_command

_NO_DEFAULT = repr(inspect.Parameter.empty)
DEMO = [
    *("report", "--input", "{root}/sample/access.log", "{root}/sample/app.log"),
    *(
        "--geo_db",
        "{root}/sample/geo.csv",
        "--routes",
        "/product/:id",
        "/category/:name",
        "/blog/:post",
    ),
    *("--step", "/product/:id", "/cart", "/checkout", "POST /checkout", "/thank-you"),
]
STREAMS = [
    ["histogram"],
    [
        "histogram",
        "--routes",
        "/a/:id",
        "--anonymize_ip",
        "--geo_db",
        ROOT / "sample/geo.csv",
        "--by",
        "city",
    ],
    ["parse", "--partition_by", "day", "--output_format", "parquet", "--anonymize_ip"],
    ["sessions", "--since", "2024-03-05"],
    ["sessions", "--anonymize_ip", "--keep_query", "q"],
    ["log_types", "--pattern", "a", "--anonymize_ip"],
    ["process", "--processor", ROOT / "tests/release/declared.py:Paths"],
]


def test_every_name_takes_the_same_calls():
    today = ask(ROOT, "names")
    for name, before in ask(release(), "names").items():
        assert name in today
        now = {each[0]: each for each in today[name]}
        positional = [each for each in before if each[1] == "POSITIONAL_OR_KEYWORD"]
        assert [each[0] for each in today[name][: len(positional)]] == [p[0] for p in positional], (
            name
        )
        for parameter, _, default in before:
            assert default in (now.pop(parameter)[2], _NO_DEFAULT), (name, parameter)
        required = [
            k
            for k, (_, kind, default) in now.items()
            if default == _NO_DEFAULT and "VAR" not in kind
        ]
        assert not required, name


def test_every_flag_stays_with_its_default():
    before, today = ask(release(), "flags"), ask(ROOT, "flags")
    assert before.keys() <= today.keys()
    for name, flag in today.items():
        if name in before:
            assert (flag["default"], flag["many"]) == (
                before[name]["default"],
                before[name]["many"],
            ), name
            assert flag["required"] <= before[name]["required"], name
        elif any(each.startswith(name.split()[0] + " ") for each in before):
            assert not flag["required"], name


def test_its_configs_load():
    files = sorted(release().glob("configs/*.yaml"))
    assert files
    for file in files:
        args = ["--config", str(file), "--input", "logs", "--output", "out"]
        assert read_settings(all_commands()["histogram"], args)[0].input == ["logs"]


@pytest.fixture(scope="module")
def released_runs(awkward_logs, tmp_path_factory):
    """The release's own engine cases and its demo: the arguments and results of each."""
    cases = {
        k: fill_in(v, awkward_logs) for k, v in (matrix_cases(release()) | {"demo": DEMO}).items()
    }
    folder = tmp_path_factory.mktemp("released")
    lines = [
        [*args, "--output", folder / name, "--output_format", "parquet"]
        for name, args in cases.items()
    ]
    statuses = ask(release(), "run", *lines)
    assert set(statuses) <= {0, 3}, f"the release failed: {dict(zip(cases, statuses, strict=True))}"
    return {
        name: (args, Result(status, "", "", folder / name))
        for (name, args), status in zip(cases.items(), statuses, strict=True)
    }


def test_its_tables_are_todays_and_its_folders_are_replaced(released_runs, tmp_path, subtests):
    for name, (args, before) in released_runs.items():
        with subtests.test(name):
            folder = shutil.copytree(before.folder, tmp_path / name)
            assert Results(folder).summary() == before.summary
            today = run_command(folder, *args)
            assert today.status == before.status, today.err
            for key in (
                "lines",
                "records",
                "continued",
                "skipped",
                "rejected",
                "filtered",
                "formats",
            ):
                assert today.summary[key] == before.summary[key], key
            for table in before.summary["tables"]:
                expected = before.table(table)
                found = today.table(table).select(expected.columns)
                assert_frame_equal(unordered(found), unordered(expected), check_exact=True)


def test_a_streams_state_is_where_flink_looks_for_it(write_log, tmp_path):
    logs = write_log([hit(), "2024-03-05 10:00:00,250 - shop.cart - WARNING - Empty"]).parent
    flink = ["--streaming", "--runner", "FlinkRunner", "--job_endpoint", "127.0.0.1:9"]
    lines = [
        [*args, "--input", logs, "--output", tmp_path / str(n), *flink]
        for n, args in enumerate(STREAMS)
    ]
    before = ask(release(), "stateful_steps", *lines)
    for number in range(len(STREAMS)):
        # With results there, today's run must also accept the settings that the release stored.
        (tmp_path / f"{number}/summary.json").write_text("{}")
    resumed = ([*line, "--savepoint_path", "unused"] for line in lines)
    assert all(before)
    assert ask(ROOT, "stateful_steps", *resumed) == before
