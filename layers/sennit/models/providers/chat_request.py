"""Writes a request's messages and tools as Chat Completions takes them."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from sennit.messages import Block, Message, blocks_of, dumps
from sennit.models.attachments import encoded
from sennit.models.model import Request
from sennit.models.providers.http import Json

# Google's documented stand-in, for a call that Gemini did not write.
_NO_SIGNATURE = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


@dataclass(frozen=True)
class Dialect:
    """What a server's refusals have shown about the requests that it takes."""

    refused: frozenset[str] = frozenset()
    """Fields that it does not take."""
    needs_thoughts: bool = False
    needs_signatures: bool = False
    nine_character_ids: bool = False


def chat_messages(request: Request, dialect: Dialect) -> list[Json]:
    """The system prompt and the conversation."""
    sent: list[Json] = []
    for block in request.system:
        if "text" in block:
            sent.append({"role": "system", "content": block["text"]})
        elif "cachePoint" in block and sent:
            _cache_up_to(sent[-1])
    for message in request.messages:
        sent += _messages(message, dialect)
        if blocks_of(message, "cachePoint") and sent[-1]["content"]:
            _cache_up_to(sent[-1])
    return sent


def function_of(spec: Json) -> Json:
    """A tool's spec in OpenAI's format."""
    described = {"name": spec["name"], "description": spec.get("description", "")}
    return {"type": "function", "function": described | {"parameters": spec["inputSchema"]["json"]}}


def joined_text(blocks: list[Block]) -> str:
    """The text blocks as one string, a line apart."""
    return "\n".join(block["text"] for block in blocks if "text" in block)


def thinking_of(message: Message) -> str:
    """A message's reasoning as one string."""
    return "".join(thought["reasoningText"]["text"] for thought in blocks_of(message, "reasoningContent"))


def provider_data_of(message: Message) -> Json:
    """What the server attached to this message when it wrote it."""
    thoughts = blocks_of(message, "reasoningContent")
    return next((thought["providerData"] for thought in thoughts if "providerData" in thought), {})


def short_id(call_id: str) -> str:
    """A call's id in the 40 characters that OpenAI takes. Bedrock writes up to 64."""
    return call_id if len(call_id) <= 40 else hashlib.sha256(call_id.encode()).hexdigest()[:40]


def data_url(block: Block) -> str:
    """An image or a PDF as a `data:` address."""
    if image := block.get("image"):
        return f"data:image/{image['format']};base64,{encoded(image)}"
    return f"data:application/pdf;base64,{encoded(block['document'])}"


def _messages(message: Message, dialect: Dialect) -> Iterator[Json]:
    blocks = [block for block in message["content"] if "cachePoint" not in block]
    if message["role"] == "assistant":
        yield _assistant(message, dialect)
    elif results := blocks_of(message, "toolResult"):
        for result in results:
            call_id = _id(result["toolUseId"], dialect)
            yield {"role": "tool", "tool_call_id": call_id, "content": joined_text(result["content"])}
    elif all("text" in block for block in blocks):
        yield {"role": "user", "content": joined_text(blocks)}
    else:
        yield {"role": "user", "content": [_part(block) for block in blocks]}


def _assistant(message: Message, dialect: Dialect) -> Json:
    data, text, thinking = provider_data_of(message), joined_text(message["content"]), thinking_of(message)
    sent: Json = {"role": "assistant", "content": text or None, **data.get("fields", {})}
    thought_in = data.get("thought_in") if data else "reasoning_content"
    if thinking and thought_in == "content":
        if "thinking" not in dialect.refused:
            thought = {"type": "thinking", "thinking": [{"type": "text", "text": thinking}]}
            sent["content"] = [thought, *([{"type": "text", "text": text}] if text else [])]
    elif thinking and thought_in:
        sent[thought_in] = thinking
    if dialect.needs_thoughts:
        sent.setdefault("reasoning_content", thinking or " ")
    attached = iter(data.get("calls") or ([_NO_SIGNATURE] if dialect.needs_signatures else []))
    for use in blocks_of(message, "toolUse"):
        function = {"name": use["name"], "arguments": dumps(use["input"])}
        call = {"id": _id(use["toolUseId"], dialect), "type": "function", "function": function}
        sent.setdefault("tool_calls", []).append(call | _taken(next(attached, {}), dialect))
    return _taken(sent, dialect)


def _taken(fields: Json, dialect: Dialect) -> Json:
    return {name: value for name, value in fields.items() if name not in dialect.refused}


def _id(call_id: str, dialect: Dialect) -> str:
    if dialect.nine_character_ids and not (len(call_id) == 9 and call_id.isalnum()):
        return hashlib.sha256(call_id.encode()).hexdigest()[:9]
    return short_id(call_id)


def _cache_up_to(message: Json) -> None:
    if isinstance(message["content"], str):
        message["content"] = [{"type": "text", "text": message["content"]}]
    message["content"][-1]["cache_control"] = {"type": "ephemeral"}


def _part(block: Block) -> Json:
    if "image" in block:
        return {"type": "image_url", "image_url": {"url": data_url(block)}}
    if document := block.get("document"):
        return {"type": "file", "file": {"filename": f"{document['name']}.pdf", "file_data": data_url(block)}}
    return {"type": "text", "text": block["text"]}
