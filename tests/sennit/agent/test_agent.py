import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from sennit import Agent, SennitError, tool
from sennit.agent.conversation_manager import SlidingWindowConversationManager
from sennit.errors import ModelError
from sennit.models import Model, Stop, Text
from sennit_cli.standins.bedrock import Cut, Failure, Reply, tool_use


def ping():
    return "pong"


def said(role, text):
    return {"role": role, "content": [{"text": text}]}


def test_a_call_returns_the_answer_and_keeps_the_history(bedrock):
    bedrock.script += ["こんにちは 🌧", "Again."]
    agent = Agent(system_prompt="Be brief.", messages=[said("user", "Before."), said("assistant", "Yes.")])
    result = agent("مرحبا")

    assert (str(result), result.stop_reason) == ("こんにちは 🌧", "end_turn")
    assert (result.interrupts, result.structured_output) == ([], None)
    assert agent.messages[2:] == [said("user", "مرحبا"), result.message]
    agent([{"text": "More."}])
    request = bedrock.requests[-1]
    assert request["modelId"] == "global.anthropic.claude-sonnet-4-6"
    assert request["system"][0] == {"text": "Be brief."}
    texts = [message["content"][0]["text"] for message in request["messages"]]
    assert texts == ["Before.", "Yes.", "مرحبا", "こんにちは 🌧", "More."]


@pytest.mark.parametrize("name", ["us.amazon.nova-micro-v1:0", "bedrock:us.amazon.nova-micro-v1:0"])
def test_a_model_may_be_named(bedrock, name):
    Agent(name)("Hi.")
    assert bedrock.requests[0]["modelId"] == "us.amazon.nova-micro-v1:0"


def test_a_new_provider_writes_one_method():
    class Echo(Model):
        def stream(self, request):
            yield Text(request.messages[-1]["content"][0]["text"])
            yield Stop("end_turn")

    assert str(Agent(Echo())("Hi.")) == "Hi."


def test_stream_events_are_json_until_the_result(bedrock):
    thought = {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "s"}}}
    use = tool_use("ping")
    bedrock.script += [Reply([thought, use]), "It said pong, twice over."]
    picture = {"image": {"format": "png", "source": {"bytes": b"\xff"}}}
    *events, last = Agent(tools=[ping]).stream([{"text": "Go."}, picture])

    assert json.loads(json.dumps(events)) == events
    kinds = ["message", "reasoningText", "current_tool_use", "message", "message", *["data"] * 3, "message"]
    assert [kind for event in events for kind in event] == kinds
    assert events[0]["message"]["content"][1]["image"]["source"] == {"bytes": "/w=="}
    assert events[2] == {"current_tool_use": use["toolUse"]}
    assert "".join(event.get("data", "") for event in events) == str(last["result"])


@pytest.mark.parametrize("leave_at", ["data", "current_tool_use"])
def test_a_stream_that_is_left_leaves_the_agent_usable(bedrock, leave_at):
    bedrock.script += [Reply(["Let me see.", tool_use("ping")]), "Hello."]
    agent = Agent(tools=[ping])
    stream = agent.stream("Go.")
    next(event for event in stream if leave_at in event)
    with pytest.raises(SennitError, match="middle of a call"):
        agent("Hi.")
    stream.close()
    assert str(agent("Hi.")) == "Hello."
    assert "pong" not in json.dumps(agent.messages)


def test_trying_again_repeats_neither_prompt_nor_tool(bedrock):
    runs = []

    def charge():
        runs.append(1)

    denied = Failure(403, "AccessDeniedException")
    bedrock.script += [denied, Reply([tool_use("charge")]), denied, "Paid."]
    agent = Agent(tools=[charge])
    for _ in range(2):
        with pytest.raises(ModelError):
            agent("Pay.")
    assert str(agent("Pay.")) == "Paid."
    assert (len(agent.messages), agent.messages.count(said("user", "Pay.")), runs) == (4, 1, [1])


def test_threads_take_turns(bedrock):
    def answer(request):
        return request["messages"][-3]["content"][0]["text"]

    bedrock.script += [Reply([tool_use("ping")]), answer] * 6
    agent = Agent(tools=[ping], callback_handler=None)
    prompts = [f"Number {n}." for n in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert [str(result) for result in pool.map(agent, prompts)] == prompts
    assert [m["content"] for m in agent.messages[::4]] == [m["content"] for m in agent.messages[3::4]]
    assert len(agent.messages) == 24


def test_state_holds_copies_of_json_values():
    agent = Agent(state={"cart": ["tea"]})
    agent.state.get("cart").append("lost")
    agent.state.set("n", 1)
    assert agent.state.get() == {"cart": ["tea"], "n": 1}
    agent.state.delete("n")
    assert agent.state.get("n") is None
    with pytest.raises(ValueError, match="'when' must be a JSON value"):
        agent.state.set("when", object())


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        (" \n", "blank"),
        ([], "blank"),
        ([{"cachePoint": {"type": "default"}}], "blank"),
        (None, "no prompt"),
        (42, "A prompt is a string"),
        ([said("assistant", "Hi.")], "must end in a user"),
        ([{"toolResult": {}}], "toolResult"),
        ([{"text": 5}], "holds a string"),
        ([{"image": {"format": "png", "data": b"x"}}], "needs format and source"),
    ],
)
def test_a_bad_prompt_names_its_fault_and_leaves_no_trace(bedrock, prompt, cause):
    agent = Agent()
    with pytest.raises((TypeError, ValueError), match=cause):
        agent(prompt)
    assert (agent.messages, bedrock.requests) == ([], [])


def test_bad_options_name_their_fault():
    with pytest.raises(ValueError, match="'sonnet' is not a model"):
        Agent("sonnet")
    with pytest.raises(ValueError, match="Message 0 must look like"):
        Agent(messages=[{"role": "user", "content": "Hi."}])
    with pytest.raises(TypeError, match="Unknown keyword 'limit'"):
        Agent()("Hi.", limit={})


def test_text_and_tool_calls_are_printed(bedrock, capsys):
    bedrock.script += [Reply(["Let me see.", tool_use("ping"), tool_use("ping")]), "Two \x1b[2Jpongs."]
    Agent(tools=[ping])("Go.")
    assert capsys.readouterr().out == "Let me see.\nTool #1: ping\nTool #2: ping\nTwo [2Jpongs.\n"


def test_a_restart_is_printed(bedrock, capsys):
    bedrock.script += [Reply("Half", fault=Cut()), "Whole."]
    Agent()("Go.")
    assert capsys.readouterr().out == "Half\n[The answer was cut off and starts again.]\nWhole.\n"


def test_a_handler_replaces_printing_and_none_is_silent(bedrock, capsys):
    bedrock.script += ["Hello."] * 2
    events = []
    Agent(callback_handler=lambda **event: events.append(event))("Hi.")
    Agent(callback_handler=None)("Hi.")
    assert {"data": "Hello."} in events
    assert capsys.readouterr().out == ""


def test_window_size_holds_also_when_the_tokens_overflow(bedrock):
    history = [{"role": role, "content": [{"text": "x" * 400}]} for role in ("user", "assistant") * 50]
    window = SlidingWindowConversationManager(window_size=8, max_tokens=5000)

    Agent(messages=history, conversation_manager=window, callback_handler=None)("Hello.")

    assert len(bedrock.requests[-1]["messages"]) == 3


def test_an_answer_that_ends_at_a_stop_sequence_is_whole(bedrock):
    inner = Agent(name="inner", callback_handler=None)
    bedrock.script += [
        Reply([tool_use("inner", {"input": "Go."})]),
        Reply("All of it.", "stop_sequence"),
        "Done.",
    ]

    Agent(tools=[inner], callback_handler=None)("Go.")

    result = bedrock.requests[-1]["messages"][-1]["content"][0]["toolResult"]
    assert (result["status"], result["content"]) == ("success", [{"text": "All of it."}])


def test_a_call_id_that_the_provider_uses_again_is_replaced(bedrock):
    bedrock.script += [Reply([tool_use("nothing", {}, "call_0")]) for _ in range(2)] + ["Done."]
    agent = Agent(tools=[tool(name="nothing")(lambda: None)], callback_handler=None)

    agent("Go.")

    first, second = (agent.messages[n]["content"][0]["toolUse"]["toolUseId"] for n in (1, 3))
    assert first == "call_0" != second == agent.messages[4]["content"][0]["toolResult"]["toolUseId"]
