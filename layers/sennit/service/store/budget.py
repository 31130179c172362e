"""What one caller may use: runs at once, and tokens in a UTC day.

A caller has as many *slots* as it may have runs. Each live run holds one, takes it and gives it back in the
transactions that start and end it, and counts its tokens on it. So limits hold under any race, and yet a caller's
runs never write to the same item. The day's tokens are the sum over all slots.
"""

import random
import re
import time
from datetime import UTC, datetime
from typing import Any

from sennit.service.layout import TTL_ATTRIBUTE
from sennit.service.problems import Problem
from sennit.service.store import keys
from sennit.service.store.deployment import deployment
from sennit.service.store.records import Run
from sennit.serving import format1
from sennit.session.table import Item, Write

_DAY = 86_400
_SPREAD = 256
"""A run picks among this many slots at least, so that runs which start together seldom pick the same."""


class NoRoom(Problem):
    """A 429 that passes as soon as other runs end."""

    def __init__(self, detail: str, **members: Any) -> None:
        super().__init__(429, detail, headers={"Retry-After": "5"}, **members)


class Budget:
    """A caller's slots, as they were when read."""

    def __init__(self, caller: str) -> None:
        self._caller = caller
        self._limits = deployment().settings.limits
        self._items = {item["sk"]: item for item in deployment().table.query(keys.slot_key(caller, 0)[0])}

    def tokens(self, *, without_run: str | None = None) -> int:
        """Used today. `without_run` leaves out what that run has not settled yet."""
        day, items = f"{datetime.now(UTC):%Y-%m-%d}", self._items.values()
        settled = sum(item.get(_today(), 0) + format1.tokens_of_day(item, day) for item in items)
        return settled + sum(item.get("unsettled", 0) for item in items if item.get("run") != without_run)

    def view(self) -> dict[str, Any]:
        """As the API shows it."""
        resets_at = datetime.fromtimestamp((time.time() // _DAY + 1) * _DAY, UTC).strftime(
            "%Y-%m-%dT%H:%M:%SZ"
        )
        return {
            "tokens": {"used": self.tokens(), "limit": self._limits.tokens_per_caller_per_day},
            "runs": {"used": len(self._really_held()), "limit": self._limits.runs_at_once_per_caller},
            "tokens_reset_at": resets_at,
        }

    def take(self, run_id: str) -> tuple[int, Write]:
        """A free slot, and the write that takes it. Raises a 429 if there is none, or the day's tokens are spent."""
        if self.tokens() >= self._limits.tokens_per_caller_per_day:
            raise Problem(429, spent_message(), headers={"Retry-After": str(seconds_until_reset())})
        limit, held = self._limits.runs_at_once_per_caller, self._held()
        if len(held) >= limit and len(held := self._really_held()) >= limit:
            raise NoRoom(f"You already have {limit} runs going, which is the limit.")
        slot = random.choice([n for n in range(min(limit, max(_SPREAD, 4 * len(held)))) if n not in held])
        key = keys.slot_key(self._caller, slot)
        seen = self._items.get(key[1], {})
        past_days = [name for name in seen if re.fullmatch(r"day\d+", name) and name < _today()]
        changes = {"run": run_id, **dict.fromkeys(("unsettled", TTL_ATTRIBUTE, *past_days))}
        free = "attribute_not_exists(#run) OR #run = :stale"
        return slot, deployment().table.update(key, changes, free, stale=seen.get("run", "-"))

    def _held(self) -> dict[int, str]:
        return {
            int(key.removeprefix("slot#")): item["run"] for key, item in self._items.items() if "run" in item
        }

    def _really_held(self) -> dict[int, str]:
        """A slot counts only while its run is live, so none can leak, whatever becomes of the run's item."""
        held = self._held()
        runs = map(
            Run.of, deployment().table.get_many([keys.run_key(run_id) for run_id in set(held.values())])
        )
        return {run.slot: run.id for run in runs if run.slot is not None and held.get(run.slot) == run.id}


def report(run: Run, tokens: int) -> Write:
    """Shows the caller's other runs what a live run has used since it took its slot."""
    return deployment().table.update(
        keys.slot_key(run.caller, run.slot), {"unsettled": tokens}, "#run = :run", run=run.id
    )


def settle(run: Run, tokens: int) -> Write:
    """Gives a run's slot back, and adds what it has used since it took it to the day's count."""
    changes: Item = {"run": None, "unsettled": None, TTL_ATTRIBUTE: int(time.time()) + 2 * _DAY}
    return deployment().table.update(keys.slot_key(run.caller, run.slot), changes, add={_today(): tokens})


def seconds_until_reset() -> int:
    """Until the day's tokens start again."""
    return _DAY - int(time.time()) % _DAY


def spent_message() -> str:
    """What a caller is told once the day's tokens are used."""
    limit = deployment().settings.limits.tokens_per_caller_per_day
    return f"You have used your {limit:,} tokens for today. They start again at midnight UTC."


def _today() -> str:
    return f"day{datetime.now(UTC):%Y%m%d}"
