"""Defaults that once lost data or gave wrong figures, through the command line alone."""

import os
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.stores import ingest_command, paths, stored
from tests.support import hit


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def changed_at(log, time):
    os.utime(log, (time.timestamp(),) * 2)
    return log


def test_a_reject_moves_to_its_table_once_a_flag_reads_it(write_log, store):
    log = write_log([hit(), "2024-03-05 10:00:01~ERROR~failed"])
    for flags in ([], ["--log_format", r"^(?P<time>\S+ \S+)~(?P<level>\w+)~(?P<message>.*)$"]):
        assert ingest_command(log, "--store", store, *flags).status == 0
    assert (stored(store, "events").height, stored(store, "rejects").height) == (1, 0)


def test_keep_spares_a_recent_log_that_has_only_times_of_day(write_log, store):
    log = write_log([f"{clock}.000 [main] INFO  a.Shop - Up" for clock in ("23:59:00", "00:01:00")])
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(2)
    changed_at(log, midnight + timedelta(minutes=1))
    assert ingest_command(log, "--store", store, "--keep", "30d").status == 0
    times = stored(store, "events").sort("offset")["time"].to_list()
    assert times == [midnight + timedelta(minutes=n) for n in (-1, 1)]


def test_the_store_of_a_private_log_is_private(write_log, store):
    (log := write_log([hit()])).chmod(0o600)
    assert ingest_command(log, "--store", store).status == 0
    assert [path for path in (store, *store.rglob("*")) if path.stat().st_mode & 0o077] == []


def test_a_reverse_name_is_masked_at_its_start(run, write_log):
    log = write_log(["2024-03-05 10:00:00 INFO asked for 77.100.51.198.in-addr.arpa"])
    result = run("parse", "--input", log, "--anonymize_ip")
    assert result.rows("events", "message") == [("asked for 0.100.51.198.in-addr.arpa",)]


def test_a_log_that_lost_its_start_is_not_stored_again(write_log, store):
    lines = [hit(n, f"/{n:02}") for n in range(30)]
    for part in (lines[:20], lines[10:]):
        assert ingest_command(write_log(part), "--store", store).status == 0
    assert paths(store) == [f"/{n:02}" for n in range(30)]


def test_the_repeated_hour_is_two_hours(run, write_log):
    zone, start = ZoneInfo("America/New_York"), datetime(2024, 11, 3, 4, tzinfo=UTC)
    times = [start + timedelta(minutes=20 * n) for n in range(12)]
    log = write_log([f"{time.astimezone(zone):%F %T} ERROR failed" for time in times])
    result = run("parse", "--input", changed_at(log, times[-1]), "--log_timezone", zone.key)
    assert result.table("events").sort("offset")["time"].to_list() == times


@pytest.mark.parametrize("command", [["compare", "--at", "2024-03-05 10:30"], ["report"]])
def test_long_messages_end_no_run(command, run, write_log):
    words = " ".join(f"{a}{b}x" for a in "bcdfghjklm" for b in "aeiouyr")
    lines = [
        f"2024-03-05 10:{minute:02}:00 ERROR job {early} {words} {last}"
        for minute in range(60)
        for early, last in (("bob", "x"), ("bob", "y"), ("7", "z"))
    ]
    result = run(*command, "--input", write_log(lines))
    assert result.status == 0, result.err


def test_a_coloured_line_in_syslog_with_no_stamp_ends_no_run(run, write_log):
    result = run("parse", "--input", write_log(["<11>1 - web1 shop - - - done\x1b[0m"]))
    assert result.status == 0, result.err
    assert result.rows("events", "message") == [("done",)]
