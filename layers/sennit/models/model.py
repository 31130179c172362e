"""What a provider implements: it gets one `Request`, and yields the reply in chunks."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from sennit.errors import ModelUnavailableError
from sennit.messages import Block, Message
from sennit.models.quirks import REFUSED_ATTACHMENT, Quirks


@dataclass(frozen=True, slots=True)
class Request:
    """What a model is asked: the conversation, the system prompt and the tools.

    They are in the format of Bedrock's Converse API, and already adapted to the model's `Quirks`.
    """

    messages: list[Message]
    system: list[Block]
    tools: list[dict[str, Any]]
    forced_tool: str | None = None


@dataclass(slots=True)
class Text:
    """A chunk of the reply's text. Chunks with the same `index` join into one block."""

    text: str
    index: Hashable = 0
    citations: tuple[dict[str, Any], ...] = ()
    """The sources that the block cites, in the provider's own form."""


@dataclass(slots=True)
class Reasoning:
    """A chunk of the model's thinking. Chunks with the same `index` join into one block."""

    text: str = ""
    signature: str = ""
    redacted: bytes = b""
    index: Hashable = 0
    provider_data: dict[str, Any] | None = None
    """JSON that the server wants back with this message. Its `model` must equal the reader's `Quirks.author`."""


@dataclass(slots=True)
class ToolCall:
    """A request to run a tool, or a part of one. Chunks with the same `index` join into one call."""

    id: str = ""
    name: str = ""
    arguments: str = ""
    """JSON, or the next fragment of it."""
    index: Hashable = 0


@dataclass(slots=True)
class Stop:
    """The chunk that says that the reply is complete, and why it ended."""

    reason: str
    """One of Converse's: `end_turn`, `tool_use`, `max_tokens`, `content_filtered` and so on."""


@dataclass(slots=True)
class Usage:
    """The tokens that the request has used so far. As on Bedrock, `input` leaves out the cached ones."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


Chunk = Text | Reasoning | ToolCall | Stop | Usage


class Model(ABC):
    """The base class of providers. A subclass writes `stream`; the agent does the retries and runs the tools."""

    provider = "custom"
    model_id = ""
    quirks = Quirks()
    max_attempts = 6
    retry_seconds = 1.0
    """The longest wait before the second attempt. It doubles with each further one."""

    def __init__(self, model_id: str = "") -> None:
        if model_id:
            self.model_id = model_id

    @abstractmethod
    def stream(self, request: Request) -> Iterator[Chunk]:
        """Makes one attempt at a model call, and yields the reply's chunks. Without a `Stop` it counts as cut off.

        Raises:
            ModelUnavailableError: The agent waits and asks again.
            ContextOverflowError: The agent shrinks the request and asks again.
            ModelError: The call fails.
        """

    @property
    def chain(self) -> list["Model"]:
        """The models that may take a call to this one: itself, unless it is a fallback chain."""
        return [self]

    def candidates(self, prompt: Message | None) -> list["Model"]:
        """Those of `chain` to ask now about a run's prompt, in order."""
        return self.chain

    def note_attempt(self, model: "Model", outage: ModelUnavailableError | None) -> None:  # noqa: B027
        """Is told that one of `chain` has answered, or was throttled or down."""

    def learn_from(self, refusal: str) -> bool:
        """Updates `quirks` if a provider's error says that the model cannot read a kind of attachment.

        Returns True if it does, since asking again without those attachments can work.
        """
        kinds = {kind for kind, pattern in REFUSED_ATTACHMENT.items() if pattern.search(refusal)}
        if kinds:
            self.quirks = replace(self.quirks, unreadable=self.quirks.unreadable | kinds)
        return bool(kinds)  # Also if already known: another agent with this model may just have found it.
