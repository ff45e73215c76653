"""Forms that an earlier release stored, and that the stored files do not show."""

import polars as pl
import pytest

from beamlogs import UsageError, find_threats
from beamlogs.io.folder import SUMMARY
from beamlogs.io.migrations import migrated
from beamlogs.io.storages import output_folder
from beamlogs.model.tables import EVENTS
from beamlogs.streaming.output import claim
from tests.support import parse


def test_a_repeated_message_that_was_stored_as_one_event_counts_in_full():
    failed = "Failed password for root from 45.77.0.1 port 4022 ssh2"
    events = parse([f"Mar  5 10:00:00 mx sshd[1]: {failed}"]).records["events"]
    none = pl.lit(None, pl.String)
    message = pl.lit(f"message repeated 12 times: [ {failed}]")
    stored = events.with_columns(message=message, client=none, ip=none, session=none)
    events = migrated(stored, EVENTS)
    assert events.select("client", "ip").rows() == [("45.77.0.1", "45.77.0.1")]
    assert find_threats(events=events).threats.select("client", "hits").rows() == [
        ("45.77.0.1", 12)
    ]


def test_a_stream_goes_on_with_newer_settings_only_if_they_change_nothing(tmp_path):
    def start(**settings):
        folder = output_folder(tmp_path)
        claim(folder, {"command": "parse", **settings}, [])
        folder.release()

    start()
    (tmp_path / SUMMARY).write_text("{}")
    start(redact="False", geo_db="['a.mmdb']")
    start(redact="False", geo_db="['b.mmdb']")
    with pytest.raises(UsageError, match="another --redact"):
        start(redact="True")
