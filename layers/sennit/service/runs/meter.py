"""Holds a run to its caller's tokens for the day, while other runs spend them too."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sennit.errors import SennitError, SessionError
from sennit.hooks import BeforeModelCallEvent, HookRegistry
from sennit.service.store import budget
from sennit.service.store.deployment import deployment
from sennit.service.store.records import Run
from sennit.session.table import ConditionFailed


class BudgetExceeded(SennitError):
    """The caller's tokens for the day ran out during a run."""


class Meter:
    """A hook that asks the model no more once the day's tokens are spent. `used` gives those not yet settled.

    It compares notes with the caller's other runs at each beat of the lease. In between it waits for that only
    once the run has used its share of what was left, which near the limit is before every model call.
    """

    def __init__(self, run: Run, used: Callable[[], int], known: budget.Budget | None) -> None:
        self._run = run
        self._used = used
        self._limits = deployment().settings.limits
        self._others = known.tokens(without_run=run.id) if known else None
        self._reported = 0
        self._lock = threading.Lock()

    def register_hooks(self, registry: HookRegistry, **kwargs: Any) -> None:
        registry.add_callback(BeforeModelCallEvent, self._check)

    def compare(self) -> None:
        """Tells the caller's other runs what this one has used, and learns what they have."""
        with self._lock:
            if (used := self._used()) != self._reported and self._run.slot is not None:
                with suppress(ConditionFailed):  # The run has been ended, as its next write will find.
                    deployment().table.transact([budget.report(self._run, used)])
            self._reported, self._others = (
                used,
                budget.Budget(self._run.caller).tokens(without_run=self._run.id),
            )

    def _check(self, event: BeforeModelCallEvent) -> None:
        limit, used = self._limits.tokens_per_caller_per_day, self._used()
        share = (limit - (self._others or 0) - self._reported) / self._limits.runs_at_once_per_caller
        if self._others is None or used - self._reported >= share:
            try:
                self.compare()
            except Exception as error:
                raise SessionError(f"The budget could not be read: {error}") from error
        if (self._others or 0) + used >= limit:
            raise BudgetExceeded(budget.spent_message())
