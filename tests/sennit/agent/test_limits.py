import json
import threading

import pytest

from sennit import Agent, tool
from sennit.models import Model, Stop, Text
from sennit.testing import ScriptedModel, call
from sennit_cli.standins.bedrock import Reply, Stall, tool_use


def ping():
    return "pong"


@pytest.mark.parametrize(
    ("limits", "reason", "cycles"),
    [
        (None, "limit_turns", 50),
        ({"turns": 2}, "limit_turns", 2),
        ({"total_tokens": 250}, "limit_total_tokens", 3),
        ({"output_tokens": 40}, "limit_output_tokens", 4),
    ],
)
def test_endless_tool_calls_stop_at_a_limit_and_the_agent_goes_on(bedrock, limits, reason, cycles):
    bedrock.script += [Reply([tool_use("ping")], usage={"inputTokens": 90, "outputTokens": 10})] * 60
    agent = Agent(tools=[ping], limits=limits)
    assert agent("Go.").stop_reason == reason
    assert len(bedrock.requests) == cycles

    bedrock.script.appendleft("Hello.")
    assert str(agent("Hi.")) == "Hello."


def test_a_calls_limits_hold_for_that_call_only(bedrock):
    bedrock.script += [Reply([tool_use("ping")])] * 10
    agent = Agent(tools=[ping], limits={"turns": 3})
    assert agent("Go.", limits={"turns": 1}).metrics.get_summary()["total_cycles"] == 1
    assert agent().metrics.get_summary()["total_cycles"] == 3


@pytest.mark.parametrize("reply", [Reply("Half", fault=Stall()), Reply([tool_use("hang")])])
def test_seconds_end_a_stalled_model_or_tool(bedrock, reply):
    release = threading.Event()

    def hang():
        release.wait()

    agent = Agent(tools=[hang])
    agent("Warm up the client.")
    bedrock.script += [reply, "Hello."]
    result = agent("Go.", limits={"seconds": 0.5})
    release.set()
    assert (result.stop_reason, str(result)) == ("limit_seconds", "")
    assert str(agent("Hi.")) == "Hello."


@pytest.mark.parametrize("limits", [{"cycles": 1}, {"turns": 0}, {"seconds": "5"}])
def test_a_bad_limit_is_named(limits):
    with pytest.raises(ValueError, match=next(iter(limits))):
        Agent(limits=limits)


def test_cache_reads_count_a_tenth(bedrock):
    usage = {"inputTokens": 90, "outputTokens": 10, "cacheReadInputTokens": 90_000}
    bedrock.script += [Reply([tool_use("ping")], usage=usage)] * 12 + ["Done."]
    assert str(Agent(tools=[ping], limits={"total_tokens": 110_000})("Go.")) == "Done."

    bedrock.script += [Reply([tool_use("ping")], usage=usage)] * 12
    assert Agent(tools=[ping], limits={"total_tokens": 100_000})("Go.").stop_reason == "limit_total_tokens"


def test_each_agent_has_its_own_turns():
    def survey():
        return [str(Agent(ScriptedModel(["Yes."]), callback_handler=None)("Well?")) for _ in range(60)]

    agent = Agent(ScriptedModel([call("survey"), "Done."]), [survey])

    assert str(agent("Go.")) == "Done."
    assert json.loads(agent.messages[2]["content"][0]["toolResult"]["content"][0]["text"]) == ["Yes."] * 60


@pytest.mark.parametrize("called_directly", [True, False])
def test_a_stopped_helper_is_an_error(called_directly):
    helper = Agent(ScriptedModel([call("ping")] * 3), [ping], name="helper", limits={"turns": 2})
    ask = tool(name="helper")(lambda input: str(helper(input))) if called_directly else helper
    agent = Agent(ScriptedModel([call("helper", input="Go."), "Done."]), [ask])

    agent("Go.")

    result = agent.messages[2]["content"][0]["toolResult"]
    assert (result["status"], result["content"][:1]) == (
        "error",
        [{"text": "helper stopped early (limit_turns)."}],
    )


def test_an_agent_that_calls_itself_is_stopped():
    depths = []

    def again():
        depths.append(len(depths))
        return str(Agent(ScriptedModel([call("again"), "Done."]), [again], callback_handler=None)("Go."))

    assert again() == "Done."
    assert len(depths) == 27


def test_an_attempt_that_fails_is_counted(bedrock):
    unreadable = Reply("?", "malformed_tool_use", usage={"inputTokens": 99_000, "outputTokens": 1000})
    bedrock.script += [unreadable] * 3 + [Reply("Done.", usage={"inputTokens": 10, "outputTokens": 5})]
    assert Agent()("Go.").metrics.accumulated_usage["totalTokens"] == 300_015


def test_tokens_are_estimated_where_a_provider_counts_none():
    class Silent(Model):
        def stream(self, request):
            yield Text("word " * 400)
            yield Stop("end_turn")

    usage = Agent(Silent(), callback_handler=None)("word " * 800).metrics.accumulated_usage
    assert (usage["inputTokens"], usage["outputTokens"]) == (1004, 504)


def test_half_an_answer_of_a_helper_is_an_error_too(bedrock):
    bedrock.script += [Reply([tool_use("ask")]), Reply("The refund is 12", "max_tokens"), "Done."]
    agent = Agent(tools=[tool(name="ask")(lambda: str(Agent()("How much?")))])

    agent("Go.")

    assert agent.messages[2]["content"][0]["toolResult"]["status"] == "error"
