"""A followed log that is cut at its start, or overlaps another, counts once."""

import gzip

import pytest

from beamlogs.io.new_text import suspects
from beamlogs.streaming import state
from beamlogs.streaming.progress import Progress
from tests.support import as_bytes, hit


def numbered(start, stop, name="a"):
    return [hit(n / 100, f"/{name}{n:05}") for n in range(start, stop)]


def paths_of(watch):
    return sorted(watch.records()["path"])


def names(start, stop, name="a"):
    return [f"/{name}{n:05}" for n in range(start, stop)]


def stop_and_start(watch):
    blocks = watch.blocks
    watch.restart(state.decode(state.encode(watch.progress)))
    watch.blocks = blocks


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize(("kept", "bytes_cut"), [(1, 0), (3, 0), (50, 7), (900, 0)])
def test_a_log_that_is_cut_at_its_start(watch, kept, bytes_cut, line_end, restarts):
    def text(start, stop):
        return as_bytes(numbered(start, stop)).replace(b"\n", line_end)

    watch.drop("a.log", text(0, 1000)).catch_up()
    for read, more in [(1000, 0), (1000, 20), (1020, 1000)]:
        if restarts:
            stop_and_start(watch)
        watch.drop("a.log", text(read - kept, read + more)[bytes_cut:]).catch_up()
    watch.drop("a.log", text(2020, 2021), "ab").catch_up()
    assert (paths_of(watch), watch.totals.lines) == (names(0, 2021), 2021)


@pytest.mark.parametrize("name", ["0.tmp", "tmp"])
@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("is_seen", [False, True])
def test_a_cut_through_a_file_beside_the_log(watch, name, in_place, is_seen, monkeypatch):
    monkeypatch.setattr(suspects, "_BYTES_SEARCHED", 0)
    watch.drop("a.log", numbered(0, 500)).catch_up().drop("a.log", numbered(500, 510), "ab")
    for part in (numbered(200, 300), numbered(300, 510)):
        watch.drop(name, part, "ab")
        if is_seen:
            watch.catch_up()
    if in_place:
        watch.drop("a.log", numbered(200, 510))
    else:
        (watch.logs / name).replace(watch.logs / "a.log")
    watch.catch_up().drop("a.log", numbered(510, 520), "ab").catch_up()
    assert (paths_of(watch), watch.totals.lines) == (names(0, 520), 520)


def test_a_cut_that_is_half_written(watch):
    watch.drop("a.log", numbered(0, 500)).catch_up().drop("a.log", numbered(100, 300)).catch_up()
    assert paths_of(watch.drop("a.log", numbered(300, 510), "ab").catch_up()) == names(0, 510)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_log_that_is_cut_and_rotated_during_a_stop(watch, pack):
    stop_and_start(watch.drop("a.log", numbered(0, 500)).catch_up())
    watch.drop("a.log.1", pack(as_bytes(numbered(400, 600)))).drop("a.log", numbered(600, 610))
    assert paths_of(watch.catch_up()) == names(0, 610)


def test_a_cut_log_beside_its_backup(watch):
    watch.drop("a.log", numbered(0, 500)).catch_up()
    watch.drop("a.bak", numbered(0, 550)).drop("a.log", numbered(400, 600)).catch_up()
    assert paths_of(watch) == names(0, 600)


def test_overlapping_exports(watch, settle):
    settle()
    for name, span in enumerate([(300, 350), (350, 380), (300, 700), (0, 400), (600, 800)]):
        watch.drop(f"{name}.gz", gzip.compress(as_bytes(numbered(*span))))
    assert paths_of(watch.catch_up().drop("e", numbered(750, 900)).catch_up()) == names(0, 900)


def test_the_blocks_after_a_cut_come_again(watch):
    checkpoint = watch.drop("a.log", numbered(0, 500)).catch_up().progress
    watch.drop("a.log", numbered(100, 900)).catch_up().restart(checkpoint)
    assert (paths_of(watch.catch_up()), watch.totals.damaged) == (names(500, 900), {})


def test_a_cut_log_that_kept_its_header(watch):
    line = "2024-03-05 10:00:00 192.0.2.1 /a{:05} 200".format
    header = "#Fields: date time c-ip cs-uri-stem sc-status"
    for start, stop in [(0, 900), (800, 950), (948, 960)]:
        watch.drop("a.log", [header, *map(line, range(start, stop))]).catch_up()
    assert paths_of(watch) == names(0, 960)


def test_stack_traces_that_end_alike_are_no_cut(watch):
    def events(start, stop):
        first = "2024-03-05 10:00:{0:02}.000 [main] ERROR app.Shop - failed {0}".format
        trace = ["\tat app.Shop.buy(Shop.java:1)"] * 90
        return [line for n in range(start, stop) for line in (first(n), *trace)]

    for lines in (events(0, 9), events(9, 20), events(15, 30)[40:]):
        watch.drop("a.log", lines).catch_up()
    assert (watch.records("events").height, watch.totals.lines) == (30, 30 * 91)


def test_equal_lines_are_no_cut(watch):
    checks = [hit(5, "/health"), hit(6, "/health")]
    watch.drop("a.log", [*numbered(0, 9), *checks]).catch_up()
    watch.drop("b.log", [*numbered(0, 9, "b"), *checks, hit(7)]).catch_up()
    (watch.logs / "a.log").rename(watch.logs / "a.log.1")
    watch.drop("a.log", [checks[1], hit(8)]).catch_up()
    assert watch.totals.records == 11 + 12 + 2


def test_no_digest_is_of_a_few_masked_lines(watch):
    watch.restart(Progress(), is_masked=True)
    watch.drop("a.log", numbered(0, 500)).catch_up().drop("a.log", numbered(450, 510)).catch_up()
    assert paths_of(watch) == names(0, 510)
    assert min(each >> 32 for at in watch.progress.cursors.values() for each in at.ending) >= 2048
