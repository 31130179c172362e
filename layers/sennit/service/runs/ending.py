"""How a run ends or is interrupted, and its session passes to the next in the same transaction."""

import json
from typing import Any

from sennit.agent.durable.progress import Ledger, Progress
from sennit.agent.metrics import Metrics
from sennit.messages import dumps
from sennit.service.runs.failures import failure
from sennit.service.store.deployment import deployment
from sennit.service.store.records import Run, Session, run_key, timestamp
from sennit.service.store.transaction import Change
from sennit.service.telemetry.logs import log_exception


def stored_turn(run: Run, session: Session) -> tuple[Progress, Ledger] | None:
    """How far the run has come, from the journal in its session's head."""
    head = json.loads(run.bodies.get(session.item.get("body", "{}"))) if run.epoch else {}
    if (head.get("progress") or {}).get("id") != run.id:
        return None
    return Progress(**head["progress"]), Ledger(**head["ledger"])


def stored_metrics(run: Run, session: Session) -> Metrics:
    """What the run has done so far."""
    turn = stored_turn(run, session)
    return Metrics(turn[1].spans, turn[1].seconds) if turn else Metrics([], 0)


def spent(run: Run, session: Session) -> dict[str, Any]:
    metrics = stored_metrics(run, session)
    return {"usage": metrics.accumulated_usage, "metrics": metrics.get_summary()}


def end(change: Change, run: Run, status: str, result: dict[str, Any]) -> Run:
    """`result` holds fields of the run as callers see it."""
    session, now = change.session, timestamp()
    others = [run_id for run_id in session.runs if run_id != run.id]
    interrupted = status == "interrupted"
    if interrupted:
        # They were written for a conversation that has now stopped at a question.
        why = failure("SessionInterrupted", f"Run {run.id}, ahead of this one, waits for an answer.")
        for item in deployment().table.get_many([run_key(run_id) for run_id in others]):
            end(change, Run.of(item), "failed", why)
    if session.runs[:1] == [run.id]:
        change.set_session(lease=None, cancelling=0, interrupted=int(interrupted), updated_at=now)
    change.set_session(queue=run.id if interrupted else " ".join(others))
    held = run.bodies.put(dumps(result))
    return change.set_run(run, status=status, result=held, ended_at=None if interrupted else now)


def wake_next(session: Session) -> None:
    if session.runs and not session.interrupted and not session.is_held:
        try:
            deployment().send("work", {"run": session.runs[0]})
        except Exception as error:  # The run is committed, and its watch will send this again.
            log_exception("work not sent", error)
