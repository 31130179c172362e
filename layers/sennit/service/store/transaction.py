"""A change to a session and its runs: read, decide, and commit in one transaction if nothing has changed since."""

import random
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from sennit.agent.durable.progress import digest_of
from sennit.service.problems import Problem
from sennit.service.store.budget import commit_counting_runs
from sennit.service.store.deployment import deployment
from sennit.service.store.records import FORMAT, LIVE, Run, Session, run_key
from sennit.session.table import ConditionFailed, Item, Write

T = TypeVar("T")

_PATIENCE_SECONDS = 20


class Change:
    def __init__(self, session: Session, *, holding: str | None = None) -> None:
        """`holding` is the lease, if its holder makes the change."""
        self._holding = holding
        self.seen = session
        self.session = session
        """As it will be once committed."""
        self.writes: list[Write] = []
        self._changes: Item = {}
        self._conditions: list[str] = []
        self._values: Item = {}
        self._runs: dict[str, tuple[Run | None, Run]] = {}

    def set_session(self, **changes: Any) -> None:
        self.session = replace(self.session, **changes)
        self._changes |= changes

    def require(self, condition: str, **values: Any) -> None:
        self._conditions.append(condition)
        self._values |= values

    def add_run(self, run: Run) -> Run:
        self._runs[run.id] = (None, run)
        return run

    def set_run(self, run: Run, **changes: Any) -> Run:
        seen = self._runs[run.id][0] if run.id in self._runs else run
        self._runs[run.id] = (seen, replace(run, **changes, version=seen.version + 1 if seen else 0))
        return self._runs[run.id][1]

    def commit(self) -> None:
        table, seen = deployment().table, self.seen
        self.set_session(version=seen.version + 1)
        changes = dict(self._changes)
        if not seen.version:
            changes |= {
                "format": FORMAT,
                "caller": seen.caller,
                "id": seen.id,
                **_lists("sessions", seen.caller),
            }
            self.require("attribute_not_exists(#version)")
        else:
            self.require("#version = :version", version=seen.version)
        if self._holding:
            self.require("#lease = :lease", lease=self._holding)
        elif seen.lease and "lease" in changes:
            # A holder's writes move the expiry and not the version. One that has just written is alive after all.
            self.require("#lease_until = :expired", expired=seen.lease_until)
        if "updated_at" in changes:
            changes["listed_at"] = f"{changes['updated_at']}_{digest_of(seen.pk)}"
        head = table.update((seen.pk, "head"), changes, *self._conditions, **self._values)
        runs = [write for before, run in self._runs.values() for write in self._run_writes(before, run)]
        more = sum(_is_live(run) - _is_live(before) for before, run in self._runs.values())
        commit_counting_runs(seen.caller, more, [head, *runs, *self.writes])

    def _run_writes(self, before: Run | None, run: Run) -> list[Write]:
        table = deployment().table
        if before:
            changes = {name: value for name, value in vars(run).items() if value != getattr(before, name)}
            return [table.update(run_key(run.id), changes, "#version = :version", version=before.version)]
        listed_at = f"{run.created_at}_{run.id}"
        item = {**vars(run), "format": FORMAT, "listed_at": listed_at, **_lists("runs", run.caller)}
        return [
            table.put(run_key(run.id), item, "attribute_not_exists(#pk)"),
            # Deleting a session must find every run, and an index may lag.
            table.put((self.seen.pk, f"run#{listed_at}"), {"run": run.id}),
        ]


def _is_live(run: Run | None) -> bool:
    return run is not None and run.status in LIVE


def _lists(kind: str, caller: str) -> Item:
    return {"kind_list": kind, "caller_list": f"{kind}#{digest_of(caller)}"}


def until_committed(attempt: Callable[[], T]) -> T:
    """An attempt must read afresh, and must recognise its own work: a commit can land and its reply be lost."""
    give_up, pause = time.monotonic() + _PATIENCE_SECONDS, 0.02
    while True:
        try:
            return attempt()
        except ConditionFailed:
            if time.monotonic() > give_up:
                raise Problem(
                    503, "The session is too busy. Try again.", headers={"Retry-After": "1"}
                ) from None
        time.sleep(random.uniform(0, pause))
        pause = min(pause * 2, 1)
