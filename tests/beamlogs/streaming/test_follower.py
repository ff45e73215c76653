"""A watched folder, followed without Beam."""

import gzip
import hashlib
import itertools
import os

import polars as pl
import pytest

from beamlogs.io.storage import LocalStorage
from beamlogs.streaming import folder, follower
from beamlogs.streaming.progress import Cursor, Progress
from beamlogs.streaming.watched import Watched
from tests.beamlogs.streaming.watch import MINUTE, Watch, hits
from tests.support import T0, as_bytes, hit, parse

YEAR = 365 * 86400


def test_a_line_is_late_only_beyond_the_delay(watch):
    lines = hits(0, 50, 100, 40, 39, 101)
    watch.drop("a.log", lines).catch_up()
    assert watch.seconds == [0, 40, 50, 100, 101]
    assert watch.late.select("offset", "line").rows() == [(len(as_bytes(lines[:4])), hit(39))]
    assert (watch.totals.records, watch.totals.filtered) == (6, {"max_delay": 1})
    assert watch.watermark == 40


def test_a_file_from_before_the_watermark_is_late(watch):
    watch.drop("a.log", hits(600, 601)).catch_up().drop("b.log", hits(540, 541)).catch_up()
    assert (watch.seconds, watch.late["line"].to_list()) == ([541, 600, 601], [hit(540)])


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("future", [hits(3600), hits(YEAR), hits(70 * YEAR, 70 * YEAR + 1)])
def test_a_date_in_the_future_makes_no_line_late(watch, place, future):
    lines = hits(0, 2, 1)
    watch.drop("a.log", lines[:place] + future + lines[place:]).catch_up()
    watch.drop("b.log", hits(3, 70, 71)).catch_up()
    assert (watch.late.height, watch.watermark) == (0, 11)
    assert len(watch.seconds) == 6 + len(future)


def test_sparse_files_of_one_line_move_the_time(watch):
    for at in (0, 600, 1200):
        watch.drop(f"{at}.log", [hit(at)]).catch_up()
    assert watch.watermark == 540


def test_a_backlog_is_read_in_the_order_of_time(watch):
    watch.drop("access.log", hits(*range(2000, 3000)))
    watch.drop("access.log.1", hits(*range(1000, 2000)))
    watch.drop("access.log.2.gz", gzip.compress(as_bytes(hits(*range(1000)))))
    watch.drop("other-host.log", hits(*range(1, 3000, 3))).drop("notes.txt", ["no log"])
    watch.catch_up()
    assert watch.seconds == sorted([*range(3000), *range(1, 3000, 3)])
    assert (watch.totals.lines, watch.watermark) == (4000, 2939)


@pytest.mark.parametrize("count", [3, 400])
def test_a_file_is_read_once_as_it_grows_and_is_rotated(watch, count):
    log, first = watch.logs / "access.log", watch.logs / "access.log.1"
    watch.drop(log.name, hits(*range(count))).catch_up()
    watch.drop(log.name, hits(count), "ab")
    log.rename(first)
    watch.drop(log.name, hits(count + 1)).catch_up()
    packed = gzip.compress(first.read_bytes())
    watch.drop("access.log.2.gz", packed[: len(packed) // 2]).catch_up()
    watch.drop("access.log.2.gz", packed).catch_up()
    # Rotation by copy and truncation. The new file has the old one's size.
    first.write_bytes(log.read_bytes())
    watch.drop(log.name, hits(count + 2))
    os.utime(log, (1, 1))
    watch.catch_up()
    assert watch.seconds == list(range(count + 3))
    assert (watch.totals.lines, watch.totals.damaged) == (count + 3, {})


def test_busy_files_take_turns(watch, monkeypatch):
    monkeypatch.setattr(follower, "_ROUND_SECONDS", 0)
    for at in range(0, 200, 10):
        for name in "abc":
            watch.drop(f"{name}.log", [hit(at, f"/{name}")], "ab")
        watch.round()
    assert watch.watermark > 60


def test_a_relative_name_holds_in_another_directory(tmp_path, monkeypatch):
    (tmp_path / "a[1]" / "logs").mkdir(parents=True)
    (log := tmp_path / "a[1]" / "logs" / "a.log").write_text("x")
    monkeypatch.chdir(tmp_path / "a[1]")
    watched = Watched(["logs", "logs/*.log"], lambda _: LocalStorage(), [], "/out")
    monkeypatch.chdir(tmp_path)
    assert [(file.source, file.path) for file in watched.files()] == [("logs/a.log", str(log))] * 2


def test_files_with_the_same_first_line_are_both_read(watch):
    watch.drop("a.log", hits(0, 1)).drop("b.log", hits(0, 2)).catch_up()
    assert watch.seconds == [0, 0, 1, 2]


@pytest.mark.parametrize("lengths", [(50, 50), (50, 400), (400, 50)])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("at_once", [True, False])
def test_files_that_differ_only_far_down_are_both_read(watch, lengths, pack, at_once):
    common = hits(*[0] * 500)
    for name, length in zip("ab", lengths, strict=True):
        own = [hit(1, f"/{name * (1 + (name == 'b'))}{n}") for n in range(length)]
        watch.drop(f"{name}.log", pack(as_bytes(common + own)))
        if not at_once:
            watch.catch_up()
    assert watch.catch_up().seconds == [0] * 1000 + [1] * sum(lengths)
    assert watch.records().filter(pl.col("path") != "/")["path"].is_unique().all()


def test_an_earlier_copy_adds_nothing_until_it_goes_its_own_way(watch):
    watch.drop("a.log", hits(*[0] * 500)).catch_up().drop("b.log", hits(*[0] * 300)).catch_up()
    assert watch.seconds == [0] * 500
    assert watch.drop("b.log", hits(1), "ab").catch_up().seconds == [0] * 800 + [1]


@pytest.mark.parametrize("name", ["a.bak", "c.bak"])
def test_a_short_earlier_copy_adds_nothing_after_a_restart_either(watch, settle, name):
    settle()
    watch.drop("b.log", hits(*range(9))).catch_up().drop(name, hits(0, 1, 2)).catch_up()
    assert watch.seconds == list(range(9))
    watch.restart(watch.progress)
    assert watch.drop("b.log", hits(9), "ab").catch_up().seconds == [9]


def test_a_corrupt_archive_of_a_read_file_is_not_read_again(watch, settle):
    data = as_bytes(hits(*range(500)))
    watch.drop("a.log", data).catch_up()
    settle()
    packed = gzip.compress(data, 0)
    watch.drop("a.log.gz", packed[:40_000] + b"x" + packed[40_001:]).catch_up()
    assert watch.seconds == list(range(500))


def test_a_cursor_of_the_first_release_reads_on(watch):
    data = as_bytes(hits(*range(300)))

    def digest(text):
        return hashlib.blake2s(text, digest_size=12).hexdigest()

    known = {"first_line": digest(hit(0).encode()), "head": digest(data[:16384])}
    watch.restart(Progress(5, {"0": Cursor("0", len(data), head_bytes=16384, **known)}))
    watch.drop("a.log.1", data).drop("a.log.1", hits(300), "ab").catch_up()
    assert watch.seconds == [300]
    watch.drop("b.log", data + as_bytes(hits(301, 302))).catch_up()
    assert watch.totals.records == 303


def test_a_last_line_waits_for_its_end_and_holds_the_time(watch, settle):
    data = as_bytes(hits(0, 1, 2, 3))
    watch.drop("a.log", data[:-200]).drop("b.log", hits(600, 601)).catch_up()
    assert (watch.seconds, watch.watermark) == ([0, 1, 600, 601], -59)
    watch.drop("a.log", data[-200:-1], "ab").catch_up()
    settle()
    watch.catch_up()
    assert (watch.seconds, watch.totals.lines, watch.watermark) == ([0, 1, 2, 3, 600, 601], 6, 541)


@pytest.mark.parametrize("kept", [5, 1500])
def test_an_archive_that_stays_cut_is_damaged(watch, settle, kept):
    watch.drop("a.gz", gzip.compress(as_bytes(hits(*range(900))))[:kept]).catch_up()
    assert not watch.totals.damaged
    settle()
    watch.catch_up().drop("b.log", hits(900, 901)).catch_up()
    assert list(watch.totals.damaged) == [str(watch.logs / "a.gz")]
    assert watch.seconds == [*range(len(watch.seconds) - 2), 900, 901]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_blocks_keep_stack_traces_whole(watch, line_end):
    event = "2024-03-05 10:00:{:02}.000 [main] ERROR app.Shop - failed"
    trace = ["java.lang.Error: no", *["\tat app.Shop.buy(Shop.java:1)"] * 30]
    lines = list(itertools.chain(*([event.format(n // 2), *trace] for n in range(100))))
    watch.drop("a.log", as_bytes(lines).replace(b"\n", line_end)).catch_up()
    assert len(watch.blocks) > 2
    assert watch.records("events")["message"].equals(parse(lines).records["events"]["message"])
    old = [event.format(0).replace("10:00", "09:00"), *trace]
    assert watch.drop("b.log", old).catch_up().late["line"].to_list() == ["\n".join(old)]


def test_a_header_rules_the_later_blocks_of_its_file(watch):
    line = "2024-03-05 10:00:00 192.0.2.1 /{} 200".format
    header = "#Fields: date time c-ip cs-uri-stem sc-status"
    watch.drop("a.log", [header, *map(line, range(2000))]).catch_up()
    checkpoint = watch.progress
    watch.drop("a.log", [line("last")], "ab").catch_up()
    assert watch.records()["path"].to_list() == [*(f"/{n}" for n in range(2000)), "/last"]
    watch.restart(checkpoint)
    assert watch.catch_up().records()["path"].to_list() == ["/last"]


def test_a_line_past_the_limit_is_one_reject(watch):
    watch.drop("a.log", [hit(0), "x" * 3_000_000, hit(1)]).catch_up()
    assert (watch.seconds, watch.totals.rejected) == ([0, 1], 1)


def test_after_a_failure_the_same_blocks_come_again(watch):
    checkpoint = watch.drop("a.log", hits(*range(200))).catch_up().progress
    watch.restart(checkpoint)
    watch.drop("a.log", hits(*range(200, 600)), "ab").catch_up()
    watch.drop("b.log", hits(300, 590)).catch_up()
    before, reached = watch.blocks, watch.progress
    # A reader with no journal would now merge the files, and find no late line.
    (watch.logs / "a.log").rename(watch.logs / "a.log.1")
    watch.drop("a.log.1", hits(600), "ab").restart(checkpoint)
    watch.catch_up()
    assert watch.late["line"].to_list() == [hit(300)]
    for first, again in zip(before, watch.blocks[:-1], strict=True):
        assert again.totals == first.totals
        assert again.records["hits"].equals(first.records["hits"])
    assert watch.seconds == sorted([*range(200, 601), 590])
    assert watch.watermark == reached.watermark / 1e6 - T0.timestamp() + 1


def test_a_rotation_while_blocks_come_again_loses_none(watch, monkeypatch):
    monkeypatch.setattr(follower, "_ROUND_SECONDS", 60)
    watch.drop("a.log", hits(*range(900))).catch_up().restart(Progress())
    for _, parsed in watch._follower.round(Progress()):
        if not watch.blocks:
            (watch.logs / "a.log").rename(watch.logs / "a.log.1")
        watch.blocks += [parsed] if parsed else []
    assert (watch.seconds, watch.totals.damaged) == (list(range(900)), {})


def test_only_an_idle_timeout_lets_the_wall_clock_close_windows(tmp_path):
    def after_an_hour(watch):
        progress = watch.drop("a.log", hits(0, 1)).catch_up().progress
        heard_at = progress.heard_at - 3600 * 10**6
        watch.progress = Progress(**vars(progress) | {"heard_at": heard_at})
        return watch.catch_up().watermark

    for name in "ab":
        (tmp_path / name).mkdir()
    assert after_an_hour(Watch(tmp_path / "a")) == -59
    assert after_an_hour(Watch(tmp_path / "b", idle_timeout=MINUTE)) >= 3541


def test_files_that_are_long_gone_are_forgotten(watch, monkeypatch):
    watch.drop("a.log", hits(0)).drop("b.log", hits(1)).catch_up()
    (watch.logs / "a.log").unlink()
    assert len(watch.catch_up().progress.cursors) == 2
    monkeypatch.setattr(folder, "_FORGOTTEN_SECONDS", 0)
    assert len(watch.catch_up().progress.cursors) == 1
