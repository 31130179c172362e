"""What one caller may use: runs at once, and tokens in a UTC day.

Both counts change inside the transactions that start runs and store replies, so races cannot slip past them.
"""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from sennit.agent.durable.progress import digest_of
from sennit.errors import SennitError, SessionError
from sennit.hooks import AfterModelCallEvent, BeforeModelCallEvent, HookRegistry
from sennit.models.tokens import counted_tokens
from sennit.service.layout import TTL_ATTRIBUTE
from sennit.service.problems import Problem
from sennit.service.store.deployment import deployment
from sennit.session.table import ConditionFailed, Key, Write

_DAY = 86_400
_BELOW = "attribute_not_exists(#used) OR #used < :limit"


class BudgetExceeded(SennitError):
    """The caller's tokens for the day ran out during a run."""


def seconds_until_reset() -> int:
    return _DAY - int(time.time()) % _DAY


def usage(caller: str) -> dict[str, Any]:
    limits, keys = deployment().settings.limits, [_tokens_key(caller), _runs_key(caller)]
    found = {item["sk"]: item["used"] for item in deployment().table.get_many(keys)}
    tokens, runs = (found.get(key[1], 0) for key in keys)
    resets_at = datetime.fromtimestamp((time.time() // _DAY + 1) * _DAY, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        "tokens": {"used": tokens, "limit": limits.tokens_per_caller_per_day},
        "runs": {"used": runs, "limit": limits.runs_at_once_per_caller},
        "tokens_reset_at": resets_at,
    }


def commit_counting_runs(caller: str, more: int, writes: list[Write]) -> None:
    """Commits writes that leave the caller with `more` queued or running runs, or refuses them with a 429."""
    table, limits = deployment().table, deployment().settings.limits
    if more <= 0:
        return table.transact(
            [*writes, table.update(_runs_key(caller), {}, add={"used": more})] if more else writes
        )
    runs = table.update(
        _runs_key(caller), {}, _BELOW, add={"used": more}, limit=limits.runs_at_once_per_caller
    )
    tokens = table.check(_tokens_key(caller), _BELOW, limit=limits.tokens_per_caller_per_day)
    try:
        table.transact([*writes, runs, tokens])
    except ConditionFailed as failed:
        if any(write not in (runs, tokens) for write in failed.writes):
            raise  # The request may turn out to be a repeat, which needs no budget.
        if tokens in failed.writes:
            raise Problem(
                429, _spent_message(), headers={"Retry-After": str(seconds_until_reset())}
            ) from None
        detail = f"You already have {limits.runs_at_once_per_caller} runs going, which is the limit."
        raise Problem(429, detail, headers={"Retry-After": "5"}) from None


class Meter:
    """A hook that counts a run's tokens, and asks the model no more once the caller's day is spent."""

    def __init__(self, caller: str, *, just_checked: bool) -> None:
        self._caller = caller
        self._limit = deployment().settings.limits.tokens_per_caller_per_day
        self._spent: bool | None = False if just_checked else None
        self._owed = 0
        self._lock = threading.Lock()

    def register_hooks(self, registry: HookRegistry, **kwargs: Any) -> None:
        registry.add_callback(BeforeModelCallEvent, self._check)
        registry.add_callback(AfterModelCallEvent, self._count)

    def pay_with(self, write: Callable[[list[Write]], None]) -> None:
        """Adds what is owed to the session's next write. A transaction returns no values, but its condition tells."""
        with self._lock:
            owed, self._owed = self._owed, 0
        try:
            self._pay(owed, write) if owed else write([])
        except ConditionFailed:  # Nothing was written, so it is still owed.
            with self._lock:
                self._owed += owed
            raise

    def _pay(self, owed: int, write: Callable[[list[Write]], None]) -> None:
        table, key = deployment().table, _tokens_key(self._caller)
        keep = {TTL_ATTRIBUTE: int(time.time()) + 2 * _DAY}
        if not self._spent and owed < self._limit:
            within = table.update(key, keep, _BELOW, add={"used": owed}, limit=self._limit - owed)
            try:
                return write([within])
            except ConditionFailed as failed:
                if failed.writes != [within]:
                    raise
        self._spent = True
        write([table.update(key, keep, add={"used": owed})])

    def _check(self, event: BeforeModelCallEvent) -> None:
        if self._spent is None:  # The run has waited, and others may have spent the budget meanwhile.
            try:
                item = deployment().table.get(_tokens_key(self._caller))
            except Exception as error:
                raise SessionError(f"The budget could not be read: {error}") from error
            self._spent = self._spent or bool(item and item["used"] >= self._limit)
        if self._spent:
            raise BudgetExceeded(_spent_message())

    def _count(self, event: AfterModelCallEvent) -> None:
        with self._lock:
            self._owed += counted_tokens(event.usage)


def _spent_message() -> str:
    limit = deployment().settings.limits.tokens_per_caller_per_day
    return f"You have used your {limit:,} tokens for today. They start again at midnight UTC."


def _runs_key(caller: str) -> Key:
    return f"caller#{digest_of(caller)}", "runs"


def _tokens_key(caller: str) -> Key:
    return f"caller#{digest_of(caller)}", f"tokens#{datetime.now(UTC):%Y-%m-%d}"
