"""Swarms: the agents decide among themselves who goes next."""

from collections.abc import Sequence
from typing import Any

from sennit.agent.agent import Agent
from sennit.agent.base import AgentBase
from sennit.agent.durable.progress import NodeRun
from sennit.agent.invocation import Invocation
from sennit.errors import ToolError
from sennit.messages import dumps
from sennit.multiagent.base import MultiAgentBase
from sennit.tools.decorator import FunctionTool

HANDOFF = "handoff_to_agent"


class Swarm(MultiAgentBase):
    """Agents that hand a task to each other until one answers.

    It stops when the last `repetitive_handoff_detection_window` agents that worked were fewer than
    `repetitive_handoff_min_unique_agents` different ones, and after `execution_timeout` seconds in all or
    `node_timeout` seconds of one agent.

    `nodes` is Strands' name for `agents`.
    It also takes `name`, `description`, `session_manager`, `hooks`, `limits` and `callback_handler`.
    """

    def __init__(
        self,
        agents: list[Agent] | None = None,
        entry_point: Agent | str | None = None,
        max_handoffs: int = 20,
        max_iterations: int = 20,
        *,
        nodes: list[Agent] | None = None,
        repetitive_handoff_detection_window: int = 0,
        repetitive_handoff_min_unique_agents: int = 0,
        **options: Any,
    ) -> None:
        agents = [*(agents or ()), *(nodes or ())]
        named: dict[str, AgentBase[Any]] = {
            agent.name or f"node_{n}": agent for n, agent in enumerate(agents)
        }
        if not agents or not all(isinstance(agent, Agent) for agent in agents):
            raise TypeError("A swarm is a list of one or more agents.")
        if len(named) < len(agents):
            raise ValueError("Each agent of a swarm needs a name of its own.")
        super().__init__(named, **options)
        first = next((name for name, agent in named.items() if entry_point in (None, name, agent)), None)
        if first is None:
            raise ValueError(f"The entry point must be one of the swarm's agents: {', '.join(named)}.")
        self._entry_point = first
        self._max_handoffs = max_handoffs
        self._max_iterations = max_iterations
        self._window = repetitive_handoff_detection_window
        self._min_unique = repetitive_handoff_min_unique_agents

    def _next_nodes(self, invocation: Invocation) -> list[NodeRun]:
        progress = invocation.progress
        if not progress.nodes:
            return [NodeRun(self._entry_point)]
        if not (handoff := _handoff(progress.nodes[-1])):
            return []
        if len(progress.nodes) > self._max_handoffs:
            progress.stop_reason = "limit_handoffs"
        elif len(progress.nodes) >= self._max_iterations:
            progress.stop_reason = "limit_iterations"
        elif 0 < self._window <= len(progress.nodes) and (
            len({each.node for each in progress.nodes[-self._window :]}) < self._min_unique
        ):
            progress.stop_reason = "limit_repetitive_handoffs"
        return [] if progress.stop_reason else [NodeRun(str(handoff["agent_name"]))]

    def _briefing(self, invocation: Invocation, execution: NodeRun) -> str:
        others = [
            f"- {name}: {node.description or ''}"
            for name, node in self.nodes.items()
            if name != execution.node
        ]
        parts = [
            f"You are {execution.node}. Answer, or use {HANDOFF} if one of these can do better:",
            *others,
        ]
        for earlier in invocation.progress.nodes:
            if handoff := _handoff(earlier):
                parts.append(f"\n{earlier.node} handed over to {handoff['agent_name']}: {handoff['message']}")
                if said := str(self._node_result(earlier, invocation.ledger)):
                    parts.append(f"It wrote: {said}")
                if handoff.get("context"):
                    parts.append(f"Context: {dumps(handoff['context'])}")
        return "\n".join(parts) if others else ""

    def _equip(self, node_id: str, twin: AgentBase[Any]) -> None:
        others = [name for name in self.nodes if name != node_id]

        def handoff_to_agent(agent_name: str, message: str, context: dict[str, Any] | None = None) -> str:
            """Hands the task to another agent, and ends your part.

            Args:
                agent_name: Who takes over.
                message: What you found, and what they should do. They do not see your tools' results.
                context: Any data that they need.
            """
            if agent_name not in others:
                raise ToolError(f"You cannot hand over to {agent_name!r}. Choose from: {', '.join(others)}.")
            return f"Handed over to {agent_name}."

        assert isinstance(twin, Agent)
        handoff = FunctionTool(handoff_to_agent, idempotent=True)
        handoff.ends_turn = True
        twin._extra_tools = [handoff] if others else []

    def _answering(self, executions: Sequence[NodeRun]) -> list[int]:
        return [len(executions) - 1]

    def _speaks(self, node_id: str) -> bool:
        return True


def _handoff(execution: NodeRun) -> dict[str, Any] | None:
    output = execution.outcome and execution.outcome.output
    return output.input if output and output.name == HANDOFF else None
