from sennit import Agent
from sennit.testing import ScriptedModel, call
from sennit.tools import think


def test_each_round_builds_on_the_last_and_counts_towards_the_run():
    asked = call("think", thought="Why?", cycle_count=2, system_prompt="A judge.")
    model = ScriptedModel([asked, "First.", "Second.", "Done."])
    agent = Agent(model=model, tools=[think], callback_handler=None)
    result = agent("Go.")
    assert agent.messages[2]["content"][0]["toolResult"]["content"] == [
        {"text": "Cycle 1/2:\nFirst.\n\nCycle 2/2:\nSecond."}
    ]
    second = model.requests[2]
    assert not second.tools
    assert all(text in str(second) for text in ("A judge.", "Why?", "First."))
    assert sum(span.kind == "model" for span in result.metrics.spans) == 4
