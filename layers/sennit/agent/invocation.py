"""One call of an agent, graph or swarm: its place among nested calls, its limits and its clock."""

import math
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from sennit.agent.call_site import current_place
from sennit.agent.durable.journal import Journal
from sennit.agent.durable.progress import Ledger, Progress, Span, now
from sennit.agent.environment import current_host
from sennit.agent.metrics import Metrics
from sennit.errors import SennitError
from sennit.hooks import HookEvent, MessageAddedEvent
from sennit.interrupt import Interrupt, OutOfTime
from sennit.messages import Event, Message, to_json
from sennit.models.tokens import counted_tokens

if TYPE_CHECKING:
    from sennit.agent.base import Executor

E = TypeVar("E", bound=HookEvent)

LIMITS = ("turns", "total_tokens", "output_tokens", "seconds")
DEFAULT_TURNS = 50
MAX_DEPTH = 25
FROM_A_HOOK = "It was raised by a hook."
"""The note on such an exception."""


class Invocation:
    def __init__(
        self,
        executor: "Executor[Any]",
        prompt: Message | None,
        limits: dict[str, float],
        state: dict[str, Any] | None,
    ) -> None:
        self.place = place = current_place()
        self.executor = executor
        self.conversation = executor.conversation
        self.journal: Journal = self.conversation.journal
        self.host = current_host()
        self.parent = place.invocation if place else None
        self.root: Invocation = self.parent.root if self.parent else self
        self.lock = self.root.journal.lock
        self.path = place.path_for(executor.name, prompt) if place else ""
        self.state: dict[str, Any] = state if state is not None else self.parent.state if self.parent else {}
        self.can_pause: bool = place.can_pause and place.invocation.can_pause if place else True
        self.ends: float = min(place.ends, place.invocation.ends) if place else math.inf
        if self.path.count("/") > 2 * MAX_DEPTH:
            raise SennitError(f"Agents are nested more than {MAX_DEPTH} deep. Does one call itself?")
        caps = self.host.limits
        # Each agent has its own count of turns. Tokens and time are the whole tree's, and so checked further up.
        given = {"turns": self.parent.limits["turns"]} if self.parent else {"turns": DEFAULT_TURNS, **caps}
        self.limits: dict[str, float] = given | {k: min(v, caps.get(k, v)) for k, v in limits.items()}
        self.interrupts: list[Interrupt] = []
        self.waiting: dict[str, Interrupt] = {}
        """Of the outermost call: the questions that its turn had paused for, by id."""
        self.started = self.ended = False
        self.first_span = 0
        self._clock = self._began = 0.0

    @property
    def ledger(self) -> Ledger:
        return self.root.journal.ledger

    @property
    def progress(self) -> Progress:
        assert self.journal.progress
        return self.journal.progress

    def lineage(self) -> Iterator["Invocation"]:
        yield self
        if self.parent:
            yield from self.parent.lineage()

    def start_clock(self) -> None:
        self._clock = time.monotonic() - (0 if self.parent else self.ledger.seconds)
        self.ends = min(self.ends, self._clock + self.limits.get("seconds", math.inf))
        # A host counts the whole turn, whichever processes ran it. A caller counts this call.
        whole_turn = self.parent or self.host.turn_id
        self.first_span = 0 if whole_turn else len(self.ledger.spans)
        self._began = self._clock if whole_turn else time.monotonic()
        self.started = True

    def fire(self, event_type: type[E], **fields: Any) -> E:
        event = event_type(agent=self.executor, invocation_state=self.state, **fields)
        try:
            return self.executor.hooks.fire(event, self.host.hooks)
        except Exception as error:
            error.add_note(FROM_A_HOOK)
            raise

    def add(self, message: Message) -> Event:
        """Appends to the transcript. It is stored with the next save."""
        self.journal.messages.append(message)
        self.fire(MessageAddedEvent, message=message)
        return {"message": to_json(message)}

    def publish(self, *, finished: str | None = None) -> None:
        """`finished` is the path of a call or node whose nested journals are no longer needed."""
        with self.lock:
            if self.parent and not self.journal.session:
                messages = self.journal.settled(self.progress.start)
                self.ledger.nested[self.path] = {**self.journal.snapshot(), "messages": messages}
            self.journal.publish()
            if finished is not None:
                self.ledger.forget(finished)
            self.ledger.seconds = round(time.monotonic() - self.root._clock, 3)

    def save(self, *, finished: str | None = None) -> None:
        self.publish(finished=finished)
        (self.journal if self.journal.session else self.root.journal).write()

    def begin_span(self, kind: str, name: str, **details: Any) -> Span:
        span = {"kind": kind, "name": name, "path": self.path, "agent": self.executor.name, **details}
        cycle = self.progress.cycle + (kind == "model")  # A cycle is counted once the model has replied.
        timing = {"cycle": cycle, "start": now(), "seconds": 0, "status": "running"}
        with self.lock:
            self.ledger.spans.append(span | timing)
            return self.ledger.spans[-1]

    def end_span(self, span: Span, status: str, **details: Any) -> None:
        with self.lock:
            span.update({"status": status, "seconds": round(now() - span["start"], 4)} | details)

    def metrics(self) -> Metrics:
        with self.lock:
            return Metrics(
                self.ledger.under(self.path, self.first_span), round(time.monotonic() - self._began, 4)
            )

    def halted(self) -> str | None:
        """A reason to stop even in the middle of a cycle."""
        if self.host.ended or (self.host.cancelled and self.host.cancelled.is_set()):
            return "cancelled"
        return "limit_seconds" if time.monotonic() >= self.ends else None

    def limit_reached(self) -> str | None:
        """A reason not to ask the model again."""
        for invocation in self.lineage():
            calls = [span for span in self.ledger.under(invocation.path) if span["kind"] == "model"]
            own = [span for span in calls if span["path"] == self.path] if invocation is self else []
            spent = {
                "turns": sum(span["status"] in ("running", "success") for span in own),
                "total_tokens": sum(counted_tokens(span["usage"]) for span in calls if "usage" in span),
                "output_tokens": sum(span["usage"]["outputTokens"] for span in calls if "usage" in span),
            }
            for name, amount in spent.items():
                if amount >= invocation.limits.get(name, math.inf):
                    return f"limit_{name}"
        return self.halted()

    def need_time(self, seconds: float) -> None:
        """Pauses the turn unless a step of this length fits what the process has left."""
        finish = min(time.monotonic() + seconds, self.ends)
        if self.can_pause and self.host.has_stepped and finish > self.host.deadline:
            raise OutOfTime
        self.host.has_stepped = True


def checked_limits(limits: dict[str, float | None] | None) -> dict[str, float]:
    for name, value in (limits or {}).items():
        if name not in LIMITS:
            raise ValueError(f"{name!r} is not a limit. The limits are {', '.join(LIMITS)}.")
        if value is not None and not (isinstance(value, int | float) and value > 0):
            raise ValueError(f"The limit {name} must be a number above 0, not {value!r}.")
    return {name: value for name, value in (limits or {}).items() if value is not None}
