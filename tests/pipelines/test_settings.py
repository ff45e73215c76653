"""Flags and config files."""

from datetime import timedelta

import pytest

from beamlogs import UsageError
from pipelines.cli.beam_options import check_beam_values
from pipelines.cli.command import all_commands
from pipelines.cli.config import read_config
from pipelines.cli.settings import read_settings
from tests.support import ROOT, SAMPLE

NEEDED = ["--input", "logs", "--output", "out"]


@pytest.fixture
def read(tmp_path):
    def read(*args, config=None, command="histogram"):
        if config is not None:
            file = tmp_path / "config.yaml"
            file.write_bytes(config if isinstance(config, bytes) else config.encode())
            args = (*args, "--config", str(file))
        return read_settings(all_commands()[command], [*NEEDED, *args])

    return read


def test_a_flag_beats_the_file(read):
    config = "interval: 5m\nby: [status, method]\ntimezone: asia/tokyo\ninput: other\ngap: 1h"
    settings, _ = read("--by", "host", config=config)
    assert (settings.by, settings.input) == (["host"], ["logs"])
    assert (settings.interval, settings.timezone) == (timedelta(minutes=5), "Asia/Tokyo")


def test_a_typed_layout_beats_another_kind_in_the_file(read):
    settings, _ = read("--format", "combined", config="log_format: '%h %t'")
    assert (settings.format, settings.log_format) == ("combined", None)


@pytest.mark.parametrize(
    "config",
    [
        "output_format: tsv\nuntil: 10:30\n",
        "\ufeffOutput-Format: TSV\r\n\r\n--until: '10:30'  # late\r\nsince: NULL\r\n",
        '{"output_format": "tsv", "until": "10:30"}',
        "output_format: tsv\nuntil: 10:30\n".encode("utf-16"),
    ],
)
def test_a_config_as_people_save_it(read, config):
    typed, _ = read("--output-format=tsv", "--until", "10:30")
    assert vars(read(config=config)[0]) | {"config": None} == vars(typed)


def test_lists_may_have_commas(read):
    settings, _ = read("--asset_extensions", "css,js", "png", config="trusted_proxies: ::1, ::2")
    assert settings.asset_extensions == ["css", "js", "png"]
    assert settings.trusted_proxies == ["::1", "::2"]
    assert read(config="by: status, method")[0].by == ["status", "method"]


def test_a_block_of_yaml_adds_no_line_end(read):
    settings, _ = read(config="pattern: |\n  timed out\n", command="log_types")
    assert settings.pattern == "timed out"


@pytest.mark.parametrize(
    ("config", "typed", "passed"),
    [
        ("job_name: a", ["--job_name=b"], ["--job_name=b"]),
        ("experiments: [a, b]", [], ["--experiments=a", "--experiments=b"]),
        ("save_main_session: yes", [], ["--save_main_session"]),
        ("use_public_ips: false", [], ["--no_use_public_ips"]),
        ("use_public_ips: true", ["--no_use_public_ips"], ["--no_use_public_ips"]),
        ("dry_run: true", [], ["--dry_run=true"]),
        ("dry_run: false", [], []),
        ("object_reuse: true", [], ["--object_reuse"]),
    ],
)
def test_options_of_beam(read, config, typed, passed):
    assert read(*typed, config=config)[1] == passed


@pytest.mark.parametrize(
    ("args", "config", "message"),
    [
        ([], r'pattern: "\bdown\b"', "single quotes"),
        ([], r'pattern: "\d"', "single quotes"),
        (["--intervall", "1h"], None, "The nearest is '--interval'"),
        (["--temp_locaton=x"], None, "The nearest is '--temp_location'"),
        (["--gap", "1h"], None, "It belongs to: .*sessions"),
        (["-i", "x"], None, "unknown flag '-i'"),
        (["--bots", "include", "more.log"], None, "belongs to no flag"),
        (["--output_format", "json"], None, "The nearest is 'jsonl'"),
        (["--max_bad_records", "1,5"], None, "no whole number"),
        (["--config", "absent.yaml"], None, "cannot read the config"),
        ([], "timezon: UTC", "config key 'timezon'. The nearest is 'timezone'"),
        ([], "output-format: csv\noutput_format: tsv", "stands twice"),
        ([], "interval: [1h, 2h]", "takes one value"),
        ([], "interval = 1h", "must hold lines like"),
        ([], "exclude: *.txt", "Quote a value"),
        ([], "log_format: %h %t", "Quote a value"),
        ([], "by: [", "not valid YAML"),
    ],
)
def test_refusals(read, args, config, message):
    with pytest.raises(UsageError, match=message):
        read(*args, config=config)


def test_a_bad_value_for_beam_is_one_line(run):
    result = run("parse", "--input", SAMPLE / "access.log", "--direct_num_workers", "x")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "--direct_num_workers" in result.err


@pytest.mark.parametrize("file", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda f: f.name)
@pytest.mark.parametrize("command", ["parse", "histogram", "sessions"])
def test_every_shipped_config_loads(read, file, command):
    settings, beam_args = read(config=file.read_text(), command=command)
    check_beam_values(beam_args)
    assert settings.runner == read_config(str(file)).get("runner")


@pytest.mark.parametrize("command", ["parse", "histogram", "sessions"])
def test_the_reference_config_holds_the_defaults(read, command):
    settings, _ = read(config=(ROOT / "configs/reference.yaml").read_text(), command=command)
    assert vars(settings) | {"config": None} == vars(read(command=command)[0])


def test_the_minimal_config_runs(run, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert run("sessions", "--config", "configs/minimal.yaml").summary["records"] == 4000
