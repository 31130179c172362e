"""The two ways in which a turn pauses, to go on later from what is stored.

Both are `BaseException`s, so that a tool's own `except Exception` lets them pass.
"""

from dataclasses import dataclass
from typing import Any

_YES = ("y", "yes", "approve", "approved", "true")
_NO = ("n", "no", "deny", "denied", "reject", "rejected", "false", "none")


@dataclass(frozen=True)
class Interrupt:
    """A question for a person. Its `id` stays the same until it is answered."""

    id: str
    name: str
    reason: Any = None


class Interrupted(BaseException):
    def __init__(self, interrupts: list[Interrupt]) -> None:
        self.interrupts = interrupts


class OutOfTime(BaseException):
    """The next step does not fit the time that this process has left."""


def is_yes(answer: Any) -> bool:
    """Whether an answer plainly approves: `true`, a word such as "yes", or either as `{"approved": ...}`."""
    return _verdict(answer) in _YES


def is_no(answer: Any) -> bool:
    """Whether an answer plainly refuses. Many are neither a yes nor a no."""
    return _verdict(answer) in _NO


def denial(answer: Any) -> str:
    """What a model is told of a call that did not get a yes."""
    said = answer.get("reason") if isinstance(answer, dict) else answer
    return "A person denied this call." + (f" They said: {said}" if isinstance(said, str) else "")


def _verdict(answer: Any) -> str:
    return str(answer.get("approved", "") if isinstance(answer, dict) else answer).strip().lower()
