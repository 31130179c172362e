"""What a call means, given what is stored: a new turn, or going on with the open one."""

import json
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sennit.agent.durable.progress import Ledger, Progress, digest_of
from sennit.agent.invocation import Invocation
from sennit.agent.tool_batch import NOT_RUN, UNKNOWN, open_calls
from sennit.blocks import check_block
from sennit.errors import InterruptError, MissingAgentError
from sennit.interrupt import Interrupt
from sennit.messages import MEDIA, Message, from_json, to_json
from sennit.models.reply import WHOLE
from sennit.tools.results import failure

if TYPE_CHECKING:
    from sennit.agent.base import Executor


@dataclass(frozen=True)
class Prompt:
    message: Message | None = None
    """As JSON."""
    answers: dict[str, Any] | None = None


def read_prompt(given: Any) -> Prompt:
    if given is None:
        return Prompt()
    blocks = [{"text": given}] if isinstance(given, str) else given
    if not isinstance(blocks, list) or not all(
        isinstance(block, dict) and len(block) == 1 for block in blocks
    ):
        raise TypeError('A prompt is a string, or a list of blocks such as {"text": "..."}.')
    try:
        if blocks and all("interruptResponse" in block for block in blocks):
            responses = [block["interruptResponse"] for block in blocks]
            answers = {response["interruptId"]: response["response"] for response in responses}
            json.dumps(answers, allow_nan=False)
            return Prompt(answers=answers)
        for block in blocks:
            check_block(block, ("text", "guardContent", "cachePoint", *MEDIA))
        if not any(block.get("text", "-").strip() for block in blocks if "cachePoint" not in block):
            raise ValueError("The prompt is blank.")
        return Prompt(message=to_json({"role": "user", "content": blocks}))
    except (KeyError, TypeError, AttributeError) as error:
        raise TypeError(f"A block of the prompt is malformed: {error!r}") from None


def open_turn(invocation: Invocation, prompt: Prompt) -> None:
    journal, host = invocation.journal, invocation.host
    turn_id = digest_of(invocation.root.progress.id, invocation.path) if invocation.parent else host.turn_id
    if invocation.parent and (kept := invocation.ledger.nested.get(invocation.path)):
        journal.restore(kept)
        before = journal.messages[: max(invocation.progress.start - journal.offset, 0)]
        journal.offset = invocation.progress.start - len(before)
        journal.messages = before + [from_json(message) for message in kept["messages"]]

    stored = journal.progress
    digest = prompt.message and digest_of(prompt.message)
    goes_on = prompt.answers is not None or _goes_on(stored, turn_id, digest or None)
    if goes_on and stored and not invocation.parent:
        check_can_go_on(invocation.executor, stored, journal.ledger)
    if prompt.answers is not None:
        _answer(invocation, prompt.answers)
    elif not goes_on:
        if invocation.parent and journal.session:
            _check_own_session(invocation, stored)
        if not turn_id and (unanswered := _unanswered(invocation)):
            names = ", ".join(f"{waiting['name']} ({waiting['id']})" for waiting in unanswered)
            raise InterruptError(f"Answer the open interrupts before sending a new prompt: {names}.")
        if not (prompt.message or journal.messages):
            raise ValueError("There is no prompt, and no history to go on from.")
        if prompt.message and stored and not (journal.session or invocation.executor.remembers):
            journal.start_afresh()
        if prompt.message or stored:
            _abandon(invocation)
        journal.progress = Progress(
            turn_id or os.urandom(16).hex(), journal.count, digest or None, prompt.message
        )
        if not prompt.message:
            _adopt_history(invocation)
            if stored and not turn_id:
                invocation.progress.nodes = [_unless_stopped(execution) for execution in stored.nodes]
        if not invocation.parent:
            journal.ledger = Ledger()

    if not invocation.parent:
        invocation.ledger.answers |= host.answers
        invocation.waiting = {each["id"]: Interrupt(**each) for each in invocation.progress.interrupts}
        for span in invocation.ledger.spans:
            if span["status"] == "running":
                span["status"] = "lost"


def check_can_go_on(executor: "Executor[Any]", stored: Progress, ledger: Ledger) -> None:
    """Raises before anything has changed, so that the code which began the turn can still finish it."""
    if part := executor.missing(stored, ledger, ""):
        raise MissingAgentError(f"The run cannot go on without {part}, which no longer exists.")


def _goes_on(stored: Progress | None, turn_id: str | None, digest: str | None) -> bool:
    if stored is None:
        return False
    if turn_id:
        return stored.id == turn_id
    if stored.stop_reason is None:
        return digest in (None, stored.digest)
    # Without a prompt, an answered turn gives its answer again, and one that was stopped gets new limits.
    return digest is None and stored.stop_reason in WHOLE


def _check_own_session(invocation: Invocation, stored: Progress | None) -> None:
    """A session holds one turn's progress, and a nested agent's own session does not hold this call's.

    A call that has begun must not begin anew: it would repeat finished tools, and spend an approval on whatever
    the model asks for this time.
    """
    ledger, name = invocation.ledger, invocation.executor.name or "The agent"
    if any(span["status"] == "success" for span in ledger.under(invocation.path)):
        raise InterruptError(f"{name} cannot go on: its session has moved on to another call. {UNKNOWN}")
    turns_beside = (digest_of(invocation.root.progress.id, span["path"]) for span in ledger.spans)
    if stored and stored.interrupts and stored.id in turns_beside:
        raise InterruptError(f"{name} waits for an answer in another call. Ask it once that has returned.")


def _unanswered(invocation: Invocation) -> list[dict[str, Any]]:
    progress = invocation.journal.progress
    asked = progress.interrupts if progress else []
    return [interrupt for interrupt in asked if interrupt["id"] not in invocation.ledger.answers]


def _answer(invocation: Invocation, answers: dict[str, Any]) -> None:
    if unknown := answers.keys() - {interrupt["id"] for interrupt in _unanswered(invocation)}:
        raise InterruptError(
            f"The interrupt {min(unknown)} is not waiting for an answer. Has it been answered?"
        )
    invocation.ledger.answers |= answers


def _abandon(invocation: Invocation) -> None:
    """Closes an earlier turn's open batch with what is known of it, without running anything."""
    journal = invocation.journal
    records = journal.progress.calls if journal.progress else {}
    results = []
    for use in open_calls(journal.messages):
        record = records.get(use["toolUseId"], {})
        reason = record.get("reason", UNKNOWN) if record or not journal.progress else NOT_RUN
        result = from_json(record["result"]) if "result" in record else failure(use["toolUseId"], reason)
        results.append({"toolResult": result})
    if results:
        invocation.add({"role": "user", "content": results})


def _unless_stopped(execution: dict[str, Any]) -> dict[str, Any]:
    """A graph or swarm that goes on with new limits keeps the outcomes of the nodes that answered."""
    return {
        key: value for key, value in execution.items() if key != "outcome" or value["stop_reason"] in WHOLE
    }


def _adopt_history(invocation: Invocation) -> None:
    """A turn without a prompt of its own carries on the last one in the history."""
    journal = invocation.journal
    for position in reversed(range(len(journal.messages))):
        message = journal.messages[position]
        if message["role"] == "user" and not any("toolResult" in block for block in message["content"]):
            invocation.progress.start = journal.offset + position
            return
    invocation.progress.start = journal.offset
