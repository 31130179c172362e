"""`AgentResult`, where Strands has it."""

from sennit.agent.result import AgentResult

__all__ = ["AgentResult"]
