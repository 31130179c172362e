"""The stored records from which the loop works out its next step."""

import hashlib
import time
from dataclasses import dataclass, field
from typing import Any

from sennit.messages import Message, dumps

Span = dict[str, Any]
"""A model call, tool call or node: `kind`, `name`, `path`, `agent`, `cycle`, `start`, `seconds` and `status`."""


@dataclass
class Progress:
    """How far one agent, graph or swarm has come in its latest turn: from a prompt to its answer."""

    id: str
    start: int
    """Where the turn begins in the transcript."""
    digest: str | None = None
    """Of the prompt, to recognise a caller who tries again."""
    prompt: Message | None = None
    """It waits here until a model has taken it, so that a prompt that models refuse cannot spoil the session."""
    recalled: list[str] | None = None
    """The session's long-term memories for this prompt, once it has been asked."""
    cycle: int = 0
    calls: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The open batch of tool calls, by id: `refused`, `started`, `waiting`, or `finished` with its `result`."""
    interrupts: list[dict[str, Any]] = field(default_factory=list)
    stop_reason: str | None = None
    note: str | None = None
    """A hook's reason for cancelling."""
    output: dict[str, Any] | None = None
    """The `name` and `input` of the tool call that ended the turn."""
    misses: int = 0
    """Failed attempts at structured output."""
    nodes: list[dict[str, Any]] = field(default_factory=list)
    """Each execution of a node of a graph or swarm."""


@dataclass
class Ledger:
    """What a turn shares with every agent nested in it. Each of them has a path, such as `/2.0/1f3a.0`."""

    spans: list[Span] = field(default_factory=list)
    """Limits, usage and metrics are all sums over these."""
    answers: dict[str, Any] = field(default_factory=dict)
    nested: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The journals of nested agents, by path, until the call that made them has finished."""
    seconds: float = 0
    """Spent so far, without pauses."""

    def under(self, path: str, first: int = 0) -> list[Span]:
        return [span for span in self.spans[first:] if f"{span['path']}/".startswith(f"{path}/")]

    def forget(self, path: str) -> None:
        self.nested = {key: kept for key, kept in self.nested.items() if not key.startswith(f"{path}/")}


def digest_of(*parts: Any) -> str:
    return hashlib.sha256(dumps(parts).encode()).hexdigest()[:32]


def now() -> float:
    return round(time.time(), 4)
