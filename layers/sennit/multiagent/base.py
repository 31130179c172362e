"""What graphs and swarms share: nodes that run side by side, each recorded so that it never runs twice.

A subclass only says which nodes come next, and what each is told.
"""

from abc import abstractmethod
from contextlib import closing
from typing import Any

from sennit.agent.agent import Agent
from sennit.agent.base import Events, Executor, Options, missing_in
from sennit.agent.durable.progress import Ledger, Progress
from sennit.agent.invocation import Invocation
from sennit.agent.metrics import Metrics
from sennit.agent.printing import Printer
from sennit.agent.result import AgentResult
from sennit.messages import from_json
from sennit.multiagent.node_threads import Crew, Execution
from sennit.multiagent.result import MultiAgentResult, NodeResult

HISTORY_MESSAGES = 20
"""With a session, nodes see this many of its earlier tasks and answers."""


class Team(Executor[MultiAgentResult]):
    remembers = False

    def __init__(self, nodes: dict[str, Executor[Any]], **options: Any) -> None:
        # Nodes that print side by side would garble each other, so the team prints for them.
        prints = any(isinstance(node.callback_handler, Printer) for node in nodes.values())
        super().__init__(**{"callback_handler": Printer() if prints else None, **options})
        self.nodes = nodes

    @abstractmethod
    def next_executions(self, invocation: Invocation) -> list[Execution]:
        """The executions to add now. It may set a stop reason."""

    @abstractmethod
    def briefing(self, invocation: Invocation, execution: Execution) -> str:
        """What a node gets beside the task. It must be the same when it is asked for again."""

    @abstractmethod
    def answering(self, executions: list[Execution]) -> list[int]:
        """Which of the executions make up the final answer."""

    @abstractmethod
    def speaks(self, node_id: str) -> bool:
        """Whether the node's text streams as the team's own."""

    def equip(self, node_id: str, twin: Executor[Any]) -> None:
        """Prepares the copy of a node that is about to run."""

    def members(self) -> list[Executor[Any]]:
        return list(self.nodes.values())

    def missing(self, progress: Progress, ledger: Ledger, path: str) -> str | None:
        return self._missing(progress.nodes, ledger, path)

    def _missing(self, executions: list[Execution], ledger: Ledger, path: str) -> str | None:
        for index, execution in enumerate(executions):
            node, outcome = self.nodes.get(execution["node"]), execution.get("outcome")
            if node is None or (outcome and isinstance(node, Team) != ("nodes" in outcome)):
                return f"the node {execution['node']!r}"
            if not outcome:
                part = missing_in(node, ledger, f"{path}/{index}")
            else:
                part = node._missing(outcome["nodes"], ledger, path) if isinstance(node, Team) else None
            if part:
                return part
        return None

    def _steps(self, invocation: Invocation, options: Options) -> Events:
        if options.get("structured_output_model"):
            raise TypeError("Give structured_output_model to the agent that writes the final answer.")
        progress, window = invocation.progress, invocation.journal.window
        window.move(max(window.start, progress.start - HISTORY_MESSAGES))
        with closing(Crew(self, invocation)) as crew:
            yield from crew.work()
        if progress.stop_reason:
            return
        progress.stop_reason, progress.prompt = "end_turn", None
        answer = str(self._so_far(invocation))
        event = invocation.add({"role": "assistant", "content": [{"text": answer}] if answer.strip() else []})
        if crew.spoken != answer:
            yield {"data": answer}
        yield event

    def _result(self, invocation: Invocation, options: Options) -> MultiAgentResult:
        result = self._so_far(invocation)
        result.stop_reason = result.stop_reason or "interrupt"
        result.metrics, result.interrupts = invocation.metrics(), invocation.interrupts
        return result

    def _so_far(self, invocation: Invocation) -> MultiAgentResult:
        progress = invocation.progress
        with invocation.lock:
            return self._rebuild(
                progress.nodes, progress.stop_reason or "", invocation.ledger, invocation.path
            )

    def _rebuild(
        self, executions: list[Execution], stop_reason: str, ledger: Ledger, path: str
    ) -> MultiAgentResult:
        finished = {
            i: self._node_result(each, ledger) for i, each in enumerate(executions) if "outcome" in each
        }
        answers = [finished[i] for i in self.answering(executions)] if stop_reason == "end_turn" else []
        return MultiAgentResult(stop_reason, list(finished.values()), answers, Metrics(ledger.under(path), 0))

    def _node_result(self, execution: Execution, ledger: Ledger) -> NodeResult:
        node, outcome = self.nodes[execution["node"]], execution["outcome"]
        result: AgentResult | MultiAgentResult
        if isinstance(node, Team):
            result = node._rebuild(outcome["nodes"], outcome["stop_reason"], ledger, outcome["path"])
        else:
            assert isinstance(node, Agent)
            spent = Metrics(ledger.under(outcome["path"]), 0)
            result = AgentResult(from_json(outcome["message"]), outcome["stop_reason"], spent)
            if output := node.output_tool:
                result.structured_output = output.read(outcome["output"])
        result.metrics.total_duration = outcome["seconds"]
        return NodeResult(execution["node"], result)
