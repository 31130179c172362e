"""Messages are Bedrock Converse dicts. In JSON (stores, events, HTTP) their bytes are base64."""

import base64
import hashlib
import json
import time
from collections.abc import Callable
from typing import Any, TypedDict

Block = dict[str, Any]
Message = dict[str, Any]

MEDIA = ("image", "document", "video", "audio")
MAX_NESTING = 64
"""Of a request's body, a tool's arguments and an interrupt's reason."""


class Event(TypedDict, total=False):
    """One piece of news from a call as it goes. It has one of these keys, and from a graph or swarm also `node`."""

    data: str
    reasoningText: str
    current_tool_use: dict[str, Any]
    tool_stream_event: dict[str, Any]
    message: Message
    restart: str
    notice: str
    result: Any
    node_start: str
    node_stop: str
    event: "Event"
    node: str


def text_of(message: Message) -> str:
    """The text blocks of a message or tool result, joined."""
    return "".join(block["text"] for block in message["content"] if "text" in block)


def blocks_of(message: Message, kind: str) -> list[Any]:
    """The bodies of its blocks of one kind."""
    return [block[kind] for block in message["content"] if kind in block]


def dumps(value: Any) -> str:
    """Compact JSON that is valid UTF-8: only a lone surrogate is escaped."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode("utf-8", "backslashreplace").decode()


def loads(text: str | bytes) -> Any:
    """Python writes NaN and Infinity, which are not JSON. They come back as those words."""
    return json.loads(text, parse_constant=str)


def nested_deeper_than(value: Any, limit: int) -> bool:
    """Whether it has more than `limit` levels of lists and dicts. It uses no recursion."""
    level = [value]
    for _ in range(limit + 1):
        containers = [
            item.values() if isinstance(item, dict) else item
            for item in level
            if isinstance(item, dict | list | tuple)
        ]
        if not containers:
            return False
        level = [item for container in containers for item in container]
    return True


def digest_of(*parts: Any) -> str:
    """32 hex digits that stand for these JSON values."""
    return hashlib.sha256(dumps(parts).encode()).hexdigest()[:32]


def now() -> float:
    """Seconds since 1970, to a tenth of a millisecond."""
    return round(time.time(), 4)


def well_formed(text: str) -> str:
    """Services refuse a lone surrogate, which is how Python reads a file name that is not UTF-8."""
    return text.encode(errors="replace").decode()


def to_json(holder: dict[str, Any]) -> dict[str, Any]:
    """A message or tool result, with its bytes in base64."""
    return _convert(holder, lambda data: base64.b64encode(data).decode())


def from_json(holder: dict[str, Any]) -> dict[str, Any]:
    """The reverse of `to_json`."""
    return _convert(holder, lambda text: base64.b64decode(text, validate=True))


def _convert(holder: dict[str, Any], convert: Callable[[Any], Any]) -> dict[str, Any]:
    return {**holder, "content": [_convert_block(block, convert) for block in holder["content"]]}


def _convert_block(block: Block, convert: Callable[[Any], Any]) -> Block:
    # Bytes are found by their place, never by a marker that a tool's own data could also hold.
    for kind, body in block.items():
        if kind in MEDIA and "bytes" in body.get("source", ()):
            return {**block, kind: {**body, "source": {"bytes": convert(body["source"]["bytes"])}}}
        if kind == "reasoningContent" and "redactedContent" in body:
            return {**block, kind: {**body, "redactedContent": convert(body["redactedContent"])}}
        if kind == "toolResult":
            return {**block, kind: _convert(body, convert)}
        if kind == "guardContent":
            return {**block, kind: _convert_block(body, convert)}
    return block
