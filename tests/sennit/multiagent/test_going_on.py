"""Every call here is made on newly built agents, so only the session carries anything over."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace

import pytest

from sennit import tool
from sennit.agent.environment import RunEnvironment
from sennit.interrupt import Wait
from sennit.multiagent import GraphBuilder, Swarm
from sennit.session import FileSessionManager
from sennit_cli.standins.bedrock import Reply, tool_use

SHAPES = ["agent", "agent as tool", "graph", "swarm", "swarm in graph"]


class Job:
    """A worker calls `first` and then `second`, at the bottom of one of the shapes."""

    def __init__(self, cast, shape, folder):
        self.cast, self.shape, self.folder = cast, shape, folder
        self.ran = []
        self.in_second = lambda context: None
        cast.replies["worker"] += [Reply([tool_use("first")]), Reply([tool_use("second")])]
        cast.replies["boss"] += [Reply([tool_use("worker", {"input": "Work."})])]
        handoff = tool_use("handoff_to_agent", {"agent_name": "worker", "message": "Work."})
        cast.replies["greeter"] += [Reply([handoff])]

    def __call__(self, prompt="Go.", **host):
        executor = self._build()
        executor.session_manager = FileSessionManager("s", storage_dir=self.folder)
        executor.session_manager.claim_seconds = 0
        with RunEnvironment(**host).active():
            return executor(prompt)

    def _build(self):
        def first():
            self.ran.append("first")

        @tool(context=True)
        def second(tool_context):
            self.in_second(tool_context)
            self.ran.append("second")

        inner = self.cast("worker", tools=[first, second])
        if self.shape == "agent as tool":
            return self.cast("boss", tools=[inner])
        if "swarm" in self.shape:
            inner = Swarm([self.cast("greeter"), inner], name="worker")
        if "graph" not in self.shape:
            return inner
        builder = GraphBuilder()
        for node in (self.cast("before"), self.cast("beside"), inner, self.cast("after")):
            builder.add_node(node)
        return (
            builder.add_edge("before", "worker")
            .add_edge("worker", "after")
            .add_edge("beside", "after")
            .build()
        )

    def assert_nothing_was_repeated(self, result):
        assert (result.stop_reason, self.ran) == ("end_turn", ["first", "second"])
        assert self.cast.counts == {name: {"worker": 3, "boss": 2}.get(name, 1) for name in self.cast.counts}


@pytest.fixture(params=SHAPES)
def job(request, cast, tmp_path):
    return Job(cast, request.param, tmp_path / "sessions")


@pytest.mark.parametrize("hosted", [False, True])
def test_after_an_interrupt(job, hosted):
    job.in_second = lambda context: context.interrupt("sure", {"step": 2})
    [question] = (job(run_id="run") if hosted else job()).interrupts
    assert (question.reason, job.ran) == ({"step": 2}, ["first"])
    if hosted:
        assert job(run_id="run").interrupts == [question]
        result = job(run_id="run", answers={question.id: "y"})
    else:
        result = job([{"interruptResponse": {"interruptId": question.id, "response": "y"}}])
    job.assert_nothing_was_repeated(result)


def test_after_running_out_of_time_at_every_step(job):
    results = []
    for _ in range(12):  # The last ones find the turn finished, and give its answer again.
        with suppress(Wait):
            results.append(job(run_id="run", deadline=time.monotonic() + 100))
    assert 1 < len(results) <= 8
    job.assert_nothing_was_repeated(results[-1])
    assert results[-1].metrics.get_summary()["total_cycles"] == sum(job.cast.counts.values())


def test_after_a_crash_in_a_tool(job, tmp_path):
    def crash(context):
        live, copy = (
            FileSessionManager("s", storage_dir=at) for at in (job.folder, tmp_path / "at the crash")
        )
        head = live.read_head()
        copy.write(replace(head, revision=1), live.read_messages(0, head.count))

    job.in_second = crash
    job(run_id="run", deadline=time.monotonic() + 900)
    job.folder = tmp_path / "at the crash"
    job.cast.heard.clear()
    assert (job(run_id="run").stop_reason, job.ran) == ("end_turn", ["first", "second"])
    [heard] = job.cast.heard["worker"]
    assert "outcome is unknown" in heard
    assert not job.cast.heard.keys() & {"before", "greeter"}


def test_a_cancelled_turn_stops_and_the_next_one_works(job):
    cancelled = threading.Event()
    job.in_second = lambda context: cancelled.set()
    assert job(run_id="run", cancelled=cancelled).stop_reason == "cancelled"
    assert (job.cast.counts["worker"], "after" in job.cast.counts) == (2, False)
    assert job("Next.", run_id="next").stop_reason == "end_turn"
    assert job.ran == ["first", "second"]


def test_a_new_turn_abandons_one_that_waits(job):
    job.in_second = lambda context: context.interrupt("sure")
    job(run_id="run")
    assert (job("Next.", run_id="next").stop_reason, job.ran) == ("end_turn", ["first"])


PROGRAM = """
import sys
from sennit import Agent, tool
from sennit.multiagent import GraphBuilder, Swarm
from sennit.session import FileSessionManager

@tool(context=True)
def pay(tool_context):
    return tool_context.interrupt("approve")

def agent(name):
    return Agent(name=name, system_prompt=name, tools=[pay], callback_handler=None)

builder = GraphBuilder()
builder.add_edge(builder.add_node(agent("a")), builder.add_node(Swarm([agent("b")])))
graph = builder.build(session_manager=FileSessionManager("s", storage_dir=sys.argv[1]))
answers = [{"interruptResponse": {"interruptId": id, "response": "Paid."}} for id in sys.argv[2:]]
result = graph(answers or "Go.")
print(result.interrupts[0].id if result.interrupts else result, end="")
"""


def test_another_process_answers_for_a_swarm_in_a_graph(cast, tmp_path):
    def run(*arguments):
        return subprocess.check_output([sys.executable, "-c", PROGRAM, tmp_path, *arguments], text=True)

    cast.replies["b"] += [Reply([tool_use("pay")])]
    assert (run(run()), cast.counts) == ("b says so.", {"a": 1, "b": 2})
    assert "Paid." in cast.heard["b"][1]
