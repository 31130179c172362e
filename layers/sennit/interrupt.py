"""How a run stops without ending: it waits, holding no process, and goes on later from what is stored."""

import math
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


class Wait(BaseException):
    """Stops a run, to go on after `seconds`: at once by default, in a process that has more time.

    It is a `BaseException`, so that a tool's own `except Exception` lets it pass.
    """

    def __init__(self, seconds: float = 0, reason: str | None = None) -> None:
        self.seconds = seconds
        self.reason = reason
        """What the run waits for, as its caller is told."""


class Interrupted(Wait):
    """The wait that only an answer ends."""

    def __init__(self, interrupts: list[Interrupt]) -> None:
        super().__init__(math.inf)
        self.interrupts = interrupts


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
