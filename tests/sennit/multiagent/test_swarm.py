import pytest

from sennit.multiagent import Status, Swarm
from sennit_cli.standins.bedrock import Reply, tool_use


def handoff(name, **more):
    return Reply([tool_use("handoff_to_agent", {"agent_name": name, "message": "Check it.", **more})])


def test_it_ends_when_an_agent_answers(cast):
    first, second = cast("a"), cast("b", handoff("nobody"), handoff("a", context={"city": "Haarlem"}))
    result = Swarm([first, second], entry_point=second)("The task.")
    assert [node.node_id for node in result.node_history] == ["b", "a"]
    assert (result.status, str(result)) == (Status.COMPLETED, "a says so.")
    assert "Choose from: a." in cast.heard["b"][1]
    assert all(text in cast.heard["a"][0] for text in ("The task.", "Check it.", "Haarlem"))
    assert (second.tool_names, second.messages) == ([], [])


@pytest.mark.parametrize(
    ("options", "reason", "asked"),
    [
        ({"max_handoffs": 2}, "limit_handoffs", 3),
        ({"max_iterations": 2}, "limit_iterations", 2),
        ({"limits": {"turns": 4}}, "limit_turns", 8),
    ],
)
def test_endless_handoffs_are_bounded(cast, options, reason, asked):
    result = Swarm([cast("a", *[handoff("b")] * 9), cast("b", *[handoff("a")] * 9)], **options)("Go.")
    assert (result.status, result.stop_reason, sum(cast.counts.values())) == (Status.FAILED, reason, asked)
