"""Several agents on one task. They share limits, usage and the trace, and store their progress in the session."""

from sennit.multiagent.base import MultiAgentBase
from sennit.multiagent.graph import Graph, GraphBuilder
from sennit.multiagent.result import MultiAgentResult, NodeResult, Status
from sennit.multiagent.swarm import Swarm

__all__ = ["Graph", "GraphBuilder", "MultiAgentBase", "MultiAgentResult", "NodeResult", "Status", "Swarm"]
