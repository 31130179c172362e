"""Where a conversation's records are kept: an append-only series of entries, with one writer at a time.

An entry is a JSON list of the records of one step. It is stored whole or not at all.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from enum import Enum, auto

from sennit.errors import SessionError
from sennit.redaction import redact_error

FORMAT = 2


class Entry(Enum):
    """What a store may want to know of an entry."""

    STEP = auto()
    RESULT = auto()
    """It holds a tool's result, which cannot be had again."""
    CHECKPOINT = auto()
    """Reading can start here from now on."""
    LAST = auto()
    """No tool is started on the strength of it, so it may be stored as the claim is given up."""


class Log(ABC):
    """A session's log. The SDK's stores and the service's each have their own way to keep other writers out."""

    session_id: str

    @abstractmethod
    def read(self) -> list[str] | None:
        """The entries from the latest checkpoint on. None if they are still those last read and written."""

    @abstractmethod
    def read_all(self) -> list[str]:
        """Every entry, from the first."""

    @abstractmethod
    def claimed(self, catch_up: Callable[[], None]) -> AbstractContextManager[None]:
        """Keeps other writers out for the length of a block. `catch_up` reads, and is called before that begins."""

    @abstractmethod
    def append(self, entry: str, kind: Entry) -> None:
        """Raises SessionError if it cannot be sure of it. The entry then still comes before any later one."""

    def recall(self, prompt: str) -> list[str]:
        """Long-term memories to show the model beside this prompt."""
        return []

    @contextmanager
    def store_errors(self) -> Iterator[None]:
        """Turns whatever a store raises into a SessionError."""
        try:
            yield
        except SessionError:
            raise
        except Exception as error:
            raise SessionError(redact_error(f"Session {self.session_id} failed: {error}")) from error
