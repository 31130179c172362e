"""Runs and sessions as the table holds them. docs/internals/architecture.md has the layout."""

import json
import time
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from typing import Any, Self

from sennit.agent.durable.progress import digest_of
from sennit.agent.metrics import Metrics
from sennit.errors import SennitError
from sennit.messages import loads
from sennit.service.store.deployment import deployment
from sennit.service.store.oversize import result_within_a_reply
from sennit.session.bodies import Bodies
from sennit.session.table import Item, Key

FORMAT = 1
LIVE = ("queued", "running")


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def session_pk(caller: str, session_id: str) -> str:
    """Callers choose their own session ids, so each has a namespace of their own."""
    return f"session#{digest_of(caller)}#{session_id}"


def run_key(run_id: str) -> Key:
    return f"run#{run_id}", "run"


def _known(record: type, item: Item) -> Item:
    if item.get("format", FORMAT) > FORMAT:
        raise SennitError("This record was written by a newer Sennit. Deploy that release again.")
    return {each.name: item[each.name] for each in fields(record) if each.name in item}


@dataclass(frozen=True)
class Run:
    id: str
    caller: str
    agent: str
    session_id: str
    created_at: str
    prompt: str
    input: str
    """Like `answers` and `result`: JSON, or the name of a large body."""
    fingerprint: str = ""
    """Of the request, to tell a repeat from another request with the same idempotency key."""
    status: str = "queued"
    version: int = 0
    """Every change is conditional on it."""
    epoch: int = 0
    """How often a process has taken the run up."""
    stretch: int = 0
    """How often it has left the state `interrupted`."""
    legs: str = "[]"
    """JSON: when and why each epoch began."""
    steps: int = 0
    """How many model and tool calls it had finished when its process last died."""
    attempts: int = 0
    """How often in a row its process has died without finishing one more."""
    resumed_by: str = ""
    """A digest of the latest request that resumed it."""
    answers: str = "{}"
    result: str = "{}"
    first_message: int | None = None
    trace_id: str | None = None
    ended_at: str | None = None

    @classmethod
    def read(cls, run_id: str) -> Self | None:
        item = deployment().table.get(run_key(run_id))
        return cls.of(item) if item else None

    @classmethod
    def of(cls, item: Item) -> Self:
        return cls(**_known(cls, item))

    @property
    def bodies(self) -> Bodies:
        """They are the session's, and are deleted with it."""
        return deployment().bodies(session_pk(self.caller, self.session_id))

    def value(self, held: str) -> Any:
        return loads(self.bodies.get(held))

    def view(self, *, for_operator: bool = False) -> dict[str, Any]:
        """The run as the API shows it."""
        nothing, result = Metrics([], 0), self.value(self.result)
        if result.get("error") and not for_operator:
            result["error"].pop("detail", None)
        own = ("id", "agent", "session_id", "caller", "prompt", "first_message", "status")
        return {
            **{name: getattr(self, name) for name in own},
            **{"stop_reason": None, "output": None, "interrupts": [], "error": None},
            **{"usage": nothing.accumulated_usage, "metrics": nothing.get_summary()},
            **result_within_a_reply(result),
            "legs": json.loads(self.legs),
            **{"trace_id": self.trace_id, "created_at": self.created_at, "ended_at": self.ended_at},
        }


@dataclass(frozen=True)
class Session:
    """The service's part of a session's head item. The agent's journal is the other part."""

    caller: str
    id: str
    version: int = 0
    """0 if there is no such session. Every change but the lease holder's own writes is conditional on it."""
    agent: str = ""
    title: str = ""
    created_at: str = ""
    updated_at: str = ""
    queue: str = ""
    """Run ids, separated by spaces. Only the first may run."""
    interrupted: int = 0
    """Whether the first waits for an answer."""
    lease: str | None = None
    """The holder's epoch and a random token."""
    lease_until: int = 0
    """Milliseconds since 1970."""
    cancelling: int = 0
    deleting: int = 0
    count: int = 0
    item: Item = field(default_factory=dict, repr=False)

    @classmethod
    def read(cls, caller: str, session_id: str) -> Self:
        item = deployment().table.get((session_pk(caller, session_id), "head"))
        return cls.of(item) if item else cls(caller, session_id)

    @classmethod
    def of(cls, item: Item) -> Self:
        return cls(**_known(cls, item), item=item)

    @property
    def pk(self) -> str:
        return session_pk(self.caller, self.id)

    @property
    def runs(self) -> list[str]:
        return self.queue.split()

    @property
    def is_held(self) -> bool:
        return self.lease is not None and self.lease_until > time.time() * 1000

    def view(self) -> dict[str, Any]:
        own = {
            name: getattr(self, name)
            for name in ("id", "agent", "caller", "title", "created_at", "updated_at")
        }
        return {**own, "message_count": self.count, "open_runs": self.runs}
