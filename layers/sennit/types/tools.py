"""The dicts that describe a tool, a call of it and its result."""

from typing import Any, Literal, TypedDict

from sennit.tools.tool import ToolContext

__all__ = ["ToolContext", "ToolResult", "ToolResultContent", "ToolResultStatus", "ToolSpec", "ToolUse"]

ToolResultStatus = Literal["success", "error"]
"""How a call went."""


class ToolSpec(TypedDict):
    """What a model is told about a tool."""

    name: str
    description: str
    inputSchema: dict[str, Any]


class ToolUse(TypedDict):
    """A model's request to run a tool."""

    toolUseId: str
    name: str
    input: Any


class ToolResultContent(TypedDict, total=False):
    """One part of a result. It has one of these keys."""

    text: str
    json: Any
    image: dict[str, Any]
    document: dict[str, Any]


class ToolResult(TypedDict):
    """A call's result as the history holds it, and as `agent.tool.NAME(...)` returns it."""

    toolUseId: str
    status: ToolResultStatus
    content: list[ToolResultContent]
