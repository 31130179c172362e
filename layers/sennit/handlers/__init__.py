"""Callback handlers: functions that get each of an agent's stream events as keywords."""

from sennit.handlers.callback_handler import (
    CompositeCallbackHandler,
    PrintingCallbackHandler,
    null_callback_handler,
)

__all__ = ["CompositeCallbackHandler", "PrintingCallbackHandler", "null_callback_handler"]
