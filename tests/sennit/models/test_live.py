"""A real model, with `scripts/test --live ollama:NAME` or `--live bedrock`. It tests the wire, not the model's wit."""

import pytest

from sennit import Agent
from sennit.errors import ContextOverflowError, ModelError
from sennit.messages import blocks_of
from sennit.models import AnthropicModel, BedrockModel, OllamaModel, OpenAIModel
from sennit.models.registry import split_model

pytestmark = [pytest.mark.live, pytest.mark.timeout(900)]


def pytest_generate_tests(metafunc):
    provider, model_id = split_model(metafunc.config.getoption("live") or "bedrock")
    apis = ["ollama", "openai", "anthropic"] if provider == "ollama" else ["bedrock"]
    metafunc.parametrize(("api", "model_id"), [(api, model_id) for api in apis])


def connect(api, model_id, max_tokens=100):
    if api == "bedrock":
        return BedrockModel(model_id, max_tokens=max_tokens)
    ollama = OllamaModel(model_id=model_id, max_tokens=max_tokens)
    if api == "openai":
        server = {"base_url": f"{ollama.base_url}/v1", "timeout": 300}
        return OpenAIModel(server, model_id=model_id, params={"max_tokens": max_tokens})
    server = {"base_url": ollama.base_url, "timeout": 300}
    return ollama if api == "ollama" else AnthropicModel(server, model_id=model_id, max_tokens=max_tokens)


def get_weather(city: str):
    """Gets the weather in a city."""
    return f"It rains in {city}."


def test_a_turn_with_a_tool(api, model_id):
    agent = Agent(connect(api, model_id, 1000), tools=[get_weather], limits={"turns": 2})
    *events, last = agent.stream("Get the weather in Haarlem.")
    result = last["result"]

    calls = [use["toolUseId"] for message in agent.messages for use in blocks_of(message, "toolUse")]
    results = [done for message in agent.messages for done in blocks_of(message, "toolResult")]
    assert calls, f"The model called no tool: {agent.messages}"
    assert [done["toolUseId"] for done in results] == calls
    assert result.metrics.get_summary()["total_cycles"] == 2  # The server took the results.
    assert result.stop_reason in ("end_turn", "limit_turns", "max_tokens")
    assert not any("restart" in event for event in events)
    assert min(result.metrics.accumulated_usage[name] for name in ("inputTokens", "outputTokens")) > 0
    print(agent.messages, result.stop_reason, result.metrics.accumulated_usage)


def test_the_token_cap_is_a_stop_reason(api, model_id):
    assert Agent(connect(api, model_id, 3))("Tell a long story.").stop_reason == "max_tokens"


def test_an_unknown_model_is_named_in_the_error(api, model_id):
    with pytest.raises(ModelError, match=r"no\.such-model") as caught:
        Agent(connect(api, "no.such-model"))("Hi.")
    assert caught.type is ModelError


def test_ollama_does_not_cut_a_long_prompt_in_silence(api, model_id):
    if api != "ollama":
        pytest.skip("only Ollama's own API can ask for that")
    with pytest.raises(ContextOverflowError):
        Agent(OllamaModel(model_id=model_id, max_tokens=3, options={"num_ctx": 2048}))("rain " * 5000)
