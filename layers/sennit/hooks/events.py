"""What hooks are told. Setting a field is an error, unless that has an effect."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from sennit.messages import Message
from sennit.tools.tool import Ask, Tool
from sennit.tools.toolbox import as_tool

if TYPE_CHECKING:
    from sennit.models.reply import Reply


@dataclass(slots=True, kw_only=True)
class HookEvent:
    agent: Any
    """The agent; in invocation and message events it may also be a graph or a swarm."""
    invocation_state: dict[str, Any]
    reverse: ClassVar[bool] = False
    writable: ClassVar[tuple[str, ...]] = ()

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self.writable and (hasattr(self, name) or name not in self.__dataclass_fields__):
            allowed = f"Only these can be set: {', '.join(self.writable)}." if self.writable else ""
            raise AttributeError(
                f"Setting {name} of a {type(self).__name__} has no effect. {allowed}".strip()
            )
        object.__setattr__(self, name, value)


@dataclass(slots=True, kw_only=True)
class BeforeInvocationEvent(HookEvent):
    pass


@dataclass(slots=True, kw_only=True)
class AfterInvocationEvent(HookEvent):
    result: Any = None
    """None if the call raised."""
    reverse: ClassVar[bool] = True


@dataclass(slots=True, kw_only=True)
class BeforeModelCallEvent(HookEvent):
    attempt: int = 1
    cancel: bool | str = False
    """Set it to end the turn as `cancelled`. A string becomes the result's text."""
    writable: ClassVar[tuple[str, ...]] = ("cancel",)


@dataclass(slots=True, kw_only=True)
class AfterModelCallEvent(HookEvent):
    stop_response: "Reply | None" = None
    usage: dict[str, int]
    """What the call is billed, even if it failed: by estimate, where the provider gave no count."""
    exception: BaseException | None = None
    reverse: ClassVar[bool] = True


@dataclass(slots=True, kw_only=True)
class BeforeToolCallEvent(HookEvent):
    tool_use: dict[str, Any]
    tools: Mapping[str, Tool] = field(repr=False)
    """The agent's tools, by name."""
    interrupt: Ask = field(repr=False)
    """Pauses the run before the tool. On resume the callback runs again, and this returns the answer."""
    cancel_tool: bool | str = False
    """Set it to skip the tool. A string is what the model is told."""
    _selected: list[Tool | None] = field(default_factory=list, repr=False)
    writable: ClassVar[tuple[str, ...]] = ("tool_use", "selected_tool", "cancel_tool")

    @property
    def selected_tool(self) -> Tool | None:
        """The tool that will run: the one that `tool_use` names, unless a hook has set another, or None."""
        return self._selected[-1] if self._selected else self.tools.get(self.tool_use["name"])

    @selected_tool.setter
    def selected_tool(self, tool: Any) -> None:
        self._selected.append(None if tool is None else as_tool(tool))


@dataclass(slots=True, kw_only=True)
class AfterToolCallEvent(HookEvent):
    tool_use: dict[str, Any]
    selected_tool: Tool | None
    result: dict[str, Any]
    exception: BaseException | None = None
    writable: ClassVar[tuple[str, ...]] = ("result",)
    reverse: ClassVar[bool] = True


@dataclass(slots=True, kw_only=True)
class MessageAddedEvent(HookEvent):
    message: Message
