"""OpenAI's Chat Completions, and the many servers that speak it."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sennit.messages import Block, Message, blocks_of, dumps
from sennit.models.attachments import encoded
from sennit.models.model import Chunk, Reasoning, Request, Stop, Text, ToolCall, Usage
from sennit.models.providers.http import HttpModel, Json, Refusal
from sennit.models.quirks import quirks_of

_STOPS = {"length": "max_tokens", "content_filter": "content_filtered", "error": "malformed_model_output"}


class OpenAIModel(HttpModel):
    """A model behind OpenAI's Chat Completions API, at OpenAI or at any server that speaks it.

    Args:
        client_args: Any of `api_key`, `base_url`, `default_headers` and `timeout`. Without `api_key` and
            `base_url`, the key comes from `OPENAI_API_KEY`.
        model_id: The server's name for the model.
        params: More fields for the request's body, such as `temperature`.
    """

    provider = "openai"
    default_url = "https://api.openai.com/v1"
    url_variable = "OPENAI_BASE_URL"
    path = "/chat/completions"

    def __init__(self, client_args: Json | None = None, *, model_id: str, params: Json | None = None) -> None:
        super().__init__(model_id, client_args, params)
        if self.base_url == GroqModel.default_url:
            self.quirks = quirks_of(model_id, "groq")
        elif self.base_url != OpenAIModel.default_url and not model_id.startswith(("gpt-", "openai/")):
            # Few of the servers that copy this API have its file parts.
            self.quirks = replace(self.quirks, unreadable=self.quirks.unreadable | {"document"})

    def _body(self, request: Request) -> Json:
        system = [{"role": "system", "content": block["text"]} for block in request.system]
        body = {
            "model": self.model_id,
            "messages": system + [sent for message in request.messages for sent in _messages(message)],
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if request.tools:
            body["tools"] = [function_of(spec) for spec in request.tools]
        body |= self.params
        if request.forced_tool:
            body["tool_choice"] = {"type": "function", "function": {"name": request.forced_tool}}
        return body | {"stream": True}

    def _chunks(self, events: Iterator[Json]) -> Iterator[Chunk]:
        # Some servers give every call the same index, so a new id starts a new call.
        ids: dict[Any, str] = {}
        try:
            for event in events:
                for choice in event.get("choices") or ():
                    if not choice.get("index"):
                        yield from _from_choice(choice, ids)
                if usage := event.get("usage") or (event.get("x_groq") or {}).get("usage"):
                    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
                    yield Usage(
                        (usage.get("prompt_tokens") or 0) - cached,
                        usage.get("completion_tokens") or 0,
                        cached,
                    )
        except Refusal as refusal:
            if refusal.error.get("code") != "tool_use_failed":
                raise
            yield from _from_failed_call(refusal.error.get("failed_generation") or "")


class GroqModel(OpenAIModel):
    """A model at Groq. It takes the arguments of `OpenAIModel`, and its key comes from `GROQ_API_KEY`."""

    provider = "groq"
    default_url = "https://api.groq.com/openai/v1"
    url_variable = "GROQ_BASE_URL"

    def _configured_url(self) -> str:
        """Groq's own clients take the variable without the path."""
        root = os.environ.get(self.url_variable, "").rstrip("/").removesuffix("/openai/v1")
        return f"{root}/openai/v1" if root else self.default_url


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


def _messages(message: Message) -> Iterator[Json]:
    blocks = message["content"]
    if message["role"] == "assistant":
        yield _assistant(message)
    elif results := blocks_of(message, "toolResult"):
        for result in results:
            call_id = _short(result["toolUseId"])
            yield {"role": "tool", "tool_call_id": call_id, "content": joined_text(result["content"])}
    elif all("text" in block for block in blocks):
        yield {"role": "user", "content": joined_text(blocks)}
    else:
        yield {"role": "user", "content": [_part(block) for block in blocks]}


def _assistant(message: Message) -> Json:
    sent: Json = {"role": "assistant", "content": joined_text(message["content"]) or None}
    if thinking := thinking_of(message):
        sent["reasoning_content"] = thinking
    for use in blocks_of(message, "toolUse"):
        function = {"name": use["name"], "arguments": dumps(use["input"])}
        call = {"id": _short(use["toolUseId"]), "type": "function", "function": function}
        sent.setdefault("tool_calls", []).append(call)
    return sent


def _short(call_id: str) -> str:
    """OpenAI takes 40 characters, Bedrock writes up to 64."""
    return call_id if len(call_id) <= 40 else hashlib.sha256(call_id.encode()).hexdigest()[:40]


def _part(block: Block) -> Json:
    if image := block.get("image"):
        url = f"data:image/{image['format']};base64,{encoded(image)}"
        return {"type": "image_url", "image_url": {"url": url}}
    if document := block.get("document"):
        data = f"data:application/pdf;base64,{encoded(document)}"
        return {"type": "file", "file": {"filename": f"{document['name']}.pdf", "file_data": data}}
    return {"type": "text", "text": block["text"]}


def _from_choice(choice: Json, ids: dict[Any, str]) -> Iterator[Chunk]:
    delta = choice.get("delta") or {}
    if thought := delta.get("reasoning_content") or delta.get("reasoning"):
        yield Reasoning(thought)
    if text := delta.get("content") or delta.get("refusal"):
        yield Text(text)
    for call in delta.get("tool_calls") or ():
        function, index = call.get("function") or {}, call.get("index")
        if call.get("id") and (function.get("name") or index not in ids):
            ids[index] = call["id"]
        name, arguments = function.get("name") or "", _as_text(function.get("arguments"))
        yield ToolCall(call.get("id") or "", name, arguments, (index, ids.setdefault(index, "")))
    if reason := choice.get("finish_reason"):
        yield Stop(_STOPS.get(reason, "end_turn"))


def _from_failed_call(generation: str) -> Iterator[Chunk]:
    """Groq fails the request over a model's bad call. Passed on, the model is told and can do better."""
    try:
        call = json.loads(generation)
        yield ToolCall(name=str(call["name"]), arguments=_as_text(call["arguments"]), index="failed")
    except (ValueError, LookupError, TypeError):
        yield Stop("malformed_tool_use" if generation else "end_turn")
    else:
        yield Stop("tool_use")


def _as_text(arguments: Any) -> str:
    return "" if arguments is None else arguments if isinstance(arguments, str) else dumps(arguments)
