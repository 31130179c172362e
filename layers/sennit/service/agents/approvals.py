"""`require_approval` in sennit.toml, as a hook."""

from collections.abc import Collection
from typing import Any

from sennit.hooks import BeforeToolCallEvent, HookRegistry
from sennit.interrupt import denial, is_yes


class Approvals:
    """Asks a person before any of the named tools runs."""

    def __init__(self, tool_names: Collection[str]) -> None:
        self._tool_names = tool_names

    def register_hooks(self, registry: HookRegistry, **kwargs: Any) -> None:
        registry.add_callback(BeforeToolCallEvent, self._ask)

    def _ask(self, event: BeforeToolCallEvent) -> None:
        use, tool = event.tool_use, event.selected_tool
        # An earlier hook may have chosen another tool than the model did, to stand in for it or to wrap it.
        if tool is None or event.cancel_tool or not {use["name"], tool.tool_name} & set(self._tool_names):
            return
        reason = {"tool": tool.tool_name, "input": use["input"], "tool_use_id": use["toolUseId"]}
        try:
            answer = event.interrupt("approval", reason)
        except ValueError as error:
            event.cancel_tool = f"This call needs approval, and cannot be shown for it. {error}"
        else:
            event.cancel_tool = not is_yes(answer) and denial(answer)
