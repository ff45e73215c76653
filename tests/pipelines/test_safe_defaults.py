"""Defaults that once lost data or gave wrong figures, through the command line alone."""

import gzip
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from pipelines.cli.main import main
from tests.stores import ingest_command, paths, stored
from tests.support import ROOT, T0, as_bytes, hit

DAY = 86400


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def top(capsys, *args):
    capsys.readouterr()
    assert main(["top", *map(str, args), "--output", "-"]) == 0
    return capsys.readouterr().out.split()


def changed_at(log, time):
    os.utime(log, (time.timestamp(),) * 2)
    return log


@pytest.mark.parametrize(("last", "slip"), [("400d", "12m"), ("400d", "40d"), (None, "40d")])
def test_a_slip_in_keep_erases_nothing(last, slip, write_log, store):
    log = write_log([hit(datetime.now(UTC) - timedelta(days), f"/{days}") for days in (300, 2)])
    assert ingest_command(log, "--store", store, *(["--keep", last] if last else [])).status == 0
    result = ingest_command(log, "--store", store, "--keep", slip)
    assert (paths(store), result.status) == (["/2", "/300"], 2)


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


def test_the_tables_of_a_private_log_are_private(run, write_log):
    (log := write_log([hit()])).chmod(0o600)
    out = run("parse", "--input", log).folder
    assert [path for path in (out, *out.rglob("*")) if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize(
    "line",
    [
        hit(status=404, referrer="https://other.example/reset?token=Planted7secret"),
        "2024-03-05 10:00:00 ERROR No login for password=Planted7secret",
        "junk with Authorization: Bearer Planted7secret",
    ],
    ids=["referrer", "message", "reject"],
)
def test_the_report_tells_no_secret(line, run, write_log):
    result = run("report", "--input", write_log([line, hit()]), "--anonymize_ip")
    assert (result.folder / "report.html").read_text().count("Planted7secret") == 0


def test_a_reverse_name_is_masked_at_its_start(run, write_log):
    log = write_log(["2024-03-05 10:00:00 INFO asked for 77.100.51.198.in-addr.arpa"])
    result = run("parse", "--input", log, "--anonymize_ip")
    assert result.rows("events", "message") == [("asked for 0.100.51.198.in-addr.arpa",)]


def test_a_log_that_lost_its_start_is_not_stored_again(write_log, store):
    lines = [hit(n, f"/{n:02}") for n in range(30)]
    for part in (lines[:20], lines[10:]):
        assert ingest_command(write_log(part), "--store", store).status == 0
    assert paths(store) == [f"/{n:02}" for n in range(30)]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York"])
def test_the_last_hour_is_that_of_the_machine(zone, write_log):
    now = datetime.now(UTC)
    times = [(now - timedelta(minutes=n)).astimezone(ZoneInfo(zone)) for n in range(591, 0, -10)]
    log = write_log([f"{time:%F %T} ERROR failed" for time in times])
    command = [sys.executable, "-m", "beamlogs", "top", log, "--since", "1h", "--by", "none"]
    environment = os.environ | {"TZ": zone}
    out = subprocess.check_output([*command, "--output", "-"], cwd=ROOT, env=environment)
    assert out.split() == [b"count", b"6"]


def test_the_repeated_hour_is_two_hours(run, write_log):
    zone, start = ZoneInfo("America/New_York"), datetime(2024, 11, 3, 4, tzinfo=UTC)
    times = [start + timedelta(minutes=20 * n) for n in range(12)]
    log = write_log([f"{time.astimezone(zone):%F %T} ERROR failed" for time in times])
    result = run("parse", "--input", changed_at(log, times[-1]), "--log_timezone", zone.key)
    assert result.table("events").sort("offset")["time"].to_list() == times


@pytest.mark.parametrize(
    "command", [["patterns"], ["compare", "--at", "2024-03-05 10:30"], ["report"]]
)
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


def test_the_tail_of_a_trace_keeps_no_other_file_out(write_log, store):
    tail = write_log(["\tat app.Shop.buy"] * 30, "app.log.1")
    result = ingest_command(write_log([hit(0, "/a")]).parent, "--store", store)
    assert (result.status, str(tail) in result.err) == (3, True)
    assert paths(store) == ["/a"]


def test_generate_spares_a_log(write_log):
    log = write_log(["real"])
    status = main(["generate", "--lines", "5", "--output", str(log)])
    assert (log.read_text(), status) == ("real\n", 2)


def test_a_column_sees_the_masked_client(run, write_log):
    log = write_log([hit(client="198.51.100.77")])
    result = run("parse", "--input", log, "--anonymize_ip", "--column", "tail=right(client, 3)")
    assert result.rows("hits", "tail") == [("0.0",)]


@pytest.mark.parametrize("other", ["copy.log", "access.log.1.gz", "start.log", "store", "stores"])
def test_a_log_counts_once(other, write_log, tmp_path, capsys):
    lines = [hit(n, f"/{n}") for n in range(30)]
    inputs = [log := write_log(lines, "access.log.1")]
    if other.startswith("store"):
        stores = [tmp_path / "one", tmp_path / "two"]
        assert [ingest_command(log, "--store", each).status for each in stores] == [0, 0]
        inputs = stores if other == "stores" else [stores[0], log]
    else:
        content = as_bytes(lines[:20] if other == "start.log" else lines)
        inputs.append(write_log(gzip.compress(content) if ".gz" in other else content, other))
    assert top(capsys, *inputs, "--by", "none") == ["hits,bytes", "30,300"]


def test_exports_that_overlap_are_stored_once(store):
    command = [sys.executable, "-m", "beamlogs", "ingest", "-", "--store", store]
    for part in (range(20), range(10, 30)):
        lines = as_bytes(hit(n, f"/{n:02}") for n in part)
        subprocess.run(command, cwd=ROOT, input=lines, capture_output=True, check=True)
    assert paths(store) == [f"/{n:02}" for n in range(30)]


def test_an_edited_log_is_not_stored_again(write_log, store):
    lines = [hit(n, f"/{n:02}") for n in range(30)]
    assert ingest_command(write_log(lines), "--store", store).status == 0
    result = ingest_command(write_log(lines[:9] + lines[10:]), "--store", store)
    assert (len(paths(store)), result.status, "access.log" in result.err) == (30, 3, True)


def test_mostly_rejects_fail_a_run(run, write_log):
    assert run("parse", "--input", write_log([hit(0), hit(1), *["junk"] * 900])).status == 1


def test_a_processor_that_only_raises_fails_a_run(run, write_log, tmp_path):
    (code := tmp_path / "broken.py").write_text(
        "from beamlogs import Processor\n"
        "class Broken(Processor):\n"
        "    def process(self, record):\n"
        "        yield {'ratio': 1 / 0}\n"
    )
    result = run("process", "--input", write_log([hit()]), "--processor", f"{code}:Broken")
    assert (result.status, "ZeroDivisionError" in result.err) == (1, True)


def test_a_file_and_a_pipe_get_every_row(write_log, tmp_path, capsys):
    log, file = write_log([hit(day * DAY) for day in range(91)]), tmp_path / "days.csv"
    assert main(["top", str(log), "--by", "day", "--output_file", str(file)]) == 0
    assert (len(file.read_text().split()), len(top(capsys, log, "--by", "day"))) == (92, 92)


def test_an_empty_window_counts_zero(write_log, capsys):
    assert top(capsys, write_log([hit()]), "--by", "none", "--since", "1h") == ["hits,bytes", "0,0"]


def test_a_time_of_day_is_the_last_one(write_log, capsys):
    log = write_log([hit(day * DAY + after) for day in range(3) for after in (0, 5 * 3600)])
    assert top(capsys, log, "--by", "none", "--since", "14:00") == ["hits,bytes", "1,10"]


def test_a_visitor_from_before_since_is_not_new(run, write_log):
    log = write_log([hit(-9 * DAY), hit(60)])
    result = run("acquisition", "--input", log, "--since", T0.isoformat())
    assert result.rows("channels", "sessions", "returning_sessions") == [(1, 1)]
