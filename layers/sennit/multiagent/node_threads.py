"""The threads in which the nodes of a graph or swarm run."""

import queue
import threading
from collections.abc import Generator
from contextlib import closing
from contextvars import copy_context
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from sennit.agent.base import Events, Executor
from sennit.agent.call_site import PLACE, Place
from sennit.agent.durable.progress import Span
from sennit.agent.invocation import Invocation
from sennit.agent.printing import Printer
from sennit.agent.result import AgentResult
from sennit.interrupt import Interrupt, Interrupted, OutOfTime
from sennit.messages import Block, Event, Message, text_of, to_json
from sennit.models.reply import WHOLE
from sennit.multiagent.result import MultiAgentResult

if TYPE_CHECKING:
    from sennit.multiagent.base import Team

Execution = dict[str, Any]
"""`node`, the team's own notes, and `outcome` once it has finished."""


class Crew:
    """The threads of one call. Only the calling thread touches the team's progress."""

    def __init__(self, team: "Team", invocation: Invocation) -> None:
        self.spoken = ""
        """The text of the last message that streamed as the team's own."""
        self._team = team
        self._invocation = invocation
        self._news: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
        self._running: dict[int, tuple[threading.Thread, Span]] = {}
        self._closed = False

    def work(self) -> Events:
        invocation, progress = self._invocation, self._invocation.progress
        tried: set[int] = set()
        interrupts: list[Interrupt] = []
        fault: BaseException | None = None
        while True:
            if not (fault or progress.stop_reason):
                progress.nodes += self._team.next_executions(invocation)
                invocation.publish()
                for index, execution in enumerate(progress.nodes):
                    if "outcome" not in execution and index not in tried and self._has_a_turn(execution):
                        tried.add(index)
                        self._start(index, execution)
                        yield {"node_start": execution["node"]}
            if not self._running:
                break
            index, news = yield from self._relay()
            execution = progress.nodes[index]
            if isinstance(news, Interrupted):
                interrupts += news.interrupts
            elif isinstance(news, BaseException):
                fault = fault or news
            else:
                execution["outcome"], progress.prompt = news, None
                if news["stop_reason"] not in WHOLE:  # Half an answer must not travel on as a whole one.
                    progress.stop_reason = progress.stop_reason or news["stop_reason"]
                invocation.publish(finished=f"{invocation.path}/{index}")
            paused = isinstance(news, Interrupted | OutOfTime)
            status = "paused" if paused else "error" if isinstance(news, BaseException) else "success"
            invocation.end_span(self._running.pop(index)[1], status)
            yield {"node_stop": execution["node"]}
        if fault and not progress.stop_reason:
            raise fault
        if interrupts and not progress.stop_reason:
            raise Interrupted(interrupts)

    def close(self) -> None:
        self._closed = True
        for thread, _ in self._running.values():
            thread.join()

    def _has_a_turn(self, execution: Execution) -> bool:
        """A node's executions are its turns in the team, so that every loop ends."""
        invocation, finished = self._invocation, ("node", execution["node"], self._invocation.path, "success")
        spans = invocation.ledger.under(invocation.path)
        taken = sum((span["kind"], span["name"], span["path"], span["status"]) == finished for span in spans)
        if taken >= invocation.limits["turns"]:
            invocation.progress.stop_reason = "limit_turns"
        return not invocation.progress.stop_reason

    def _start(self, index: int, execution: Execution) -> None:
        team, invocation, node_id = self._team, self._invocation, execution["node"]
        journal, start = invocation.journal, invocation.progress.start
        earlier = journal.since(journal.window.start)[: start - max(journal.window.start, journal.offset)]
        # A task that has no answer would read as part of this one, or get it blocked too.
        history = [each for pair in pairwise(earlier) if pair[1]["role"] == "assistant" for each in pair]
        twin = team.nodes[node_id].fresh(invocation, history)
        twin.name = twin.name or node_id
        if isinstance(twin.callback_handler, Printer):
            twin.callback_handler = None
        team.equip(node_id, twin)
        task: Message = journal.since(start)[0]
        briefing = team.briefing(invocation, execution)
        prompt = [*task["content"], *([{"text": briefing}] if briefing else [])]

        context = copy_context()
        context.run(PLACE.set, Place(invocation, f"{invocation.path}/{index}", is_node=True))
        thread = threading.Thread(target=context.run, args=(self._run, index, twin, prompt), daemon=True)
        self._running[index] = thread, invocation.begin_span("node", node_id, index=index)
        thread.start()

    def _run(self, index: int, twin: Executor[Any], prompt: list[Block]) -> None:
        try:
            with closing(twin.stream(prompt)) as events:
                for event in events:
                    if self._closed:
                        return
                    if "result" in event:
                        event = {
                            "outcome": _outcome(twin, event["result"], f"{self._invocation.path}/{index}")
                        }
                    self._news.put((index, event))
        except BaseException as error:
            self._news.put((index, error))

    def _relay(self) -> Generator[Event, None, tuple[int, Any]]:
        """Passes the nodes' events on, until one of them stops."""
        while True:
            index, news = self._news.get()
            if isinstance(news, BaseException) or "outcome" in news:
                return index, news if isinstance(news, BaseException) else news["outcome"]
            node_id = self._invocation.progress.nodes[index]["node"]
            speaks = self._team.speaks(node_id)
            if speaks and news.get("message", {}).get("role") == "assistant":
                self.spoken = text_of(news["message"])
            if (
                "current_tool_use" in news
                or "event" in news
                or (speaks and news.keys() & {"data", "restart"})
            ):
                yield {**news, "node": "/".join(filter(None, (node_id, news.get("node"))))}
            elif mark := next((mark for mark in ("node_start", "node_stop") if mark in news), None):
                yield {mark: f"{node_id}/{news[mark]}"}
            else:
                yield {"node": node_id, "event": news}


def _outcome(twin: Executor[Any], result: AgentResult | MultiAgentResult, path: str) -> dict[str, Any]:
    progress = twin.journal.progress
    assert progress
    outcome = {"stop_reason": result.stop_reason, "seconds": result.metrics.total_duration, "path": path}
    if isinstance(result, AgentResult):
        return {**outcome, "message": to_json(result.message), "output": progress.output}
    return {**outcome, "nodes": progress.nodes}
