"""OpenAI's Responses API."""

from collections.abc import Iterator
from dataclasses import replace

from sennit.messages import Block, Message, blocks_of, dumps
from sennit.models.model import Chunk, Reasoning, Request, Stop, Text, ToolCall
from sennit.models.providers.chat_reply import usage_of
from sennit.models.providers.chat_request import (
    data_url,
    function_of,
    joined_text,
    provider_data_of,
    short_id,
)
from sennit.models.providers.http import HttpModel, Json, Refusal
from sennit.models.quirks import Quirks, quirks_of

_ENCRYPTED = "reasoning.encrypted_content"
_STOPS = {"max_output_tokens": "max_tokens", "content_filter": "content_filtered"}
_IN_THE_MESSAGE = {"message": "text", "function_call": "toolUse"}
"""The items whose content the message holds, with the kind of block that holds it."""


class OpenAIResponsesModel(HttpModel):
    """A model behind OpenAI's Responses API. Nothing is stored at OpenAI: reasoning comes and goes encrypted.

    It takes the arguments of `OpenAIModel`. In `params`, `max_tokens`, `max_completion_tokens` and
    `reasoning_effort` are given this API's names.
    """

    provider = "openai"
    path = "/responses"

    def __init__(
        self,
        client_args: Json | None = None,
        *,
        model_id: str,
        params: Json | None = None,
        provider: str | None = None,
    ) -> None:
        fields = dict(params or {})
        for name in fields.keys() & {"max_tokens", "max_completion_tokens"}:
            fields["max_output_tokens"] = fields.pop(name)
        if effort := fields.pop("reasoning_effort", None):
            fields["reasoning"] = {"effort": effort, **fields.get("reasoning", {})}
        super().__init__(model_id, client_args, fields, provider)
        self.quirks = self._quirks_of(model_id)
        self._encrypts = True

    def _quirks_of(self, model_id: str) -> Quirks:
        return replace(quirks_of(model_id, "openai"), author=self._author)

    def _body(self, request: Request) -> Json:
        items = [item for message in request.messages for item in _items(message, self._encrypts)]
        body: Json = {"model": self.model_id, "input": items, "store": False}
        if instructions := joined_text(request.system):
            body["instructions"] = instructions
        # Left unsaid, `strict` is on here, and makes every optional parameter a required one.
        tools = [
            {"type": "function", **function_of(spec)["function"], "strict": False} for spec in request.tools
        ]
        body = self._with_params(body, tools)
        if self._encrypts:
            body["include"] = list(dict.fromkeys([*body.get("include", ()), _ENCRYPTED]))
        if request.forced_tool:
            body["tool_choice"] = {"type": "function", "name": request.forced_tool}
        return body

    def _adapt(self, refusal: str, request: Request) -> bool:
        """A model may have no reasoning to encrypt, and another account's cannot be decrypted."""
        if about_it := "encrypted content" in refusal.lower().replace("_", " "):
            self._encrypts = False
        return about_it

    def _chunks(self, events: Iterator[Json]) -> Iterator[Chunk]:
        streamed: set[int] = set()
        done: dict[int, Json] = {}
        for event in events:
            index = event.get("output_index", 0)
            match event.get("type", "").removeprefix("response."):
                case "output_text.delta" | "refusal.delta":
                    streamed.add(index)
                    yield Text(event["delta"], index)
                case "reasoning_summary_text.delta" | "reasoning_text.delta":
                    streamed.add(index)
                    yield Reasoning(event["delta"])
                case "reasoning_summary_part.added" if event.get("summary_index"):
                    yield Reasoning("\n\n")
                case "output_item.done":
                    done[index] = event["item"]
                    yield from _from_item(event["item"], index, index in streamed)
                case "error":
                    raise Refusal(event)
                case kind if kind in ("completed", "incomplete", "failed") or "output" in event:
                    response = event.get("response", event)
                    if usage := response.get("usage"):
                        yield usage_of(usage, "input", "output")
                    if kind == "failed":
                        raise _failure(response.get("error") or {"message": "the response failed"})
                    for index, item in enumerate(response.get("output") or ()):
                        if index not in done:
                            done[index] = item
                            yield from _from_item(item, index, index in streamed)
                    layout = [kept for _, item in sorted(done.items()) if (kept := _kept(item))]
                    if any(item["type"] not in _IN_THE_MESSAGE or "phase" in item for item in layout):
                        yield Reasoning(provider_data={"model": self._author, "items": layout})
                    reason = (response.get("incomplete_details") or {}).get("reason")
                    yield Stop(_STOPS.get(reason, "max_tokens") if reason else "end_turn")


def _failure(error: Json) -> Refusal:
    return Refusal(error, 400 if str(error.get("code")).startswith(("invalid_", "image_")) else 0)


def _text_of(item: Json) -> str:
    return "".join(part.get("text") or part.get("refusal") or "" for part in item.get("content") or ())


def _from_item(item: Json, index: int, streamed: bool) -> Iterator[Chunk]:
    if item["type"] == "function_call":
        yield ToolCall(item["call_id"], item["name"], item.get("arguments") or "", index)
    elif item["type"] == "message":
        cited = tuple(note for part in item.get("content") or () for note in part.get("annotations") or ())
        yield Text("" if streamed else _text_of(item), index, cited)
    elif item["type"] == "reasoning" and item.get("summary") and not streamed:
        yield Reasoning("\n\n".join(part["text"] for part in item["summary"]))


def _kept(item: Json) -> Json | None:
    """What must be remembered of an item, beside the message."""
    if item["type"] == "reasoning":
        fields = ("type", "id", "summary", "encrypted_content")
        return {name: item.get(name, []) for name in fields} if item.get("encrypted_content") else None
    if item["type"] == "message" and not _text_of(item).strip():
        return None
    if item["type"] in _IN_THE_MESSAGE:
        return {name: item[name] for name in ("type", "id", "phase") if item.get(name)}
    return item


def _items(message: Message, with_reasoning: bool) -> Iterator[Json]:
    if message["role"] == "assistant":
        yield from _assistant(message, provider_data_of(message).get("items", []) if with_reasoning else [])
    elif results := blocks_of(message, "toolResult"):
        for result in results:
            call_id, output = short_id(result["toolUseId"]), joined_text(result["content"])
            yield {"type": "function_call_output", "call_id": call_id, "output": output}
    else:
        yield {"role": "user", "content": [_part(b) for b in message["content"] if "cachePoint" not in b]}


def _assistant(message: Message, layout: list[Json]) -> Iterator[Json]:
    blocks = [block for block in message["content"] if "text" in block or "toolUse" in block]
    expected = [_IN_THE_MESSAGE[item["type"]] for item in layout if item["type"] in _IN_THE_MESSAGE]
    # OpenAI refuses reasoning without the items that followed it, so a message that has changed goes without.
    if expected != ["text" if "text" in block else "toolUse" for block in blocks]:
        yield from map(_said, blocks)
        return
    # An id without its reasoning is refused too.
    has_reasoning = any(item["type"] == "reasoning" for item in layout)
    while layout and layout[-1]["type"] == "reasoning":
        layout = layout[:-1]
    remaining = iter(blocks)
    for item in layout:
        if item["type"] not in _IN_THE_MESSAGE:
            yield item
            continue
        sent = item | _said(next(remaining))
        if not has_reasoning:
            sent.pop("id", None)
        elif item["type"] == "message":
            part = {"type": "output_text", "text": sent["content"], "annotations": []}
            sent |= {"content": [part], "status": "completed"}
        yield sent


def _said(block: Block) -> Json:
    if use := block.get("toolUse"):
        call = {"call_id": short_id(use["toolUseId"]), "name": use["name"], "arguments": dumps(use["input"])}
        return {"type": "function_call", **call}
    return {"role": "assistant", "content": block["text"]}


def _part(block: Block) -> Json:
    if "image" in block:
        return {"type": "input_image", "image_url": data_url(block), "detail": "auto"}
    if document := block.get("document"):
        return {"type": "input_file", "filename": f"{document['name']}.pdf", "file_data": data_url(block)}
    return {"type": "input_text", "text": block["text"]}
