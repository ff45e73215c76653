import pytest

from beamlogs.streaming import folder, live_file
from tests.beamlogs.streaming.watch import Watch


@pytest.fixture
def watch(tmp_path, monkeypatch):
    monkeypatch.setattr(live_file, "LIVE_BLOCK_BYTES", 30_000)
    return Watch(tmp_path)


@pytest.fixture
def settle(monkeypatch):
    return lambda: monkeypatch.setattr(folder, "_SETTLED_SECONDS", 0)
