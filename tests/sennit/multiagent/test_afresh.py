"""What a call leaves in the agents that it uses."""

import json

import pytest

from sennit import Agent, tool
from sennit.multiagent import GraphBuilder, Swarm
from sennit.testing import ScriptedModel, call


@tool(context=True)
def note(text: str, tool_context):
    state = tool_context.agent.state
    state.set("notes", [*state.get("notes"), text])
    return state.get("notes")


def clerk(*texts):
    replies = [reply for text in texts for reply in (call("note", text=text), "Noted.")]
    return Agent(
        ScriptedModel(replies), [note], name="clerk", state={"notes": ["seed"]}, callback_handler=None
    )


def graph_of(agent):
    builder = GraphBuilder()
    builder.add_node(agent)
    return builder.build()


def last_notes(agent):
    return json.loads(agent.model.requests[-1].messages[-1]["content"][0]["toolResult"]["content"][0]["text"])


@pytest.mark.parametrize("build", [graph_of, lambda agent: Swarm([agent])])
def test_a_team_without_a_session_starts_each_call_afresh(build):
    member = clerk("first", "second")
    team = build(member)

    team("The first customer's task.")
    team("The second customer's task.")

    assert "first" not in json.dumps(member.model.requests[-1].messages)
    assert last_notes(member) == ["seed", "second"]


def test_a_sub_agents_state_belongs_to_the_conversation_that_uses_it():
    shared = clerk("a1", "b1", "a2")
    a, b = (Agent(ScriptedModel([call("clerk", input="Note."), "Done."] * 2), [shared]) for _ in "ab")

    a("Go."), b("Go.")
    assert last_notes(shared) == ["seed", "b1"]
    a("Again.")
    assert (last_notes(shared), shared.state.get("notes")) == (["seed", "a1", "a2"], ["seed"])


@pytest.mark.parametrize("depth", [201, 600, 100_000])
def test_state_that_is_nested_too_deep_is_refused_when_it_is_set(depth):
    value = []
    for _ in range(depth):
        value = [value]
    with pytest.raises(ValueError, match="'tree' is nested deeper than 200 levels"):
        Agent().state.set("tree", value)
