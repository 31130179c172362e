"""One writer for a session. Every write names the lease, so a holder that was frozen and replaced writes nothing."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sennit.agent.durable.progress import now
from sennit.errors import SessionConflictError, SessionError
from sennit.messages import dumps
from sennit.service.runs.ending import end, spent, stored_metrics, wake_next
from sennit.service.runs.failures import failure
from sennit.service.store.budget import Meter
from sennit.service.store.deployment import deployment
from sennit.service.store.records import LIVE, Run, Session
from sennit.service.store.transaction import Change, until_committed
from sennit.service.telemetry.logs import log_exception
from sennit.service.telemetry.tracing import trace_id
from sennit.session.dynamodb_session_manager import DynamoDBSessionManager
from sennit.session.session_manager import Head
from sennit.session.table import ConditionFailed, Item, Write

LEASE_SECONDS = float(os.environ.get("SENNIT_LEASE_SECONDS", 20))
MAX_ATTEMPTS = 3
_MAX_LEGS = 100


class LeaseLost(SessionError):
    """Another process has the run now."""


def _expiry() -> int:
    return int((time.time() + LEASE_SECONDS) * 1000)


def acquire(run_id: str) -> "Lease | None":
    """None if the run has ended, waits behind another, or is in a live process's hands."""
    token = os.urandom(8).hex()

    def attempt() -> Lease | None:
        run = Run.read(run_id)
        if run is None or run.status not in LIVE:
            return None
        session = Session.read(run.caller, run.session_id)
        if session.lease == f"{run.epoch}.{token}":
            return Lease(run, session)
        if session.runs[:1] != [run_id] or session.is_held:
            return None
        change = Change(session)
        if session.lease:  # Its holder died. That counts against the run only if it has come no further.
            steps = sum(span["status"] in ("success", "error") for span in stored_metrics(run, session).spans)
            run = change.set_run(run, steps=steps, attempts=run.attempts + 1 if steps == run.steps else 0)
        if run.attempts >= MAX_ATTEMPTS:
            why = f"Its process died {MAX_ATTEMPTS} times in a row without progress. See the functions' logs."
            end(change, run, "failed", failure("ProcessDied", why) | spent(run, session))
            change.commit()
            wake_next(change.session)
            return None
        run = take(change, run, token)
        change.commit()
        return Lease(run, change.session)

    return until_committed(attempt)


def take(change: Change, run: Run, token: str) -> Run:
    legs = json.loads(run.legs)
    if change.seen.lease:
        cause = "recovery"
    else:
        cause = "start" if not legs else "handover" if run.status == "running" else "resume"
    legs.append({"epoch": run.epoch + 1, "cause": cause, "start_time": now(), "trace_id": trace_id()})
    change.set_session(lease=f"{run.epoch + 1}.{token}", lease_until=_expiry())
    return change.set_run(
        run,
        status="running",
        epoch=run.epoch + 1,
        first_message=run.first_message if legs[:-1] else change.session.count,
        legs=dumps(legs[-_MAX_LEGS:]),
        trace_id=run.trace_id or trace_id(),
    )


class Lease:
    def __init__(self, run: Run, session: Session, *, just_admitted: bool = False) -> None:
        self.run = run
        self.meter = Meter(run.caller, just_checked=just_admitted)
        self.session = session
        self.cancelled = threading.Event()
        self._name = session.lease
        self._mutex = threading.RLock()
        self._note(session)

    def write(self, changes: Item, writes: list[Write], *conditions: str, **values: Any) -> None:
        """Also renews the lease. It fails once whenever others have changed the session, which is how we hear of it."""
        table = deployment().table
        with self._mutex:
            while True:
                seen, until = self.session, _expiry()
                head = table.update(
                    (seen.pk, "head"),
                    {**changes, "lease_until": until},
                    *("#lease = :lease", "#version = :version", *conditions),
                    **{"lease": self._name, "version": seen.version, **values},
                )
                try:
                    table.transact([head, *writes])
                except ConditionFailed:
                    if self._refresh().version == seen.version:
                        raise
                    continue
                if time.time() * 1000 < until:
                    return
                # We were frozen, or the reply was slow. The caller is about to start tools, so prove the lease again.
                changes, writes, conditions, values = {}, [], (), {}

    @contextmanager
    def renewed(self) -> Iterator[None]:
        done = threading.Event()

        def renew() -> None:
            while not done.wait(LEASE_SECONDS / 4):
                try:
                    self.write({}, [])
                except LeaseLost:  # The run has been told.
                    return
                except Exception as error:  # The next beat tries again.
                    log_exception("lease not renewed", error)

        thread = threading.Thread(target=renew, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def finish(self, status: str, result: dict[str, Any], writes: list[Write], **changes: Any) -> Run:
        def decide(change: Change) -> Run:
            run = change.set_run(self.run, **changes)
            if status == "interrupted" and change.session.cancelling:
                return end(change, run, "cancelled", result | {"stop_reason": "cancelled", "interrupts": []})
            return end(change, run, status, result)

        return self._release(decide, writes)

    def hand_on(self, writes: list[Write]) -> Run:
        """Lets go of the run between two steps, for a fresh function to take up."""

        def let_go(change: Change) -> Run:
            change.set_session(lease=None)
            return self.run

        return self._release(let_go, writes)

    def _release(self, decide: Callable[[Change], Run], writes: list[Write]) -> Run:
        def attempt() -> tuple[Run, Session]:
            change = Change(self.session, holding=self._name)
            change.writes += writes
            run = decide(change)
            try:
                change.commit()
            except ConditionFailed:
                self._refresh()
                raise
            return run, change.session

        with self._mutex:
            self.run, session = until_committed(attempt)
        wake_next(session)
        return self.run

    def _refresh(self) -> Session:
        session = Session.read(self.run.caller, self.run.session_id)
        if session.lease != self._name:
            self.cancelled.set()  # So that the loop stops at once, and not only at its next write.
            raise LeaseLost(f"This process no longer holds run {self.run.id}.")
        self._note(session)
        return session

    def _note(self, session: Session) -> None:
        self.session = session
        if session.cancelling:
            self.cancelled.set()


class LeasedSession(DynamoDBSessionManager):
    """The SDK's DynamoDB session, with the lease in place of its own claim."""

    claim_seconds = 0

    def __init__(self, lease: Lease) -> None:
        super().__init__(lease.session.id, deployment().table.name, deployment().bucket)
        self.pk = lease.session.pk
        self._lease = lease
        self._just_read: list[Item] = [lease.session.item]

    def read_head(self) -> Head | None:
        return self.head_in(self._just_read.pop()) if self._just_read else super().read_head()

    def _commit(self, head: Item, puts: list[Write]) -> None:
        try:
            follows = "attribute_not_exists(#revision) OR #revision = :before"
            lease, before = self._lease, head["revision"] - 1
            lease.meter.pay_with(lambda charge: lease.write(head, puts + charge, follows, before=before))
        except ConditionFailed:
            raise SessionConflictError(f"Session {self.session_id} is ahead of this writer.") from None

    def _client(self, service: str) -> Any:
        return deployment().client(service)
