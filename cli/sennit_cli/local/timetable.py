"""When schedules are due, by EventBridge Scheduler's rules. Libraries for Unix cron count days differently."""

from calendar import monthrange
from datetime import UTC, date, datetime, timedelta
from itertools import product
from zoneinfo import ZoneInfo

from sennit.service.settings.cron import CRON_FIELDS, interval
from sennit.service.settings.jobs import Schedule


class Timetable:
    """The next firing of each enabled schedule."""

    def __init__(self, schedules: list[Schedule], now: datetime) -> None:
        self._schedules = {schedule.name: schedule for schedule in schedules if schedule.enabled}
        self.next = {name: _next_time(schedule, now) for name, schedule in self._schedules.items()}
        """None for a schedule that will never fire again."""

    def due(self, now: datetime) -> dict[str, datetime]:
        """The schedules that are due, with their times, each once.

        After a long sleep only the first missed one is given.
        """
        due = {name: time for name, time in self.next.items() if time and time <= now}
        self.next |= {name: _next_time(self._schedules[name], now) for name in due}
        return due


def _next_time(schedule: Schedule, after: datetime) -> datetime | None:
    """A time that the clocks skip never fires, and one that they repeat fires once."""
    if schedule.rate:
        return after + interval(schedule.rate)
    zone, texts = ZoneInfo(schedule.timezone), str(schedule.cron).split()
    minutes, hours, _, months, _, years = (
        f.numbers(text) for f, text in zip(CRON_FIELDS, texts, strict=True)
    )
    today = after.astimezone(zone).date()
    for year, month in product(years, months):
        if (year, month) < (today.year, today.month):
            continue
        dates = [date(year, month, day + 1) for day in range(monthrange(year, month)[1])]
        days = _by_weekday(dates, texts[4]) if texts[2] == "?" else _by_day(dates, texts[2])
        for day, hour, minute in product([day for day in days if day >= today], hours, minutes):
            wall = datetime(year, month, day.day, hour, minute, tzinfo=zone)
            time = wall.astimezone(UTC)
            if time > after and time.astimezone(zone).time() == wall.time():
                return time
    return None


def _by_day(month: list[date], text: str) -> list[date]:
    if text.startswith("L"):
        return [day for day in month if day == month[-1] - timedelta(int(text[2:] or 0))]
    if text.endswith("W"):
        workdays, near = [day for day in month if day.weekday() < 5], int(text[:-1])
        return [min(workdays, key=lambda day: abs(day.day - near))] if near <= len(month) else []
    return [day for day in month if day.day in CRON_FIELDS[2].numbers(text)]


def _by_weekday(month: list[date], text: str) -> list[date]:
    weekdays, _, nth = ("SAT" if text == "L" else text).partition("#")
    wanted = CRON_FIELDS[4].numbers(weekdays.removesuffix("L"))
    days = [day for day in month if day.isoweekday() % 7 + 1 in wanted]
    if nth:
        return days[int(nth) - 1 : int(nth)]
    return days[-1:] if weekdays.endswith("L") else days
