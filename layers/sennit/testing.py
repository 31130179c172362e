"""A model for your own tests: it gives the replies that you wrote, and needs no network."""

import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from sennit.errors import ModelError
from sennit.models.model import Chunk, Model, Request, Stop, Text, ToolCall, Usage

__all__ = ["ScriptedModel", "call"]


@dataclass(frozen=True)
class Call:
    """A scripted request for a tool. Make one with `call`."""

    name: str
    arguments: str


def call(name: str, /, **arguments: Any) -> Call:
    """A reply that asks for a tool."""
    return Call(name, json.dumps(arguments))


class ScriptedModel(Model):
    """Gives `replies` in turn, and keeps what it was sent in `requests`.

    A reply is text, a `call(...)`, a list of those for one message, or an exception to raise.
    """

    provider = "scripted"
    model_id = "scripted"
    retry_seconds = 0.0

    def __init__(self, replies: Iterable[str | Call | Sequence[str | Call] | Exception]) -> None:
        if isinstance(replies, str | Call):
            raise TypeError('ScriptedModel takes a list of replies, as in ScriptedModel(["Hello."]).')
        self.requests: list[Request] = []
        self._replies = deque(reply if isinstance(reply, Exception) else _chunks(reply) for reply in replies)
        self._count = len(self._replies)

    def stream(self, request: Request) -> Iterator[Chunk]:
        self.requests.append(deepcopy(request))
        try:
            reply = self._replies.popleft()
        except IndexError:
            raise ModelError(
                f"ScriptedModel has run out of replies: it was given {self._count}, and this is request "
                f"{len(self.requests)}. Each tool call needs a further reply after it."
            ) from None
        if isinstance(reply, Exception):
            raise reply
        yield from reply


def _chunks(reply: str | Call | Sequence[str | Call]) -> list[Chunk]:
    chunks: list[Chunk] = []
    for index, part in enumerate(reply if isinstance(reply, list | tuple) else [reply]):
        if isinstance(part, str):
            chunks.append(Text(part, index))
        elif isinstance(part, Call):
            chunks.append(ToolCall(name=part.name, arguments=part.arguments, index=index))
        else:
            raise TypeError(f"A scripted reply is text, call(...) or a list of those, not {part!r}.")
    return [
        *chunks,
        Usage(),
        Stop("tool_use" if any(isinstance(c, ToolCall) for c in chunks) else "end_turn"),
    ]
