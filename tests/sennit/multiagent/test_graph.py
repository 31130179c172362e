import json
import threading

import pytest
from pydantic import BaseModel

from sennit.errors import ModelError
from sennit.multiagent import GraphBuilder, Status, Swarm
from sennit.session import FileSessionManager
from sennit_cli.standins.bedrock import Failure, Reply, tool_use


def builder_of(nodes, *edges):
    builder = GraphBuilder()
    for node in nodes:
        builder.add_node(node)
    for edge in edges:
        builder.add_edge(*edge)
    return builder


def order(result):
    return [node.node_id for node in result.execution_order]


def test_branches_run_side_by_side_and_a_join_runs_once(cast):
    both = threading.Barrier(2, timeout=10)

    def meet():
        both.wait()

    nodes = [cast(name, Reply([tool_use("meet")]), tools=[meet]) for name in "ab"] + [cast("c"), cast("d")]
    result = builder_of(nodes, "ad", "bc", "cd").build()("The task.")
    assert (result.status, order(result), str(result)) == (Status.COMPLETED, list("abcd"), "d says so.")
    assert all(text in cast.heard["d"][0] for text in ("The task.", "a says so.", "c says so."))
    assert not both.broken
    spent = [node.result.metrics.accumulated_usage["totalTokens"] for node in result.results.values()]
    assert result.accumulated_usage["totalTokens"] == sum(spent) > max(spent)


def test_a_join_does_not_wait_for_a_branch_that_is_not_taken(cast):
    def says(text):
        return lambda state: text in str(state.results.get("a").result)

    edges = [("a", "b", says("left")), ("a", "c", says("right")), "bd", "cd"]
    assert order(builder_of([cast("a", "left"), *map(cast, "bcd")], *edges).build()("Go.")) == list("abd")


def test_a_condition_on_all_predecessors_loses_no_answer(cast):
    def both(state):
        return all(name in state.results and state.results[name].status == Status.COMPLETED for name in "ab")

    builder_of(map(cast, "abc"), ("a", "c", both), ("b", "c", both)).build()("Go.")
    [heard] = cast.heard["c"]
    assert all(f"{name} says so." in heard for name in "ab")


def test_a_loop_runs_until_its_condition_ends_it(cast):
    def approved(state):
        return str(state.results["r"]) == "Good."

    nodes = [cast("w", "Draft 1.", "Draft 2."), cast("r", "Shorter.", "Good."), cast("p")]
    edges = ["wr", ("r", "w", lambda state: not approved(state)), ("r", "p", approved)]
    assert order(builder_of(nodes, *edges).set_entry_point("w").build()("Go.")) == list("wrwrp")
    assert all(text in cast.heard["w"][1] for text in ("Draft 1.", "Shorter."))


@pytest.mark.parametrize(
    ("most", "reason", "asked"), [(3, "limit_node_executions", 3), (99, "limit_turns", 10)]
)
def test_an_endless_loop_is_bounded(cast, most, reason, asked):
    builder = builder_of(map(cast, "ab"), "ab", "ba").set_entry_point("a").set_max_node_executions(most)
    result = builder.build(limits={"turns": 5})("Go.")
    assert (result.status, result.stop_reason, sum(cast.counts.values())) == (Status.FAILED, reason, asked)


def test_trying_again_after_a_failure_runs_only_what_is_left(cast, tmp_path):
    def graph():
        session = FileSessionManager("s", storage_dir=tmp_path)
        return builder_of(map(cast, "abc"), "ac", "bc").build(session_manager=session)

    cast.replies["b"] += [Failure(403, "AccessDeniedException")]
    with pytest.raises(ModelError):
        graph()("First task.")
    assert str(graph()("First task.")) == "c says so."
    assert cast.counts == {"a": 1, "b": 2, "c": 1}

    graph()("Second task.")
    assert [cast.heard["a"][-1].count(text) for text in ("First task.", "c says so.", "Second task.")] == [
        1
    ] * 3


def test_going_on_after_a_limit_keeps_the_finished_nodes(cast):
    graph = builder_of(map(cast, "abc"), "ab", "bc").build(limits={"output_tokens": 5000})
    cast.replies["b"] += [Reply("b says so.", usage={"outputTokens": 5000})]
    assert graph("Go.").stop_reason == "limit_output_tokens"
    assert (str(graph()), cast.counts) == ("c says so.", {"a": 1, "b": 1, "c": 1})
    assert "b says so." in cast.heard["c"][0]


def test_a_blocked_task_goes_no_further_and_does_not_block_the_next(cast):
    graph = builder_of([cast("a", Reply("Sorry.", "guardrail_intervened")), cast("b")], "ab").build()
    assert (graph("Forbidden.").stop_reason, cast.counts) == ("guardrail_intervened", {"a": 1})
    assert graph("Harmless.").status == Status.COMPLETED
    assert "Forbidden" not in cast.heard["a"][-1]


def test_nested_teams_stream_json_and_print_the_answer_once(cast, capsys):
    handoff = Reply([tool_use("handoff_to_agent", {"agent_name": "b", "message": "Yours."})])
    swarm = Swarm([cast("a", handoff), cast("b")], name="s")
    inner = builder_of(map(cast, "cd"), "cd").build(name="g")
    task = [{"text": "Go."}, {"image": {"format": "png", "source": {"bytes": b"png"}}}]
    *events, last = builder_of([swarm, inner], "sg").build().stream(task)

    starts = [event["node_start"] for event in json.loads(json.dumps(events)) if "node_start" in event]
    assert starts == ["s", "s/a", "s/b", "g", "g/c", "g/d"]
    assert order(last["result"].results["s"].result) == ["a", "b"]
    assert "b says so." in cast.heard["c"][0]
    assert capsys.readouterr().out == "Tool #1: handoff_to_agent\nd says so.\n"


def test_a_node_gives_structured_output_and_a_graph_is_a_tool(cast, sent_results):
    class Score(BaseModel):
        value: int

    scorer = cast("a", *[Reply([tool_use("Score", {"value": 3})])] * 2, structured_output_model=Score)
    graph = builder_of([scorer]).build(name="scoring")
    assert graph("Go.").results["a"].result.structured_output == Score(value=3)
    cast("boss", Reply([tool_use("scoring", {"input": "Go."})]), tools=[graph])("Go.")
    assert sent_results() == [("success", '{"value":3}')]


def test_several_last_nodes_all_answer(cast):
    assert str(builder_of(map(cast, "ab")).build()("Go.")) == "a:\na says so.\n\nb:\nb says so."
