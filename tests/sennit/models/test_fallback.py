import uuid

import pytest

from sennit import Agent
from sennit.errors import ModelError, ModelUnavailableError, is_outage
from sennit.hooks import AfterModelCallEvent
from sennit.models import FallbackModel, Model
from sennit.service.settings import SettingsError, load_settings
from sennit_cli.standins.bedrock import Cut, Failure, Reply, tool_use

THROTTLED = Failure(429, "ThrottlingException", "Too many requests.")
DOWN = Failure(503, "ServiceUnavailableException", "Down.")
SIGNED = {"reasoningContent": {"reasoningText": {"text": "Think.", "signature": "one"}}}


def ping():
    return "pong"


def fresh(model_id):
    """The process remembers which models have failed, so each test has its own."""
    return f"{model_id}-x{uuid.uuid4().hex}"


@pytest.fixture
def chain(monkeypatch):
    monkeypatch.setattr(Model, "retry_seconds", 0.001)
    return [fresh("us.anthropic.claude-sonnet-4-6"), fresh("us.meta.llama4")]


def asked(bedrock):
    return [request["modelId"] for request in bedrock.requests]


@pytest.mark.parametrize("failure", [THROTTLED, DOWN, Reply("Half of it", fault=Cut(), after=1)])
def test_the_next_model_takes_over_with_a_request_of_its_own(bedrock, chain, failure):
    first, second = chain
    bedrock.script += [Reply([SIGNED, tool_use("ping")]), failure, "Done."]
    agent, seen = Agent(chain, tools=[ping], system_prompt="Be brief."), []
    agent.hooks.add_callback(AfterModelCallEvent, lambda event: seen.append(event.model.model_id))
    result = agent("Go.")
    assert str(result) == "Done."
    assert asked(bedrock) == seen == [first, first, second]
    assert [span.name for span in result.metrics.spans if span.kind == "model"] == seen
    for only_for_claude in ("cachePoint", "signature", "maxTokens"):
        assert only_for_claude in str(bedrock.requests[1])
        assert only_for_claude not in str(bedrock.requests[2])


def test_a_chain_crosses_providers(bedrock, providers, chain):
    bedrock.script.append(DOWN)
    assert str(Agent([chain[0], "ollama:qwen3"])("Hi.")) == "Fine."


@pytest.mark.parametrize(("seconds", "then"), [(30, 1), (0, 0)])
def test_a_model_that_has_just_failed_is_skipped_by_the_next_agent_too(bedrock, chain, seconds, then):
    bedrock.script.append(THROTTLED)
    for _ in range(2):
        Agent(FallbackModel(chain, skip_seconds=seconds))("Hi.")
    assert asked(bedrock) == [*chain, chain[then]]


def test_a_skipped_model_is_asked_when_the_others_fail(bedrock, chain):
    bedrock.script += [DOWN, "One.", DOWN, "Two.", "Three."]
    agent = Agent(chain)
    assert [str(agent("Hi.")) for _ in range(3)] == ["One.", "Two.", "Three."]
    assert asked(bedrock) == [chain[index] for index in (0, 1, 1, 0, 0)]


@pytest.mark.parametrize(
    "refusal", [Failure(400, "ValidationException", "No."), Failure(403, "AccessDeniedException", "No.")]
)
def test_a_refusal_is_no_reason_to_fall_back(bedrock, chain, refusal):
    bedrock.script.append(refusal)
    with pytest.raises(ModelError, match="No"):
        Agent(chain)("Hi.")
    assert asked(bedrock) == chain[:1]


def test_when_all_are_down_it_is_an_outage(bedrock, chain):
    bedrock.script += [DOWN] * 12
    with pytest.raises(ModelUnavailableError) as raised:
        Agent(chain)("Hi.")
    assert is_outage(raised.value)
    assert asked(bedrock) == chain * 6


def test_a_fallback_that_wrote_nothing_costs_no_reasoning(bedrock, chain):
    bedrock.script += [Reply([SIGNED, tool_use("ping")]), DOWN, DOWN, "Done."]
    Agent(chain, tools=[ping])("Go.")
    assert bedrock.requests[3] == bedrock.requests[1]


def test_a_fallback_that_cannot_read_the_prompt_is_passed_over(bedrock, chain):
    bedrock.script += [DOWN, "A cat."]
    image = {"image": {"format": "png", "source": {"bytes": b"png"}}}
    assert str(Agent([chain[0], "amazon.nova-micro-v1:0"])([{"text": "What?"}, image])) == "A cat."
    assert asked(bedrock) == [chain[0]] * 2


def test_an_empty_chain_is_refused():
    with pytest.raises(ValueError, match="one or more"):
        Agent([])


def test_each_model_of_a_chain_in_the_settings_has_its_key(tmp_path):
    file = tmp_path / "sennit.toml"
    file.write_text(
        'model = ["amazon.nova-pro-v1:0", "groq:a"]\n[agents.b]\nmodel = ["ollama:c", "openai:d"]'
    )
    settings = load_settings(file)
    assert settings.all_models == ["bedrock:amazon.nova-pro-v1:0", "groq:a", "ollama:c", "openai:d"]
    assert settings.secrets == ["GROQ_API_KEY", "OPENAI_API_KEY"]
    assert type(settings).model_validate_json(settings.model_dump_json()) == settings


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("[]", "one or more"),
        ("[1]", "in quotes"),
        ('["groq:a", "groq:a"]', "twice"),
        ('["x"]', "not a model"),
    ],
)
def test_a_mistaken_chain_in_the_settings_is_explained(tmp_path, value, message):
    file = tmp_path / "sennit.toml"
    file.write_text(f"model = {value}")
    with pytest.raises(SettingsError, match=f"model: .*{message}"):
        load_settings(file)
