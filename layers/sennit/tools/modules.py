"""A module as an item of `tools=`."""

import inspect
from types import ModuleType
from typing import Any

from sennit.tools.tool import Tool, ToolContext, ToolResult


def tools_in(module: ModuleType) -> list[Tool]:
    """The module's `@tool` functions. Without any, the function of its own name that its `TOOL_SPEC` describes."""
    if found := [each for each in vars(module).values() if isinstance(each, Tool)]:
        return list(dict.fromkeys(found))
    name = module.__name__.rpartition(".")[2]
    if not (hasattr(module, "TOOL_SPEC") and callable(getattr(module, name, None))):
        raise TypeError(
            f"The module {module.__name__} has no tools. Mark its functions with @tool, or pass them one by one."
        )
    return [_SpecTool(name, module.TOOL_SPEC, getattr(module, name))]


class _SpecTool(Tool):
    """Its function gets the whole `toolUse`, and returns a whole `toolResult`."""

    def __init__(self, name: str, spec: dict[str, Any], function: Any) -> None:
        schema = spec.get("inputSchema", {"type": "object", "properties": {}})
        self.tool_name, self.__wrapped__ = name, function
        self._spec = {
            "name": name,
            "description": spec.get("description") or name,
            "inputSchema": schema if "json" in schema else {"json": schema},
        }

    @property
    def tool_spec(self) -> dict[str, Any]:
        return self._spec

    def invoke(self, context: ToolContext) -> Any:
        takes_more = inspect.getfullargspec(self.__wrapped__).varkw
        more = {**context.invocation_state, "agent": context.agent} if takes_more else {}
        returned = self.__wrapped__(context.tool_use, **more)
        return _awaited(returned) if inspect.isawaitable(returned) else _result(returned)


async def _awaited(returned: Any) -> ToolResult:
    return _result(await returned)


def _result(returned: dict[str, Any]) -> ToolResult:
    return ToolResult(*returned["content"], error=returned.get("status") == "error")
