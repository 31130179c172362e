"""One pure function from any transcript to a request that the provider accepts.

The transcript records what happened, and is never changed to please a model. Whatever a provider would
refuse is mended here, on the way out, and mending twice changes nothing.
"""

import re
from collections.abc import Iterator
from typing import Any

from sennit.messages import MEDIA, Block, Message, dumps, well_formed
from sennit.models.attachments import check_prompt, readable
from sennit.models.model import Request
from sennit.models.quirks import Quirks

_CACHE_POINT = {"cachePoint": {"type": "default"}}
_ILLEGAL = re.compile(r"[^a-zA-Z0-9_-]")
_ILLEGAL_IN_DOCUMENT_NAME = re.compile(r"[^a-zA-Z0-9()\[\]-]+")


def build_request(
    messages: list[Message],
    system_prompt: str | None,
    tools: list[dict[str, Any]],
    quirks: Quirks,
    forced_tool: str | None = None,
) -> Request:
    """Makes a `Request` that the model accepts, with cache points if it has them. `messages` is not changed."""
    if messages and messages[-1]["role"] == "user":
        check_prompt(messages[-1], quirks)
    mended = repair(messages, quirks, has_tools=bool(tools))
    system: list[Block] = [{"text": system_prompt}] if system_prompt and system_prompt.strip() else []
    if quirks.cache_points != "none":
        if system:
            system.append(_CACHE_POINT)
        # The last user message writes the cache; the one before it is where the previous request wrote.
        for message in mended[-3::2]:
            last = message["content"][-1]  # Bedrock refuses a cache point straight after a document.
            if "text" in last or (quirks.cache_points == "anywhere" and "document" not in last):
                message["content"].append(_CACHE_POINT)
    return Request(mended, system, tools, forced_tool if quirks.forced_tool else None)


def repair(messages: list[Message], quirks: Quirks, *, has_tools: bool) -> list[Message]:
    """A copy of the messages in which roles alternate from user to user, and each tool call has its result."""
    mended: list[Message] = []
    calls: list[tuple[str, str]] = []  # Of the last assistant message: the stored id, and the one we send.
    ids: set[str] = set()
    documents: set[str] = set()
    for role, blocks in _turns(messages):
        if role == "assistant":
            calls = []
            content = _assistant(blocks, quirks, has_tools, ids, calls)
        else:
            results, content = _user(blocks, quirks, calls, documents)
            if results:
                mended.append({"role": "user", "content": results})
                if not content:
                    continue
                # Some models refuse anything beside a tool result.
                mended.append({"role": "assistant", "content": [{"text": "(Tool results received.)"}]})
            if not any("text" in block for block in content):  # Bedrock refuses a document without text.
                content.append({"text": "(See the attachment.)" if content else "(Go on.)"})
        mended.append({"role": role, "content": content})
    return mended


def _turns(messages: list[Message]) -> Iterator[tuple[str, list[Block]]]:
    role, blocks = "user", list[Block]()
    for message in messages:
        if message["role"] != role:
            yield role, blocks
            role, blocks = message["role"], []
        blocks += message["content"]
    yield role, blocks
    if role == "assistant":
        yield "user", []


def _assistant(
    blocks: list[Block], quirks: Quirks, has_tools: bool, ids: set[str], calls: list[tuple[str, str]]
) -> list[Block]:
    content: list[Block] = []
    for block in blocks:
        if block.get("text", "").strip():
            content.append(
                {"text": block["text"]}
            )  # Its citations may point at what the request no longer holds.
        elif _takes_reasoning(block, quirks):
            content.append(block)
        elif use := block.get("toolUse"):
            if not has_tools:
                content.append({"text": f"(Called {use['name']} with {dumps(use['input'])}.)"})
                continue
            sent_id = _unique(_legal(use["toolUseId"]), ids)
            calls.append((use["toolUseId"], sent_id))
            given = _sendable(use["input"]) if isinstance(use["input"], dict) else {}
            content.append({"toolUse": {"toolUseId": sent_id, "name": _legal(use["name"]), "input": given}})
    if not content or "reasoningContent" in content[-1]:
        content.append({"text": "(No answer.)"})
    return content


def _user(
    blocks: list[Block], quirks: Quirks, calls: list[tuple[str, str]], documents: set[str]
) -> tuple[list[Block], list[Block]]:
    """The results of the calls, in their order, and all else."""
    found: dict[str, dict[str, Any]] = {}
    rest: list[Block] = []
    for block in blocks:
        if result := block.get("toolResult"):
            sent_id = next(
                (sent for stored, sent in calls if stored == result["toolUseId"] and sent not in found), None
            )
            if sent_id:
                found[sent_id] = result
            else:
                rest += [
                    {"text": f"(A tool's result, {result.get('status', 'success')}:)"},
                    *result["content"],
                ]
        else:
            rest.append(block)

    results = []
    moved: list[Block] = []
    for _, sent_id in calls:
        result = found.get(sent_id) or {"status": "error", "content": [{"text": "No result was recorded."}]}
        content = _plain(result["content"], quirks, documents)
        if not quirks.result_attachments and (attached := [part for part in content if "text" not in part]):
            content = [*(part for part in content if "text" in part), {"text": "(An attachment follows.)"}]
            moved += [{"text": f"(Attached to the result of {sent_id}:)"}, *attached]
        body: Block = {"toolUseId": sent_id, "content": content or [{"text": "(Empty.)"}]}
        if quirks.result_status:
            body["status"] = result.get("status", "success")
        elif result.get("status") == "error":
            body["content"] = [{"text": "Error:"}, *body["content"]]
        results.append({"toolResult": body})
    return results, moved + _plain(rest, quirks, documents)


def _plain(blocks: list[Block], quirks: Quirks, documents: set[str]) -> list[Block]:
    content: list[Block] = []
    for block in (readable(block, quirks) for block in blocks):
        if "json" in block:
            content.append({"text": dumps(block["json"])})
        elif document := block.get("document"):
            name = _ILLEGAL_IN_DOCUMENT_NAME.sub(" ", document.get("name", ""))[:64].strip() or "document"
            content.append({"document": {**document, "name": _unique(name, documents)}})
        elif block.get("text", "").strip():
            content.append({"text": well_formed(block["text"])})
        elif any(kind in block for kind in (*MEDIA, "guardContent")):
            content.append(block)
    return content


def _takes_reasoning(block: Block, quirks: Quirks) -> bool:
    if (reasoning := block.get("reasoningContent")) is None:
        return False
    if data := reasoning.get("providerData"):
        return bool(quirks.author) and data.get("model") == quirks.author
    signed = "redactedContent" in reasoning or bool(reasoning.get("reasoningText", {}).get("signature"))
    return quirks.reasoning in ("any", "signed" if signed else "unsigned")


def _legal(name: str) -> str:
    return _ILLEGAL.sub("_", name)[:64] or "_"


def _unique(name: str, taken: set[str]) -> str:
    stem, number = name[:56], len(taken)
    while name in taken:
        name, number = f"{stem}-{number}", number + 1
    taken.add(name)
    return name


def _sendable(value: Any) -> Any:
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, dict):
        return {well_formed(key): _sendable(item) for key, item in value.items() if key.strip()}
    return [_sendable(item) for item in value] if isinstance(value, list) else value
