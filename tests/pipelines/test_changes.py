import contextlib
import io

import pytest
from polars.testing import assert_frame_equal

import beamlogs
from pipelines.cli.main import main
from tests.support import SAMPLE, hit

ODD = "/it's;$(x)"


@pytest.fixture
def log(write_log):
    """From 10:00 to 13:00. One page fails from 12:00 to 12:20."""
    pages = ["/", "/", "/a", "/", ODD]
    return write_log(
        hit(at, page := pages[at // 3 % 5], status=500 if page == ODD and at // 1200 == 6 else 200)
        for at in range(0, 3 * 3600, 3)
    )


def printed(*args):
    with contextlib.redirect_stdout(out := io.StringIO()):
        assert main(list(map(str, args))) == 0
    return out.getvalue()


def test_it_finds_the_incident_and_its_condition_can_be_pasted(log, run):
    result = run("compare", "--input", log)
    expected = beamlogs.compare_records(beamlogs.read(log))
    for table in ("changes", "comparison", "incidents"):
        assert_frame_equal(result.table(table), getattr(expected, table))
    ((condition, after),) = result.rows("changes", "condition", "after")
    assert (condition, after) == ("path = '/it''s;$(x)'", 80)
    assert "2024-03-05 12:00 to 12:20 UTC  errors" in result.out
    assert f"1. {condition}\n" in result.out
    assert beamlogs.read(log, where=condition)["path"].unique().to_list() == [ODD]


def test_a_quiet_window(log):
    assert "Nothing changed" in printed("compare", log, "--since", "11:00", "--until", "11:30")


def test_a_filter_does_not_shorten_what_the_logs_cover(log, run):
    result = run("compare", "--input", log, "--at", "12:00", "--where", "status = 500")
    assert result.rows("comparison", "measure", "before", "after")[0] == ("traffic", 0, 80)


def test_a_window_outside_the_logs_is_refused(log, run):
    result = run("compare", "--input", log, "--at", "15:00")
    assert result.status == 2
    assert "2024-03-05 15:00 to 15:30 UTC" in result.err
    assert "cover 2024-03-05 10:00 to 13:00 UTC" in result.err


def test_half_a_baseline_is_a_warning(log, run):
    result = run("compare", "--input", log, "--at", "10:15", "--output_format", "csv")
    assert "only part of the baseline" in result.summary["warnings"][0]
    assert "cannot be compared" in result.out


def test_patterns_account_for_every_event(run):
    result = run("patterns", "--input", SAMPLE / "app.log", "--assign", "--top", 2)
    patterns = result.table("patterns")
    events = beamlogs.read(SAMPLE / "app.log", table="events")
    assert_frame_equal(patterns, beamlogs.mine_patterns(events))
    counted = result.table("pattern_events")["pattern_id"].value_counts()
    assert dict(counted.rows()) == dict(patterns.select("pattern_id", "count").rows())
    assert "INFO   Request completed in <*> ms" in result.out
    assert f"and {patterns.height - 2} more" in result.out
