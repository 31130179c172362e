"""Which answer belongs to which question. An answer holds for the question that was shown, and for no other.

A question's id has two halves: where it was asked and by whom, and what it says.
"""

import json
from typing import TYPE_CHECKING, Any, Literal

from sennit.agent.durable.progress import digest_of
from sennit.interrupt import Interrupt
from sennit.messages import MAX_NESTING, loads
from sennit.redaction import redact_value

if TYPE_CHECKING:
    from sennit.agent.call_site import Place

MAX_REASON_BYTES = 1_000_000


class Questions:
    """Those that one tool call's hooks ask, or its tool."""

    def __init__(self, place: "Place", asker: Literal["hook", "tool"]) -> None:
        self._place = place
        self._asker = asker
        self._root = place.invocation.root
        self._prefix = digest_of(self._root.progress.id, place.path, asker)[:16]
        self._asked: set[str] = set()

    def ask(self, name: str, reason: Any = None) -> Any:
        """Returns the answer, or pauses the run until there is one."""
        reason = _as_json(reason)
        wording = digest_of(name, json.dumps(reason, sort_keys=True))
        # Hooks that ask the same about one call want one answer. A tool that asks again means another deed.
        turn = self._place.count(wording) if self._asker == "tool" else 1
        question = Interrupt(self._prefix + digest_of(wording, turn)[:16], name, redact_value(reason))

        answers, older = self._root.ledger.answers, self._root.waiting.get(self._older_id(name))
        if older and older.reason == question.reason and older.id not in self._asked and turn == 1:
            if older.id in answers:
                with self._root.lock:
                    answers[question.id] = answers[older.id]
            question = older
        self._asked.add(question.id)
        if question.id in answers:
            return answers[question.id]
        raise self._place.pause([question])

    def not_asked_again(self, *, older_too: bool) -> list[Interrupt]:
        """Those that the run paused for, and that today's code has not come to."""
        return [
            each
            for each in self._root.waiting.values()
            if each.id not in self._asked
            and (each.id.startswith(self._prefix) or (older_too and each.id == self._older_id(each.name)))
        ]

    def _older_id(self, name: str) -> str:
        """Format 1 also holds questions whose ids say nothing of their reasons or askers."""
        return digest_of(self._root.progress.id, self._place.path, name)


def _as_json(reason: Any) -> Any:
    from pydantic_core import to_json

    written = to_json(_sets_in_order(reason), inf_nan_mode="strings")
    if len(written) > MAX_REASON_BYTES:
        raise ValueError(f"An interrupt's reason may have {MAX_REASON_BYTES:,} bytes, not {len(written):,}.")
    return loads(written)


def _sets_in_order(value: Any, depth: int = 0) -> Any:
    """Each process has its own order for a set, which would make the same question a new one."""
    if depth > MAX_NESTING + 1:  # An approval's reason holds a tool's arguments, one level down.
        raise ValueError(f"An interrupt's reason is nested deeper than {MAX_NESTING} levels.")
    if isinstance(value, dict):
        return {key: _sets_in_order(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_sets_in_order(item, depth + 1) for item in value]
    return sorted(value, key=repr) if isinstance(value, set | frozenset) else value
