import signal
import subprocess
import sys
import time

import polars as pl
import pytest

from benchmarks.nginx import nginx
from pipelines.cli.main import main
from tests.needs import need_program
from tests.support import ROOT, SAMPLE, Result, hit, parse
from tests.web_server import serve


@pytest.fixture
def site():
    with serve() as running:
        yield running


def test_the_log_of_a_real_nginx_holds_exactly_the_planned_requests(run, write_log, tmp_path):
    plain = [("GET", f"/page/{n % 7}?n={n}") for n in range(200)]
    odd = [("HEAD", "/"), ("GET", "/missing"), ("GET", "/drop"), ("GET", "//other.test/a")]
    changed = {"http://u:pw@other.test/b": "/b", r"/c\x0D\x0AX: 1": "/c%0D%0AX:%201"}
    logged = [*plain, *odd, *(("GET", path) for path in changed), ("POST", "/pay"), ("GET", "*")]
    lines = [hit(n, path, method=method, user="ann") for n, (method, path) in enumerate(logged)]
    logs = write_log(lines[100:], "a.log"), write_log(lines[:100], "b.log")
    with nginx(need_program("nginx"), tmp_path / "nginx", log=True) as url:
        flags = ("--target", url, "--speed", 500, "--concurrency", 1, "--routes", "/page/:n")
        result = run("replay", "--input", *logs, *flags)
    served = parse((tmp_path / "nginx" / "access.log").read_bytes()).records["hits"]
    target = pl.concat_str("path", "query", separator="?", ignore_nulls=True)
    planned = [*plain, *odd, *(("GET", path) for path in changed.values())]
    assert served.select("method", target).rows() == planned
    assert served.select("user", "user_agent").unique().rows() == [(None, "beamlogs-replay")]
    assert result.table("replay").select("method", target).rows() == planned
    assert result.summary["filtered"] == {"methods": 1, "no_path": 1}
    assert result.rows("replay_summary", "route", "requests", "errors", "mismatches")[:2] == [
        ("all", 206, 1, 1),
        ("/page/:n", 200, 0, 0),
    ]
    assert result.rows("replay_mismatches") == [("GET", "/missing", 200, 404, False, 1)]
    for text in ("Sent 206 requests", "p99", "1 broken_reply", "/page/:n", "/missing"):
        assert text in result.out


def test_rate_and_concurrency_are_totals_when_one_worker_has_every_lane(run, site):
    flags = ("--rate", 100, "--max_requests", 400, "--lanes", 4, "--concurrency", 6)
    result = run("replay", "--input", SAMPLE / "access.log", "--target", site.url, *flags)
    assert len(site.seen) == 400
    assert site.rate == pytest.approx(100, rel=0.05)
    assert result.rows("replay_summary", "rate")[0][0] == pytest.approx(100, rel=0.25)
    assert len({request.port for request in site.seen}) <= 6
    assert sum(result.summary["filtered"].values()) + 400 == result.summary["records"]


def test_a_plan_sends_and_writes_nothing(write_log, site, tmp_path, capsys):
    methods = ["GET", "HEAD", "POST", "PUT"] * 50
    log = write_log([hit(n, method=method) for n, method in enumerate(methods)])
    flags = ["--speed", "2", "--methods", "get,post", "--max_duration", "50s", "--plan"]
    output = tmp_path / "out"
    for where in ([], ["--output", str(output)]):
        assert main(["replay", "--input", str(log), "--target", site.url, *flags, *where]) == 0
        shown = capsys.readouterr().out
        assert f"Would send 50 requests to {site.url} over 49.0 s" in shown
        assert "25 POST" in shown
    assert not site.seen and not output.exists()


def test_too_many_bad_records_fail_the_run_before_anything_is_sent(run, write_log, site):
    log = write_log([hit()] * 50 + ["junk"] * 1001)
    result = run("replay", "--input", log, "--target", site.url, "--rate", 1000)
    assert (result.status, site.seen) == (1, [])
    assert "too many bad records" in result.err


def test_a_log_with_nothing_to_send_gives_empty_tables(run, write_log, site):
    result = run("replay", "--input", write_log([hit(method="POST")]), "--target", site.url)
    assert (result.status, result.rows("replay"), result.rows("replay_summary")) == (0, [], [])
    assert "No request was sent" in result.out


def test_the_target_is_required(run, write_log):
    result = run("replay", "--input", write_log([hit()]))
    assert result.status == 2 and "--target is required" in result.err


def test_ctrl_c_keeps_what_was_measured(write_log, site, tmp_path):
    log = write_log([hit(0, "/a"), hit(1, "/hang"), hit(100, "/never")])
    flags = ["--input", log, "--output", tmp_path / "out", "--output_format", "parquet"]
    command = [sys.executable, "-m", "pipelines.replay", *flags, "--target", site.url]
    with subprocess.Popen(command, cwd=ROOT) as process:
        while len(site.seen) < 2 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
    result = Result(process.returncode, "", "", tmp_path / "out")
    assert result.status == 130
    assert result.rows("replay", "path", "error") == [("/a", None), ("/hang", "interrupted")]
    assert result.summary["filtered"] == {"interrupted": 1}
