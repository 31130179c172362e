"""Checks EventBridge Scheduler's cron, rate and time zone. Every cold start runs this, so it uses no library."""

import re
from datetime import timedelta
from typing import NamedTuple

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_DAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_DAY, _WEEKDAY = "([1-9]|[12][0-9]|3[01])", f"([1-7]|{'|'.join(_DAYS)})"


class CronField(NamedTuple):
    """One of the six fields of a cron expression, and what it allows."""

    name: str
    low: int
    high: int
    names: tuple[str, ...] = ()
    alone: str = ""
    """A pattern of the forms that cannot be part of a list."""
    hint: str = ""

    def numbers(self, text: str) -> list[int]:
        """Those that a list of values, ranges and steps stands for. None at all if it is anything else."""
        every = list(range(self.low, self.high + 1))
        places = {str(n): n - self.low for n in every} | {name: i for i, name in enumerate(self.names)}
        chosen: set[int] = set()
        for term in text.split(","):
            found = re.fullmatch(r"(?:\*|0?(\w+)(?:-0?(\w+))?)(?:/0?([1-9][0-9]*))?", term)
            if not found or not set(found.group(1, 2)) <= {None, *places}:
                return []
            start = places.get(found[1], 0)
            stop = places.get(found[2], start if found[1] and not found[3] else len(every) - 1)
            span = every[start : stop + 1] if start <= stop else every[start:] + every[: stop + 1]
            chosen.update(span[:: int(found[3] or 1)])
        return sorted(chosen)


CRON_FIELDS = (
    CronField("minute", 0, 59),
    CronField("hour", 0, 23),
    CronField("day-of-month", 1, 31, (), rf"\?|L|L-{_DAY}|{_DAY}W", ", or one of ? L L-2 15W"),
    CronField("month", 1, 12, _MONTHS, hint=", or JAN-DEC"),
    CronField(
        "day-of-week", 1, 7, _DAYS, rf"\?|L|{_WEEKDAY}(L|#[1-5])", ", or SUN-SAT, or one of ? L 6L 2#1"
    ),
    CronField("year", 1970, 2199),
)


def check_cron(cron: str) -> str:
    """The expression in upper case. Raises ValueError if EventBridge Scheduler would refuse it."""
    fields = cron.upper().split()
    if len(fields) != len(CRON_FIELDS) or "(" in cron:
        what = "is Unix cron, with five fields" if len(fields) == 5 else "is not allowed"
        raise ValueError(
            f"{cron!r} {what}; use EventBridge's six: {' '.join(field.name for field in CRON_FIELDS)}, as in "
            '"0 7 ? * MON-FRI *". One of the two days is ?, and day 1 of the week is Sunday'
        )
    for text, field in zip(fields, CRON_FIELDS, strict=True):
        if not re.fullmatch(field.alone, text) and not field.numbers(text):
            allowed = f"{field.low}-{field.high} with , - * /{field.hint}"
            raise ValueError(f"the {field.name} {text!r} is not allowed; use {allowed}")
    if (fields[2] == "?") == (fields[4] == "?"):
        raise ValueError('exactly one of day-of-month and day-of-week must be ?, as in "0 7 * * ? *"')
    return " ".join(fields)


def check_rate(rate: str) -> str:
    """The rate as it is. Raises ValueError if it is none."""
    interval(rate)
    return rate


def interval(rate: str) -> timedelta:
    """The time between two firings at a rate such as `15 minutes`."""
    if not (found := re.fullmatch(r"([1-9][0-9]{0,5}) (minute|hour|day)s?", rate)):
        raise ValueError(f'{rate!r} is not allowed; use whole minutes, hours or days, as in "15 minutes"')
    return timedelta(**{f"{found[2]}s": int(found[1])})


def check_timezone(name: str) -> str:
    """The name as it is. Raises ValueError unless it is an IANA time zone."""
    if name != "UTC":
        from zoneinfo import ZoneInfo

        try:
            ZoneInfo(name)
        except (KeyError, OSError, ValueError):
            raise ValueError(f'{name!r} is not a time zone; use an IANA name, as in "Europe/Paris"') from None
    return name
