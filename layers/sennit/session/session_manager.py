"""What a store has to do: keep an append-only list of entries under one small head, and swap that head atomically."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

from sennit.errors import SessionConflictError
from sennit.messages import Message, from_json
from sennit.session.entries import messages_in

SESSION_ID = r"[A-Za-z0-9][A-Za-z0-9_.:@-]{0,127}"
SESSION_ID_RULE = "1 to 128 letters, digits and _ . : @ -, starting with a letter or digit"


@dataclass(frozen=True)
class Head:
    """The one part of a stored session that is ever replaced."""

    revision: int
    """1 for the first write, and one more for each after it."""
    count: int
    """How many entries the session holds."""
    body: str
    """JSON: the format's version, who has claimed the session, and where its latest checkpoint is."""


class SessionManager(ABC):
    """A store for one session. Each entry of the session's log is one line of JSON, to be given back as it came."""

    claim_seconds: float = 10
    """How long a writer's claim on the session outlives its process."""
    wait_seconds: float = 60
    """How long a call waits for another writer's call to end."""

    def __init__(self, session_id: str) -> None:
        if not re.fullmatch(SESSION_ID, session_id):
            raise ValueError(f"{session_id[:140]!r} is not a session id. Use {SESSION_ID_RULE}.")
        self.session_id = session_id

    @abstractmethod
    def read_head(self) -> Head | None:
        """The latest head, never a stale one. None for a new session."""

    @abstractmethod
    def read_messages(self, start: int, stop: int) -> list[str]:
        """Exactly the entries from `start` up to `stop`, as JSON. `stop` is at most the head's count."""

    @abstractmethod
    def write(self, head: Head, messages: list[str]) -> None:
        """Appends these entries and replaces the head, all or nothing.

        Raises:
            SessionConflictError: The stored revision is not `head.revision - 1`.
        """

    @abstractmethod
    def delete(self) -> None:
        """Removes the session. One that is begun under the same id meanwhile must stay whole."""

    def recall(self, prompt: str) -> list[str]:
        """Long-term memories to show the model beside this prompt. It is asked once a run."""
        return []

    def transcript(self) -> list[Message]:
        """Every stored message, also those that have left the agent's window."""
        head = self.read_head()
        return [from_json(each) for _, each in messages_in(self.read_messages(0, head.count) if head else ())]

    def conflict(self) -> SessionConflictError:
        """The error for `write` to raise."""
        return SessionConflictError(
            f"Another writer changed session {self.session_id}. Call the agent again."
        )
