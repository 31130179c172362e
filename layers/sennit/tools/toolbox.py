"""The things that `tools=` accepts, as tools by name."""

from collections.abc import Iterable
from types import ModuleType
from typing import Any

from sennit.tools.decorator import FunctionTool
from sennit.tools.tool import Tool, ToolSource


class Toolbox:
    """An agent's tools: those that it was given directly, and the sources that supply more."""

    def __init__(self, given: Iterable[Any]) -> None:
        self.own: dict[str, Tool] = {}
        self.sources: list[ToolSource] = []
        for item in given:
            self._add(item)

    def load(self, extra: Iterable[Tool] = ()) -> dict[str, Tool]:
        """All tools by name. This connects to each source, such as an MCP server, for its list."""
        tools = dict(self.own)
        for tool in (*(tool for source in self.sources for tool in source.load_tools()), *extra):
            _put(tools, tool)
        return tools

    def _add(self, item: Any) -> None:
        if isinstance(item, ToolSource):
            self.sources.append(item)
        elif isinstance(item, ModuleType):
            from sennit.tools.modules import tools_in

            self._add(tools_in(item))
        elif isinstance(item, list | tuple):
            for each in item:
                self._add(each)
        else:
            _put(self.own, as_tool(item))


def as_tool(item: Any) -> Tool:
    """A tool, a plain function or an agent, as a tool."""
    if isinstance(item, Tool):
        return item
    if hasattr(item, "as_tool"):
        return as_tool(item.as_tool())
    if callable(item):
        return FunctionTool(item)
    raise TypeError(f"{item!r} is not a tool. Pass a function, a module, an agent or an MCP client.")


def _put(tools: dict[str, Tool], tool: Tool) -> None:
    if tool.tool_name in tools:
        raise ValueError(f"Two tools are named {tool.tool_name!r}. Give one another name.")
    tools[tool.tool_name] = tool
