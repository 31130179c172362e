"""The agent and its loop."""

from typing import TYPE_CHECKING

from sennit.lazy import exports

if TYPE_CHECKING:
    from sennit.agent.agent import Agent
    from sennit.agent.conversation_manager import (
        ConversationManager,
        NullConversationManager,
        SlidingWindowConversationManager,
        SummarizingConversationManager,
    )
    from sennit.agent.result import AgentResult

__all__ = [
    "Agent",
    "AgentResult",
    "ConversationManager",
    "NullConversationManager",
    "SlidingWindowConversationManager",
    "SummarizingConversationManager",
]
__getattr__ = exports(
    __name__, Agent="agent", AgentResult="result", **dict.fromkeys(__all__[2:], "conversation_manager")
)
