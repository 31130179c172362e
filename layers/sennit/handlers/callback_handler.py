"""Ready-made values for `Agent(callback_handler=...)`."""

from collections.abc import Callable
from typing import Any

from sennit.agent.environment import current_environment
from sennit.agent.printing import Printer

__all__ = ["CompositeCallbackHandler", "PrintingCallbackHandler", "null_callback_handler"]


class PrintingCallbackHandler:
    """Prints text and reasoning as they stream, and with `verbose_tool_use` a line for each tool call.

    Under the service it is silent, so that no conversation reaches the logs.
    """

    def __init__(self, verbose_tool_use: bool = True) -> None:
        self.tool_count = 0
        self._verbose_tool_use = verbose_tool_use
        self._print = Printer()

    def __call__(self, **event: Any) -> None:
        """Takes one stream event."""
        is_tool = "current_tool_use" in event
        self.tool_count += is_tool
        if not current_environment().silent and (self._verbose_tool_use or not is_tool):
            self._print(**{"data": event.get("reasoningText"), **event})


class CompositeCallbackHandler:
    """Passes each event to several handlers, in their order."""

    def __init__(self, *handlers: Callable[..., Any]) -> None:
        self.handlers = handlers

    def __call__(self, **event: Any) -> None:
        """Takes one stream event."""
        for handler in self.handlers:
            handler(**event)


def null_callback_handler(**event: Any) -> None:
    """Ignores every event, as `callback_handler=None` does."""
