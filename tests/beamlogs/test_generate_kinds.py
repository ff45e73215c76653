import os
import subprocess
import sys

import polars as pl
import pytest

from beamlogs import UsageError
from beamlogs.generate.app import app_log
from tests.support import ROOT, SAMPLE, as_bytes, parse

PATTERN = "([a-c][e-g][0-3]|[A-Z][5-9][f-w]){5,15}"


def content(chunks):
    return as_bytes(line for chunk in chunks for line in chunk)


@pytest.mark.parametrize("lines", [0, 1, 2, 7, 100])
def test_an_app_log_has_exactly_the_lines_asked_for(lines):
    assert {content(app_log(lines, seed, 1)).count(b"\n") for seed in range(30)} == {lines}


def test_an_app_log_parses_and_has_stack_traces():
    parsed = parse(content(app_log(20_000, 1, 7)))
    assert parsed.totals.rejected == 0
    assert parsed.totals.continued > 0
    assert parsed.totals.records + parsed.totals.continued == 20_000
    assert parsed.records["events"]["time"].is_sorted()
    assert set(parsed.records["events"]["level"]) == {"DEBUG", "INFO", "WARN", "ERROR"}


@pytest.mark.parametrize("pattern", [PATTERN, r"^id=\W\d+$", r"token [^a-z]{4}\s."])
def test_the_pattern_is_injected_at_the_rate(pattern):
    parsed = parse(content(app_log(20_000, 1, 7, pattern, 0.2)))
    assert parsed.totals.lines == 20_000
    matched = parsed.records["events"].select(pl.col("message").str.contains(pattern).mean())
    assert matched.item() == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize("pattern", ["(?=a)", r"a\nb", r"\p{Greek}", "a^b"])
def test_a_pattern_that_no_line_can_be_made_for_is_refused(pattern):
    with pytest.raises(UsageError, match="--pattern"):
        app_log(10, 0, 1, pattern, 0.5)


def test_a_seed_gives_the_same_log_in_every_process():
    command = "-m pipelines.generate --kind app --lines 50 --pattern_rate 1 --pattern [^a-z]\\W"
    logs = {
        subprocess.check_output(
            [sys.executable, *command.split()], cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(logs) == 1


def test_the_sample_is_what_the_generator_makes():
    made = content(app_log(3000, 1, 7, "ticket-[A-F][0-9]", 0.05))
    assert (SAMPLE / "app.log").read_bytes() == made
