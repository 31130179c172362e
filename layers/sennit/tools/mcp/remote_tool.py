"""A server's tool and its results, in the form that models take."""

import base64
import re
from collections.abc import Callable
from typing import Any

from mcp import types

from sennit.messages import Block
from sennit.tools.mcp.schemas import MendedSchema, with_digest
from sennit.tools.media import block_of
from sennit.tools.tool import Tool, ToolContext, ToolResult


class RemoteTool(Tool):
    """One tool of an MCP server, which an agent uses like any other."""

    def __init__(
        self,
        listed: types.Tool,
        prefix: str | None,
        timeout: float,
        call: Callable[[str, dict[str, Any], bool], types.CallToolResult],
    ) -> None:
        hints = listed.annotations
        self.tool_name = _legal(f"{prefix}_{listed.name}" if prefix else listed.name)
        self.idempotent = bool(hints and (hints.idempotent_hint or hints.read_only_hint))
        self.timeout = timeout
        self._listed = listed
        self._input = MendedSchema(listed.input_schema)
        self._call = call

    @property
    def tool_spec(self) -> dict[str, Any]:
        """The server's description of the tool, in the form that models take."""
        return {
            "name": self.tool_name,
            "description": (self._listed.description or "").strip() or self.tool_name,
            "inputSchema": {"json": self._input.schema},
        }

    def invoke(self, context: ToolContext) -> ToolResult:
        """Calls the tool on the server, and converts its result for the model."""
        result = self._call(
            self._listed.name, self._input.for_server(context.tool_use["input"]), self.idempotent
        )
        blocks = [_block(part) for part in result.content]
        # Servers are meant to repeat structured content as text, but some only summarise it there.
        if result.structured_content is not None and not _repeats(result):
            blocks.append({"json": result.structured_content})
        return ToolResult(*blocks, error=result.is_error)


def as_strands_result(tool_use_id: str, result: types.CallToolResult) -> dict[str, Any]:
    """A result for a program to read, with the keys that Strands gives it."""
    more = {"structuredContent": result.structured_content, "metadata": result.meta or None}
    return {
        "toolUseId": tool_use_id,
        "status": "error" if result.is_error else "success",
        "content": [_block(part) for part in result.content],
        "isError": result.is_error,
        **{key: value for key, value in more.items() if value is not None},
    }


def _legal(name: str) -> str:
    """A changed name ends in a digest, so that `a.b` and `a/b` stay apart whatever else is listed."""
    if re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name):
        return name
    return with_digest(name, name)


def _repeats(result: types.CallToolResult) -> bool:
    from pydantic_core import from_json

    texts = [part.text for part in result.content if isinstance(part, types.TextContent)]
    data = result.structured_content
    if isinstance(data, dict) and data.keys() == {"result"}:  # How the official server wraps a plain value.
        data = data["result"]
    if texts and data in (texts, texts[0]):
        return True
    try:
        values = [from_json(text) for text in texts]
    except ValueError:
        return False
    return bool(values) and (data == values or data in values or result.structured_content in values)


def _block(part: types.ContentBlock) -> Block:
    match part:
        case types.TextContent():
            return {"text": part.text}
        case types.ResourceLink():
            return {"text": f"[Resource {part.name}: {part.uri}] {part.description or ''}".rstrip()}
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return {"text": resource.text}
        case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
            return _attachment(blob.mime_type, blob.blob, str(blob.uri).rpartition("/")[2])
        case types.ImageContent() | types.AudioContent():
            return _attachment(part.mime_type, part.data)
    return {"text": f"[Left out: content of the type {part.type}.]"}


def _attachment(mime_type: str | None, encoded: str, name: str = "") -> Block:
    try:
        data = base64.b64decode(encoded)
    except ValueError:  # The call took effect, so the rest of its result has to arrive.
        return {"text": f"[Left out: {mime_type or 'data'} that is not valid base64.]"}
    return block_of(data, mime_type, name)
