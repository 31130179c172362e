"""Reads a Chat Completions reply, with whatever the server has attached to it."""

import json
from collections.abc import Iterator
from typing import Any

from sennit.messages import dumps
from sennit.models.model import Chunk, Reasoning, Stop, ToolCall, Usage
from sennit.models.providers.http import DONE, Json, Refusal
from sennit.models.providers.think_tags import ThinkTags

_STOPS = {"length": "max_tokens", "content_filter": "content_filtered", "error": "malformed_model_output"}
_THOUGHTS = ("reasoning_content", "reasoning")
# The standard fields, and those that only describe a reply. All others go back to the server.
_OF_A_MESSAGE = {"role", "content", "refusal", "tool_calls", "function_call", "name", "index", *_THOUGHTS}
_OF_A_MESSAGE |= {"annotations", "audio", "images", "channel", "executed_tools", "token_id"}
_OF_A_CALL = {"id", "index", "type", "function"}


class ChatReply:
    """Turns the events of one reply into chunks. `author` names the model that may get the attached fields back."""

    def __init__(self, author: str) -> None:
        self._author = author
        self._tags = ThinkTags()
        self._fields: Json = {}
        self._thought_in = ""
        self._calls: list[Json] = []
        self._newest: dict[Any, int] = {}  # The position of the call, by the server's index.

    def chunks(self, events: Iterator[Json]) -> Iterator[Chunk]:
        """The whole reply."""
        stopped = counted = False
        try:
            for event in events:
                for choice in event.get("choices") or ():
                    if not choice.get("index"):
                        yield from self._delta(choice.get("delta") or choice.get("message") or {})
                        if reason := choice.get("finish_reason"):
                            stopped = True
                            yield Stop(_STOPS.get(reason, "end_turn"))
                if usage := event.get("usage") or (event.get("x_groq") or {}).get("usage"):
                    counted = True
                    yield usage_of(usage, "prompt", "completion")
                if event is DONE and counted and not stopped:
                    yield Stop("end_turn")
        except Refusal as refusal:
            if refusal.error.get("code") != "tool_use_failed":
                raise
            yield from _from_failed_call(refusal.error.get("failed_generation") or "")
        yield from self._tags.rest()
        calls = [call["fields"] for call in self._calls]
        data = {"fields": self._fields, "thought_in": self._thought_in, "calls": calls if any(calls) else []}
        if data := {name: value for name, value in data.items() if value}:
            yield Reasoning(provider_data={"model": self._author, **data})

    def _delta(self, delta: Json) -> Iterator[Chunk]:
        if field := next((name for name in _THOUGHTS if delta.get(name)), None):
            self._thought_in = field
            yield Reasoning(delta[field])
        content = delta.get("content") or delta.get("refusal") or []
        for part in [{"text": content}] if isinstance(content, str) else content:
            if thinking := part.get("thinking"):
                self._thought_in = "content"
                pieces = [{"text": thinking}] if isinstance(thinking, str) else thinking
                yield Reasoning("".join(piece.get("text", "") for piece in pieces))
            elif text := part.get("text"):
                yield from self._tags.split(text)
        _merge(self._fields, delta, _OF_A_MESSAGE)
        yield from map(self._call, delta.get("tool_calls") or ())

    def _call(self, part: Json) -> ToolCall:
        function, index, call_id = part.get("function") or {}, part.get("index"), part.get("id") or ""
        name, arguments = function.get("name") or "", _as_text(function.get("arguments"))
        known = [n for n, call in enumerate(self._calls) if call_id and call["key"] == (index, call_id)]
        position = known[0] if known else self._newest.get(index)
        # Some servers give every call the same index, and some of those give no id either.
        if position is None or (name and not known and (call_id or _is_json(self._calls[position]["json"]))):
            position = len(self._calls)
            self._calls.append({"key": (index, call_id), "json": "", "fields": {}})
        self._newest[index] = position
        self._calls[position]["json"] += arguments
        _merge(self._calls[position]["fields"], part, _OF_A_CALL)
        return ToolCall(call_id, name, arguments, position)


def usage_of(usage: Json, sent: str, written: str) -> Usage:
    """A server's token counts. `sent` and `written` are its words for the two sides, such as `prompt`."""
    details, prompt = usage.get(f"{sent}_tokens_details") or {}, usage.get(f"{sent}_tokens") or 0
    elsewhere = (
        usage.get(name) for name in ("num_cached_tokens", "prompt_cache_hit_tokens", "cached_tokens")
    )
    read = details.get("cached_tokens") or next(filter(None, elsewhere), 0)
    write = details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens") or 0
    # Gemini and xAI count thinking only in the total.
    output = max(usage.get(f"{written}_tokens") or 0, (usage.get("total_tokens") or 0) - prompt)
    return Usage(max(prompt - read - write, 0), output, read, write)


def _merge(kept: Json, new: Json, standard: set[str]) -> None:
    for name, value in new.items():
        if name in standard or value in (None, "", [], {}):
            continue
        if isinstance(value, dict) and isinstance(kept.get(name), dict):
            _merge(kept[name], value, set())
        elif isinstance(value, list) and isinstance(kept.setdefault(name, []), list):
            for item in value:
                _append(kept[name], item)
        else:
            kept[name] = value


def _append(items: list[Any], item: Any) -> None:
    """An item with the index and type of the one before is its next piece, as in `reasoning_details`."""
    last = items[-1] if items else None
    if (
        isinstance(last, dict)
        and isinstance(item, dict)
        and "data" not in item  # An encrypted item comes whole.
        and "index" in item
        and not last.get("signature")
        and all(last.get(name) == item.get(name) for name in ("index", "type"))
    ):
        texts = {name: (last.get(name) or "") + item[name] for name in ("text", "summary") if item.get(name)}
        _merge(last, item | texts, set())
    else:
        items.append(item)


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


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
