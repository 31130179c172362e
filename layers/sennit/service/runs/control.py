"""What a caller can do to a run that exists: answer its interrupts, or cancel it."""

import os
from typing import Any, NamedTuple

from sennit.agent.durable.progress import digest_of
from sennit.errors import MissingAgentError
from sennit.messages import dumps
from sennit.service.agents import catalog
from sennit.service.problems import Problem, not_found
from sennit.service.runs.admission import KEY_REUSED, claim_or_wake
from sennit.service.runs.ending import end, spent, stored_turn, wake_next
from sennit.service.runs.events import agui
from sennit.service.runs.lease import Lease, take
from sennit.service.store import events as store
from sennit.service.store.deployment import deployment
from sennit.service.store.records import LIVE, Run, Session
from sennit.service.store.transaction import Change, until_committed
from sennit.session.table import Key


class Receipt(NamedTuple):
    """What a resume with an idempotency key did. The epoch is the one that had ended in the interrupt."""

    run_id: str
    epoch: int


def resume(
    run_id: str, answers: dict[str, Any], key: str | None = None, *, hold: bool = False
) -> tuple[Run, Lease | None]:
    """Only one of any number of answers commits: each is conditional on the run that it read."""
    token = os.urandom(8).hex()
    request = digest_of(key or token, answers)
    watched: set[int] = set()

    def attempt() -> tuple[Run, Session]:
        run, session = _read(run_id)
        if run.resumed_by == request:
            return run, session
        if run.status != "interrupted" or session.deleting:
            raise Problem(409, f"The run is {run.status}, and not waiting for an answer.", run_id=run.id)
        given = run.value(run.answers)
        if unknown := answers.keys() - {interrupt["id"] for interrupt in run.view()["interrupts"]}:
            if min(unknown) in given:
                raise Problem(409, f"The interrupt {min(unknown)} has been answered.", run_id=run.id)
            raise Problem(422, f"responses: the run has no interrupt {min(unknown)!r}.", run_id=run.id)
        try:
            catalog.check_can_resume(run.agent, stored_turn(run, session))
        except MissingAgentError as error:
            detail = f"{error} The run still waits: deploy the code that has it, or cancel the run."
            raise Problem(409, detail, run_id=run.id) from None

        change = Change(session)
        run = _next_stretch(change, run, watched)
        held = run.bodies.put(dumps(given | answers))
        so_far = run.bodies.put(dumps(spent(run, session)))
        run = change.set_run(run, status="queued", answers=held, resumed_by=request, result=so_far)
        change.set_session(interrupted=0)
        if key:
            item = {"run_id": run.id, "epoch": run.epoch, "request": request}
            change.writes.append(deployment().table.put(_receipt_key(session, key), item))
        if hold:
            run = take(change, run, token)
        change.commit()
        return run, change.session

    return claim_or_wake(*until_committed(attempt), token)


def receipt(session: Session, key: str, answers: dict[str, Any]) -> Receipt | None:
    """For a repeat that names only the session, which may have moved on to other runs."""
    if not (item := deployment().table.get(_receipt_key(session, key))):
        return None
    if item["request"] != digest_of(key, answers):
        raise Problem(422, KEY_REUSED, run_id=item["run_id"])
    return Receipt(item["run_id"], item["epoch"])


def _receipt_key(session: Session, key: str) -> Key:
    return session.pk, f"resume#{digest_of(key)}"


def cancel(run_id: str) -> Run:
    """A run that no process has is ended here. A holder is told, and stops at the next safe point."""
    watched: set[int] = set()

    def attempt() -> tuple[Run, Session | None]:
        run, session = _read(run_id)
        if run.status not in (*LIVE, "interrupted"):
            return run, None
        change, was_first = Change(session), session.runs[:1] == [run.id]
        if was_first and session.is_held:
            change.set_session(cancelling=1)
        else:
            if run.status == "interrupted":
                run = change.set_run(_next_stretch(change, run, watched), epoch=run.epoch + 1)
            run = end(change, run, "cancelled", {"stop_reason": "cancelled", **spent(run, session)})
        change.commit()
        return run, change.session if was_first else None

    run, session = until_committed(attempt)
    if session:
        wake_next(session)
    return run


def _read(run_id: str) -> tuple[Run, Session]:
    if (run := Run.read(run_id)) is None:
        raise not_found("run")
    return run, Session.read(run.caller, run.session_id)


def _next_stretch(change: Change, run: Run, watched: set[int]) -> Run:
    """The last stretch's watch has gone or is about to, and its last event can no longer be read off the run."""
    if run.stretch not in watched:
        deployment().send("watch", {"run": run.id, "stretch": run.stretch + 1})
        watched.add(run.stretch)
    change.writes.append(store.batch(run, store.END, [agui.ended(run)], store.expiry()))
    return change.set_run(run, stretch=run.stretch + 1)
