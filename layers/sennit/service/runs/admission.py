"""How a request becomes a run in its session's queue.

The order is: send a watch, commit the run, send work. Wherever the process dies, a run that exists is watched.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from sennit.agent.durable.progress import digest_of
from sennit.messages import dumps
from sennit.service.agents import catalog
from sennit.service.problems import Problem
from sennit.service.runs.ending import end, wake_next
from sennit.service.runs.failures import failure
from sennit.service.runs.lease import Lease, take
from sennit.service.runs.requests import RunRequest
from sennit.service.store.deployment import deployment
from sennit.service.store.records import Run, Session, timestamp
from sennit.service.store.transaction import Change, until_committed

KEY_REUSED = "This Idempotency-Key or runId has been used with another body."


def run_id_for(caller: str, idempotency_key: str) -> str:
    return digest_of("run", caller, idempotency_key)


def admit(
    caller: str,
    request: RunRequest,
    key: str | None = None,
    *,
    hold: bool = False,
    keep_refusal: bool = False,
) -> tuple[Run, Lease | None]:
    """Returns the run, which a repeated `key` may already have made.

    Args:
        hold: If nothing is ahead of the run, return its lease and send no work.
        keep_refusal: Nobody is there to be told of a refusal, so store it as a failed run.
    """
    blocks, token = request.blocks(), os.urandom(8).hex()
    draft = Run(
        id=run_id_for(caller, key) if key else os.urandom(16).hex(),
        caller=caller,
        agent="",
        session_id=request.session_id or os.urandom(16).hex(),
        created_at="",
        prompt=" ".join(block["text"] for block in blocks if "text" in block)[:500],
        input="",
        fingerprint=digest_of(blocks, request.agent, request.session_id, request.if_busy) if key else "",
    )
    if key and (earlier := _earlier(draft)):
        return earlier, None
    agents = catalog.names()
    if request.agent not in (None, *agents):
        raise Problem(
            422, f"agent: there is no agent {request.agent!r}. The agents are: {', '.join(agents)}."
        )

    with ThreadPoolExecutor(1) as side:
        watching = side.submit(deployment().send, "watch", {"run": draft.id, "stretch": 0})
        first_look = [
            Session.read(caller, draft.session_id)
            if request.session_id
            else Session(caller, draft.session_id)
        ]
        watching.result()

    over_budget: Problem | None = None

    def attempt() -> tuple[Run, Session]:
        nonlocal draft, over_budget
        again = not first_look
        session = Session.read(caller, draft.session_id) if again else first_look.pop()
        refusal = _refusal(session, request, agents) or over_budget
        if (again or (key and refusal)) and (earlier := _earlier(draft)):
            return earlier, session
        if refusal and (session.deleting or not keep_refusal):
            raise refusal

        draft = replace(draft, input=draft.input or draft.bodies.put(dumps(blocks)))
        agent = request.agent or session.agent or agents[0]
        change = Change(session)
        run = change.add_run(replace(draft, agent=agent, created_at=timestamp()))
        change.set_session(queue=" ".join([*session.runs, run.id]), agent=agent, updated_at=run.created_at)
        if not session.version:
            change.set_session(title=run.prompt[:100], created_at=run.created_at)
        if refusal:
            run = end(change, run, "failed", failure("Refused", refusal.detail))
        elif hold and not session.runs:
            run = take(change, run, token)
        try:
            change.commit()
        except Problem as problem:
            if not keep_refusal:
                raise
            over_budget = problem
            return attempt()
        return run, change.session

    return claim_or_wake(*until_committed(attempt), token)


def claim_or_wake(run: Run, session: Session, token: str) -> tuple[Run, Lease | None]:
    if session.lease == f"{run.epoch}.{token}":
        return run, Lease(run, session, just_admitted=True)
    if session.runs[:1] == [run.id]:
        wake_next(session)
    return run, None


def _earlier(draft: Run) -> Run | None:
    earlier = Run.read(draft.id)
    if earlier and earlier.fingerprint != draft.fingerprint:
        raise Problem(422, KEY_REUSED, run_id=earlier.id)
    return earlier


def _refusal(session: Session, request: RunRequest, agents: list[str]) -> Problem | None:
    if session.deleting:
        return Problem(409, "The session is being deleted.")
    if not request.agent and session.agent and session.agent not in agents:
        detail = (
            f"The session's agent, {session.agent!r}, is no longer deployed. "
            f"Name the agent that should go on with it: {', '.join(agents)}."
        )
        return Problem(409, detail, session_id=session.id)
    if not session.runs:
        return None
    first = session.runs[0]
    if session.interrupted:
        detail = f"Run {first} waits for an answer. Resume or cancel it first."
        return Problem(409, detail, run_id=first, session_id=session.id)
    if request.if_busy == "reject":
        return Problem(409, f"The session is busy with run {first}.", run_id=first, session_id=session.id)
    if len(session.runs) > (limit := deployment().settings.limits.queued_per_session):
        detail = f"The session already has {limit} runs waiting."
        return Problem(429, detail, headers={"Retry-After": "5"}, session_id=session.id)
    return None
