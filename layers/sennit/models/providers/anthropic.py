"""Anthropic's Messages API."""

from collections.abc import Iterator
from dataclasses import replace

from sennit.messages import Block, dumps
from sennit.models.attachments import encoded
from sennit.models.model import Chunk, Reasoning, Request, Stop, Text, ToolCall, Usage
from sennit.models.providers.http import HttpModel, Json

_STOPS = {
    "refusal": "content_filtered",
    "pause_turn": "end_turn",
    "schema_enforcement_failed": "malformed_model_output",
}
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class AnthropicModel(HttpModel):
    """A Claude model, through Anthropic's own API. The key comes from `ANTHROPIC_API_KEY`.

    Args:
        client_args: Any of `api_key`, `base_url`, `default_headers` and `timeout`.
        model_id: Anthropic's name for the model.
        max_tokens: The most that one reply may hold.
        params: More fields for the request's body, such as `temperature`.
        caching: Use prompt caching.
    """

    provider = "anthropic"
    default_url = "https://api.anthropic.com"
    url_variable = "ANTHROPIC_BASE_URL"
    path = "/v1/messages"

    def __init__(
        self,
        client_args: Json | None = None,
        *,
        model_id: str,
        max_tokens: int = 8192,
        params: Json | None = None,
        caching: bool = True,
    ) -> None:
        super().__init__(model_id, client_args, {"max_tokens": max_tokens, **(params or {})})
        if not caching:
            self.quirks = replace(self.quirks, cache_points="none")
        if (self.params.get("thinking") or {}).get("type", "disabled") != "disabled":
            self.quirks = replace(self.quirks, forced_tool=False, temperature=False)
        if not self.quirks.temperature:
            self.params.pop("temperature", None)

    def _headers(self, key: str) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})

    def _body(self, request: Request) -> Json:
        body: Json = {
            "model": self.model_id,
            "system": _content(request.system),
            "tools": [
                {
                    "name": spec["name"],
                    "description": spec.get("description", ""),
                    "input_schema": spec["inputSchema"]["json"],
                }
                for spec in request.tools
            ],
            "messages": [{"role": m["role"], "content": _content(m["content"])} for m in request.messages],
        }
        body = {name: value for name, value in body.items() if value} | self.params
        if request.forced_tool:
            body["tool_choice"] = {"type": "tool", "name": request.forced_tool}
        return body | {"stream": True}

    def _chunks(self, events: Iterator[Json]) -> Iterator[Chunk]:
        counts = dict.fromkeys(_COUNTS, 0)
        calls: set[int] = set()  # Tools that Anthropic runs itself also stream their input.
        reason = "end_turn"
        for event in events:
            index = event.get("index", 0)
            if usage := event.get("message", event).get("usage"):
                counts |= {name: usage[name] for name in _COUNTS if usage.get(name) is not None}
                yield Usage(*counts.values())
            match event.get("content_block") or event.get("delta") or event:
                case {"type": "text" | "text_delta", "text": text}:
                    yield Text(text, index)
                case {"type": "thinking" | "thinking_delta" | "signature_delta"} as part:
                    yield Reasoning(part.get("thinking") or "", part.get("signature") or "", index=index)
                case {"type": "redacted_thinking", "data": data}:
                    yield Reasoning(redacted=data.encode(), index=index)
                case {"type": "tool_use", "id": call_id, "name": name} as part:
                    calls.add(index)
                    yield ToolCall(call_id, name, dumps(part["input"]) if part.get("input") else "", index)
                case {"type": "input_json_delta", "partial_json": fragment} if index in calls:
                    yield ToolCall(arguments=fragment, index=index)
                case {"stop_reason": str(given)}:
                    reason = _STOPS.get(given, given)
                case {"type": "message_stop"}:
                    yield Stop(reason)


def _content(blocks: list[Block]) -> list[Json]:
    content: list[Json] = []
    for block in blocks:
        if "cachePoint" in block:
            content[-1]["cache_control"] = {"type": "ephemeral"}
        else:
            content.append(_block(block))
    return content


def _block(block: Block) -> Json:
    match block:
        case {"toolUse": use}:
            return {"type": "tool_use", "id": use["toolUseId"], "name": use["name"], "input": use["input"]}
        case {"toolResult": result}:
            return {
                "type": "tool_result",
                "tool_use_id": result["toolUseId"],
                "content": _content(result["content"]),
                "is_error": result.get("status") == "error",
            }
        case {"reasoningContent": {"redactedContent": data}}:
            return {"type": "redacted_thinking", "data": data.decode(errors="replace")}
        case {"reasoningContent": {"reasoningText": thought}}:
            return {"type": "thinking", "thinking": thought["text"], "signature": thought["signature"]}
        case {"image": image}:
            return {"type": "image", "source": _source(image, f"image/{image['format']}")}
        case {"document": document}:
            return {
                "type": "document",
                "title": document["name"],
                "source": _source(document, "application/pdf"),
            }
    return {"type": "text", "text": block["text"]}


def _source(attachment: Json, media_type: str) -> Json:
    return {"type": "base64", "media_type": media_type, "data": encoded(attachment)}
