"""Stamps that lack an offset or a date, in files, stores and streams."""

import gzip
import os
import pickle
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

import beamlogs
from beamlogs import ParseOptions
from beamlogs.model import zones
from beamlogs.parsing.parser import Parser
from pipelines.cli.main import main
from tests.beamlogs.parsing.reading import read
from tests.beamlogs.streaming import watch as watching
from tests.support import T0, as_bytes, hit

pytestmark = pytest.mark.filterwarnings("ignore:some stamps")
BERLIN, NEW_YORK = "Europe/Berlin", "America/New_York"
FULL, NO_YEAR, CLOCK = "%Y-%m-%d %H:%M:%S INFO", "%b %d %H:%M:%S web1 app[7]:", "%H:%M:%S.000 INFO"
CLOCKS_BACK = datetime(2024, 10, 27, 1, tzinfo=UTC)
CUTS = pytest.mark.parametrize(
    ("size", "pack"), [(1 << 20, bytes), (700, bytes), (900, gzip.compress)]
)


@pytest.fixture
def machine_in(monkeypatch):
    yield lambda zone: monkeypatch.setenv("TZ", zone)
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def log(write_log):
    """Write the times as a clock in `zone` shows them. The file changed `after` the newest."""

    def write(times, zone="UTC", layout=FULL, after=0, name="app.log", pack=bytes):
        lines = [
            f"{each.astimezone(ZoneInfo(zone)):{layout}} Step {n}" for n, each in enumerate(times)
        ]
        path = write_log(pack(as_bytes(lines)), name)
        os.utime(path, (max(times).timestamp() + after,) * 2)
        return path

    return write


def every(minutes, count, start=T0):
    return [start + timedelta(minutes=minutes * n) for n in range(count)]


def times_in(path, size=1 << 20, **options):
    return read(path, "events", size, **options)[0]["time"].to_list()


@pytest.mark.parametrize("layout", [FULL, NO_YEAR, CLOCK])
@pytest.mark.parametrize("machine", [BERLIN, NEW_YORK, "Asia/Kolkata"])
@pytest.mark.parametrize("in_utc", [False, True])
def test_the_last_change_shows_the_zone(machine_in, log, machine, in_utc, layout):
    machine_in(machine)
    events, totals = read(log(every(50, 40), "UTC" if in_utc else machine, layout), "events")
    assert events["time"].to_list() == every(50, 40)
    assert any(machine in warning for warning in totals.warnings) != in_utc


def test_a_copy_is_in_the_zone_of_its_rotation_or_else_of_the_machine(machine_in, log):
    machine_in(BERLIN)
    log(every(1, 3), "UTC", after=9e5, name="a.log.2.gz", pack=gzip.compress)
    log(every(1, 3), BERLIN, after=9e5, name="b.log")
    folder = log(every(1, 3, T0 + timedelta(1)), "UTC", name="a.log").parent
    assert sorted(times_in(folder)) == sorted(every(1, 3) * 2 + every(1, 3, T0 + timedelta(1)))


def test_the_flag_beats_the_machine_and_the_file(machine_in, log):
    machine_in(BERLIN)
    assert times_in(log([T0]), log_timezone="Asia/Tokyo") == [T0 - timedelta(hours=9)]


def test_stamps_with_an_offset_take_no_guess(machine_in, write_log):
    machine_in(BERLIN)
    hits, totals = read(write_log([hit(CLOCKS_BACK - timedelta(minutes=n)) for n in (5, 50)]))
    assert (hits["time"].max() < CLOCKS_BACK, totals.warnings) == (True, set())


@pytest.mark.parametrize("zone", [BERLIN, NEW_YORK])
def test_the_last_hour_is_one_hour_on_any_machine(machine_in, log, capsys, zone):
    machine_in(zone)
    path = log(every(10, 60, datetime.now(UTC) - timedelta(minutes=591)), zone)
    assert main(["top", str(path), "--since", "1h", "--by", "none", "--output", "-"]) == 0
    out, err = capsys.readouterr()
    assert (out, f"taken in {zone}" in err) == ("count\n6\n", True)


def test_workers_keep_the_launchers_zone(machine_in):
    machine_in(BERLIN)
    shipped = pickle.dumps(ParseOptions())
    machine_in(NEW_YORK)
    assert Parser(pickle.loads(shipped)).options.log_timezone == BERLIN


@pytest.mark.parametrize("setting", [":Europe/Berlin", "CET-1CEST,M3.5.0,M10.5.0/3"])
def test_the_machines_zone_however_it_is_set(machine_in, setting):
    machine_in(setting)
    summer = CLOCKS_BACK.timestamp() - 1
    assert [zones.offset_at(at, zones.machine_zone()) for at in (summer, summer + 1)] == [
        7200,
        3600,
    ]


@CUTS
@pytest.mark.parametrize("layout", [FULL, NO_YEAR, CLOCK])
@pytest.mark.parametrize(("start", "count"), [(-150, 100), (-20, 15), (10, 40), (-100, 30), (9, 5)])
def test_the_order_tells_the_repeated_hours_apart(log, layout, start, count, size, pack):
    times = every(3, count, CLOCKS_BACK + timedelta(minutes=start))
    assert times_in(log(times, BERLIN, layout, pack=pack), size, log_timezone=BERLIN) == times


@pytest.mark.parametrize("layout", [FULL, CLOCK])
@pytest.mark.parametrize("turn", [CLOCKS_BACK, CLOCKS_BACK - timedelta(hours=3)])
def test_a_slow_line_stays_on_its_side_of_the_turn(log, layout, turn):
    times = [turn + timedelta(seconds=s) for s in (-4000, -900, -2, 1, -1, 3, 2, 900, 4000)]
    assert times_in(log(times, BERLIN, layout), log_timezone=BERLIN) == times
    assert times_in(log(times[::-1], BERLIN, layout), log_timezone=BERLIN) == times[::-1]


@CUTS
@pytest.mark.parametrize("after", [0, 20 * 3600])
@pytest.mark.parametrize("minutes", [47, 17 * 60])
def test_times_of_day_are_dated_back_across_midnights(log, minutes, after, size, pack):
    path = log(every(minutes, 100), layout=CLOCK, after=after, pack=pack)
    assert times_in(path, size) == every(minutes, 100)
    assert times_in(path, size, date="2020-03-05") == every(minutes, 100, T0.replace(year=2020))


def test_a_store_dates_a_growing_log_as_a_run_does(log, tmp_path):
    ingest = ["ingest", "--store", str(tmp_path / "store"), "--log_timezone", BERLIN, "--input"]
    times = every(20, 150, CLOCKS_BACK - timedelta(hours=30))
    for count in (40, 89, 91, 150):
        path = log(times[:count], BERLIN, CLOCK)
        assert main([*ingest, str(path)]) == 0
    assert sorted(beamlogs.read(tmp_path / "store", table="events")["time"]) == times


@pytest.mark.parametrize(("zone", "layout"), [(BERLIN, FULL), ("UTC", FULL), (BERLIN, CLOCK)])
def test_a_stream_dates_a_growing_log_as_a_run_does(
    machine_in, log, tmp_path, monkeypatch, zone, layout
):
    machine_in(BERLIN)
    monkeypatch.setattr(watching, "PARSER", Parser(ParseOptions()))
    watch, times = watching.Watch(tmp_path), every(2, 1500, CLOCKS_BACK - timedelta(hours=40))
    for count in (1100, 1195, 1200, 1210, 1500):
        log(times[:count], zone, layout)
        watch.catch_up()
    assert watch.records("events")["time"].to_list() == times
