"""A slip in `--keep` erases nothing, and a cron line goes on working."""

import gzip
import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from beamlogs import UsageError
from beamlogs.model.values import to_bound
from tests.stores import contents, ingest, ingest_at, ingest_command, paths
from tests.support import hit

NOW = datetime.now(UTC)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def log(write_log):
    return write_log([hit(NOW - timedelta(days), f"/{days}") for days in (399, 40.01, 39.99, 1)])


def drop_keep_from_ledger(store):
    (ledger,) = store.glob("_ledger/*")
    first, second = map(json.loads, gzip.decompress(ledger.read_bytes()).splitlines())
    del first["keep"], second["tried"]
    ledger.write_bytes(gzip.compress(f"{json.dumps(first)}\n{json.dumps(second)}\n".encode()))


@pytest.mark.parametrize("keep", ["12m", "23h"])
def test_less_than_a_day_is_refused(keep, log, store):
    refused = ingest_command(log, "--store", store, "--keep", keep)
    assert (refused.status, "a day or more" in refused.err, store.exists()) == (2, True, False)


@pytest.mark.parametrize("last", [None, "400d", "only a horizon"])
def test_a_new_or_shorter_keep_removes_nothing(last, log, store):
    ingest(log, store, keep=last and "400d")
    if last == "only a horizon":
        drop_keep_from_ledger(store)
    before = contents(store)
    with pytest.raises(UsageError, match="would remove 2 records") as refusal:
        ingest(log, store, keep="40d")
    assert contents(store) == before
    until = re.search(rf"beamlogs forget {store} --until (\S+) --yes", str(refusal.value))[1]
    margin = to_bound(until, "UTC") - (NOW - timedelta(40))
    assert timedelta(hours=1) <= margin < timedelta(hours=3)


@pytest.mark.parametrize("has_only_a_horizon", [False, True])
def test_a_cron_line_goes_on_removing(has_only_a_horizon, log, store):
    ingest(log, store, keep="400d")
    if has_only_a_horizon:
        drop_keep_from_ledger(store)
    ingest(log, store)
    later = ingest_at(NOW + timedelta(380), log, store, keep="400d")
    assert (later["store"]["removed"]["hits"], paths(store)) == (3, ["/1"])


def test_a_keep_that_removes_nothing_comes_into_force(log, store):
    ingest(log, store)
    ingest(log, store, keep="500d")
    ingest(log, store, keep="400d")
    assert ingest_at(NOW + timedelta(2), log, store, keep="400d")["store"]["removed"]["hits"] == 1


def test_a_month_is_one_of_the_calendar(write_log, store):
    now = NOW.replace(NOW.year + 1, 3, 15, 12)
    edge = now.replace(month=2)
    log = write_log(
        [hit(edge - timedelta(hours=1), "/old"), hit(edge + timedelta(hours=1), "/new")]
    )
    ingest_at(now, log, store, keep="1mo")
    assert paths(store) == ["/new"]
    assert ingest_command(log, "--store", store, "--keep", "1y").status == 0


def test_a_store_that_was_kept_for_hours_goes_on_so(write_log, store, monkeypatch):
    log = write_log([hit(NOW - timedelta(hours=hours), f"/{hours}") for hours in (20, 10, 1)])
    with monkeypatch.context() as patch:
        patch.setattr("beamlogs.io.store.retention._DAY", timedelta(hours=1))
        ingest(log, store, keep="12h")
    drop_keep_from_ledger(store)
    for _ in range(2):
        with pytest.raises(UsageError, match="a day or more"):
            ingest(log, store, keep="12m")
        ingest_at(NOW + timedelta(hours=3), log, store, keep="12h")
        assert paths(store) == ["/1"]
