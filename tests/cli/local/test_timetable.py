from datetime import UTC, datetime, timedelta

import pytest

from sennit.service.settings.jobs import Schedule
from sennit_cli.local.timetable import Timetable


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def timetable(now, **timing):
    return Timetable([Schedule(name="job", prompt="Go.", **timing)], at(now))


@pytest.mark.parametrize(
    ("cron", "zone", "now", "times"),
    [
        ("0 7 * * ? *", "Asia/Kolkata", "2027-01-01", ["2027-01-01 01:30", "2027-01-02 01:30"]),
        ("30 2 * * ? *", "America/New_York", "2027-03-13", ["2027-03-13 07:30", "2027-03-15 06:30"]),
        ("30 1 * * ? *", "America/New_York", "2027-11-07", ["2027-11-07 05:30", "2027-11-08 06:30"]),
        (
            "10/25 08 * * ? *",
            "UTC",
            "2027-01-01",
            ["2027-01-01 08:10", "2027-01-01 08:35", "2027-01-02 08:10"],
        ),
        ("0 23-1 * * ? *", "UTC", "2027-01-01", ["2027-01-01 01:00", "2027-01-01 23:00", "2027-01-02 00:00"]),
        ("0 0 ? * mon-fri *", "UTC", "2027-01-01", ["2027-01-04", "2027-01-05"]),
        ("0 0 ? * 1 *", "UTC", "2027-01-01", ["2027-01-03", "2027-01-10"]),
        ("0 0 ? * 6L *", "UTC", "2027-01-01", ["2027-01-29", "2027-02-26"]),
        ("0 0 ? * MON#2 *", "UTC", "2027-01-01", ["2027-01-11", "2027-02-08"]),
        ("0 0 L FEB ? *", "UTC", "2027-01-01", ["2027-02-28", "2028-02-29"]),
        ("0 0 L-2 * ? *", "UTC", "2027-01-01", ["2027-01-29", "2027-02-26"]),
        ("0 0 1W 5,8 ? *", "UTC", "2027-01-01", ["2027-05-03", "2027-08-02"]),
    ],
)
def test_a_cron_is_due_at_its_times_in_its_zone(cron, zone, now, times):
    table = timetable(now, cron=cron, timezone=zone)
    for time in map(at, times):
        assert table.due(time - timedelta(seconds=1)) == {}
        assert table.due(time + timedelta(seconds=1)) == {"job": time}


def test_a_laptop_that_slept_fires_once():
    table = timetable("2027-01-01", rate="5 minutes")
    assert [table.due(at("2027-01-02")) for _ in range(2)] == [{"job": at("2027-01-01 00:05")}, {}]


@pytest.mark.parametrize(
    "timing", [{"rate": "1 minute", "enabled": False}, {"cron": "0 0 * * ? 2020"}, {"cron": "0 0 30 2 ? *"}]
)
def test_some_schedules_are_never_due(timing):
    assert timetable("2027-01-01", **timing).due(at("2199-01-01")) == {}
