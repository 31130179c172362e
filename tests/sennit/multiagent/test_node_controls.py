import threading

import pytest

from sennit import Agent, tool
from sennit.hooks import (
    AfterMultiAgentInvocationEvent,
    AfterNodeCallEvent,
    BeforeMultiAgentInvocationEvent,
    BeforeNodeCallEvent,
)
from sennit.multiagent import GraphBuilder, MultiAgentBase, Status, Swarm
from sennit.session import FileSessionManager
from sennit.testing import ScriptedModel, call


def chain(*agents):
    builder = GraphBuilder()
    ids = [builder.add_node(agent, name) for name, agent in zip("ab", agents, strict=True)]
    return builder.add_edge(*ids)


def saying(*replies, **options):
    return Agent(ScriptedModel(replies), **options)


def test_node_events_come_in_order():
    heard, graph = [], chain(saying("A."), saying("B.")).build()
    kinds = [
        BeforeMultiAgentInvocationEvent,
        BeforeNodeCallEvent,
        AfterNodeCallEvent,
        AfterMultiAgentInvocationEvent,
    ]
    graph.add_hook(lambda event: heard.append((type(event), getattr(event, "node_id", event.source))), kinds)
    graph("Go.")
    assert heard == [
        (kinds[0], graph),
        *((kind, node) for node in "ab" for kind in kinds[1:3]),
        (kinds[3], graph),
    ]


@pytest.mark.parametrize("hook_stays", [True, False])
@pytest.mark.parametrize(("answer", "reason", "ran"), [("yes", "end_turn", "ab"), ("no", "cancelled", "a")])
def test_a_hook_asks_before_a_node(tmp_path, hook_stays, answer, reason, ran):
    def ask(event: BeforeNodeCallEvent):
        if event.node_id == "b" and event.interrupt("go on") != "yes":
            event.cancel_node = "Not wanted."

    def process(first, hooks):
        return chain(first, saying("B.")).build(
            hooks=hooks, session_manager=FileSessionManager("s", tmp_path)
        )

    [question] = process(saying("A."), [ask])("Go.").interrupts
    answers = [{"interruptResponse": {"interruptId": question.id, "response": answer}}]
    result = process(saying(), [ask] * hook_stays)(answers)
    assert (result.stop_reason, "".join(result.results)) == (reason, ran)
    assert result.notices == (["Not wanted."] if hook_stays and answer == "no" else [])


@pytest.mark.parametrize("kind", ["graph", "swarm"])
@pytest.mark.parametrize(
    ("timeout", "reason"), [("node", "limit_node_seconds"), ("execution", "limit_seconds")]
)
def test_a_timeout_stops_a_node_that_hangs(kind, timeout, reason):
    over = threading.Event()
    slow = saying(call("hang"), tools=[tool(name="hang")(lambda: over.wait(20))])
    if kind == "graph":
        team = getattr(chain(slow, saying()), f"set_{timeout}_timeout")(0.05).build()
    else:
        team = Swarm(nodes=[slow], **{f"{timeout}_timeout": 0.05})
    result = team("Go.")
    over.set()
    assert (result.status, result.stop_reason) == (Status.FAILED, reason)


@pytest.mark.parametrize(("resets", "counts"), [(False, [1, 2]), (True, [1, 1])])
def test_a_revisited_node_may_start_afresh(resets, counts):
    seen = []

    @tool(context=True)
    def count(tool_context):
        seen.append(tool_context.agent.state.get("visits") + 1)
        tool_context.agent.state.set("visits", seen[-1])

    writer = saying(call("count"), "Draft.", call("count"), "Final.", tools=[count], state={"visits": 0})
    builder = chain(writer, saying("Again.", "Good.")).set_entry_point("a").reset_on_revisit(resets)
    builder.add_edge("b", "a", lambda state: "Again" in str(state.results["b"])).build()("Go.")
    assert (seen, "Draft." in str(writer.model.requests[-1].messages)) == (counts, not resets)


def test_cancel_stops_a_graph_and_its_result_counts_the_nodes():
    stopping = saying(call("stop"), tools=[tool(name="stop")(lambda: graph.cancel())])
    graph = chain(chain(saying("A."), saying("B.")).build(), stopping).build()
    result = graph("Go.")
    assert (result.stop_reason, result.execution_count) == ("cancelled", 3)
    assert (result.total_nodes, result.completed_nodes, result.failed_nodes) == (2, 1, 1)
    assert result.execution_time == round(1000 * result.metrics.total_duration)


def test_a_node_class_in_strands_style_says_what_to_use():
    with pytest.raises(TypeError, match="a tool of an agent"):

        class Checker(MultiAgentBase):
            async def invoke_async(self, task): ...


def test_a_swarm_stops_two_agents_that_hand_back_and_forth():
    def handing(name, to):
        return saying(*[call("handoff_to_agent", agent_name=to, message="You.")] * 9, name=name)

    swarm = Swarm(
        [handing("a", "b"), handing("b", "a")],
        repetitive_handoff_detection_window=4,
        repetitive_handoff_min_unique_agents=3,
    )
    result = swarm("Go.")
    assert (result.stop_reason, len(result.node_history)) == ("limit_repetitive_handoffs", 4)
