"""Ollama's own chat API."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from sennit.messages import Block, Message, blocks_of, dumps
from sennit.models.attachments import encoded
from sennit.models.model import Chunk, Reasoning, Request, Stop, ToolCall, Usage
from sennit.models.providers.chat_request import function_of, joined_text, thinking_of
from sennit.models.providers.http import HttpModel, Json
from sennit.models.providers.think_tags import ThinkTags
from sennit.models.registry import BUILT_IN, configured_url


class OllamaModel(HttpModel):
    """A model that an Ollama server runs, usually on your own machine.

    Args:
        host: The server's address. By default `OLLAMA_HOST`, or else Ollama's port on this machine.
        model_id: Ollama's name for the model.
        max_tokens: The most that one reply may hold.
        stop_sequences: Texts at which a reply ends.
        keep_alive: How long the server keeps the model loaded, such as `"10m"`.
        api_key: By default `OLLAMA_API_KEY`, unless `host` names a server other than this machine or Ollama's.
        options: Ollama's own options, such as `num_ctx`.
        params: More fields for the request's body, such as `think`.
        timeout: The seconds of silence after which a call counts as stalled.
    """

    provider = "ollama"
    path = "/api/chat"

    def __init__(
        self,
        host: str | None = None,
        *,
        model_id: str,
        max_tokens: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        stop_sequences: list[str] | None = None,
        keep_alive: str | float | None = None,
        api_key: str | None = None,
        options: Json | None = None,
        params: Json | None = None,
        timeout: float = 300,
    ) -> None:
        in_code = bool(host)
        host = host or configured_url(self.provider) or BUILT_IN["ollama"].base_url
        if "://" not in host:  # As Ollama reads it: without a scheme, the port defaults to its own.
            parts = urlsplit(f"http://{host}")
            host = (parts if parts.port else parts._replace(netloc=f"{parts.netloc}:11434")).geturl()
        kept = {} if keep_alive is None else {"keep_alive": keep_alive}
        super().__init__(
            model_id, {"base_url": host, "timeout": timeout, "api_key": api_key}, kept | (params or {})
        )
        self._url_from_code = in_code and urlsplit(host).hostname not in (
            "ollama.com",
            "localhost",
            "127.0.0.1",
        )
        named = {
            "num_predict": max_tokens,
            "temperature": temperature,
            "top_p": top_p,
            "stop": stop_sequences,
        }
        self._options = {name: value for name, value in named.items() if value is not None} | (options or {})

    def _body(self, request: Request) -> Json:
        system = [{"role": "system", "content": block["text"]} for block in request.system]
        body = {
            "model": self.model_id,
            "messages": [*system, *_messages(request.messages)],
            "options": self._options,
            "truncate": False,  # Else Ollama silently drops what does not fit, even the prompt.
        }
        return self._with_params(body, [function_of(spec) for spec in request.tools])

    def _payloads(self, lines: Iterable[str]) -> Iterator[str]:
        return iter(lines)

    def _chunks(self, events: Iterator[Json]) -> Iterator[Chunk]:
        numbers, tags = count(), ThinkTags()
        for event in events:
            message = event.get("message") or {}
            if thought := message.get("thinking"):
                yield Reasoning(thought)
            if text := message.get("content"):
                yield from tags.split(text)
            for call in message.get("tool_calls") or ():
                name, arguments = call["function"]["name"], dumps(call["function"].get("arguments"))
                yield ToolCall(call.get("id", ""), name, arguments, next(numbers))
            if event.get("done"):
                yield from tags.rest()
                yield Usage(event.get("prompt_eval_count", 0), event.get("eval_count", 0))
                yield Stop("max_tokens" if event.get("done_reason") == "length" else "end_turn")

    def _fix(self, status: int) -> str:
        return f"Run `ollama pull {self.model_id}`." if status == 404 else super()._fix(status)


def _messages(messages: list[Message]) -> Iterator[Json]:
    names: dict[str, str] = {}
    for message in messages:
        uses, results = blocks_of(message, "toolUse"), blocks_of(message, "toolResult")
        names |= {use["toolUseId"]: use["name"] for use in uses}
        for result in results:
            call_id = result["toolUseId"]
            yield _message("tool", result["content"], tool_name=names[call_id], tool_call_id=call_id)
        if not results:
            calls = [
                {"id": use["toolUseId"], "function": {"name": use["name"], "arguments": use["input"]}}
                for use in uses
            ]
            yield _message(
                message["role"], message["content"], tool_calls=calls, thinking=thinking_of(message)
            )


def _message(role: str, blocks: list[Block], **more: Any) -> Json:
    more["images"] = [encoded(block["image"]) for block in blocks if "image" in block]
    return {"role": role, "content": joined_text(blocks)} | {
        name: value for name, value in more.items() if value
    }
