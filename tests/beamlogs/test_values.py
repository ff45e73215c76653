from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from beamlogs import ParseOptions, Selection, UsageError
from beamlogs.model.values import to_duration, to_zone


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("1h30m", 5400), ("1.5 Hours", 5400), ("1D", 86_400), ("250ms", 0.25)],
)
def test_durations(text, seconds):
    assert to_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("value", ["60", 60, "1M", "1mo", "0s", "-5m", "9999w", ""])
def test_a_doubtful_duration_is_refused(value):
    with pytest.raises(UsageError):
        to_duration(value)


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-05T09:00",
        "2024-3-5 9:00",
        "2024/03/05 09:00:00",
        "20240305T0900",
        "2024-03-05t08:00:00z",
        "2024-03-05 08:00:00 UTC",
        "2024-03-05 10:00:00.000 +02:00",
        "[05/Mar/2024:03:00:00 -0500]",
        "5 mar 2024 09:00",
    ],
)
def test_spellings_of_one_moment(text):
    since = Selection(since=text, timezone="Europe/Berlin").since
    assert since == datetime(2024, 3, 5, 8, tzinfo=UTC)


@pytest.mark.parametrize("day", ["2024-03-05", date(2024, 3, 5)])
def test_a_date_starts_at_midnight_in_the_zone(day):
    since = Selection(since=day, timezone=ZoneInfo("Asia/Tokyo")).since
    assert since == datetime(2024, 3, 4, 15, tzinfo=UTC)


def test_a_time_of_day():
    assert Selection(until="9:30").until == time(9, 30)


@pytest.mark.parametrize(
    "text", ["01/02/2024", "1709101200000", "1709510400", "2024-02-30", "0001-01-01", "tomorrow"]
)
def test_a_doubtful_time_is_refused(text):
    with pytest.raises(UsageError, match="is no time"):
        Selection(since=text)


def test_zones():
    assert [to_zone(name) for name in ("utc", "america/new_york")] == ["UTC", "America/New_York"]
    for name, message in (("PST", "name the zone"), ("+02:00", "offset"), ("Berlin", "Europe/B")):
        with pytest.raises(UsageError, match=message):
            to_zone(name)


def test_one_string_is_one_name():
    assert Selection(asset_extensions=".CSS").asset_extensions == ("css",)
    assert ParseOptions(trusted_proxies="10.0.0.0/8").trusted_proxies == ("10.0.0.0/8",)
