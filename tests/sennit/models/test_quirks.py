import pytest
from pydantic import BaseModel

from sennit import Agent
from sennit.models import BedrockModel, Model, OpenAIModel
from sennit.service.settings import SettingsError, load_settings
from sennit.serving import RunEnvironment
from sennit_cli.standins.bedrock import Failure, Reply, tool_use

PROFILE = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc"


class City(BaseModel):
    town: str


@pytest.mark.parametrize("caching", [True, False])
def test_the_model_behind_a_profile_can_be_named(bedrock, caching):
    Agent(BedrockModel(PROFILE, caching=caching).with_quirks(like="claude-sonnet-4-6"))("Hi.")
    (request,) = bedrock.requests
    assert (request["modelId"], request["inferenceConfig"]) == (PROFILE, {"maxTokens": 16_000})
    assert ("cachePoint" in str(request)) == caching


def test_it_can_be_named_in_the_settings(bedrock, tmp_path):
    file = tmp_path / "sennit.toml"
    file.write_text(
        f'model = ["{PROFILE}"]\n[quirks."{PROFILE}"]\nlike = "claude-sonnet-4-6"\nmax_tokens = 9'
    )
    settings = load_settings(file)
    with RunEnvironment(model=settings.model, quirks=settings.quirks).active():
        Agent()("Hi.")
    assert bedrock.requests[0]["inferenceConfig"] == {"maxTokens": 9}
    assert "cachePoint" in str(bedrock.requests[0])


def test_a_quirk_of_another_provider_is_overridden_in_a_copy(providers):
    model = OpenAIModel(model_id="gpt-4.1")
    history = [{"role": "user", "content": [{"image": {"format": "png", "source": {"bytes": b"png"}}}]}]
    for each in (model.with_quirks(unreadable=["image"]), model):
        Agent(each, messages=list(history))("Hi.")
    assert ["image_url" in str(request) for request in providers.requests] == [False, True]


@pytest.mark.parametrize(
    "line",
    [
        "forced = true",
        'forced_tool = "no"',
        'reasoning = "x"',
        "max_images = 0",
        'unreadable = "a"',
        "like = 1",
    ],
)
def test_a_mistaken_quirk_is_named(tmp_path, line):
    file = tmp_path / "sennit.toml"
    file.write_text(f'[quirks."groq:a"]\n{line}')
    with pytest.raises(SettingsError, match=f"quirks.groq:a: .*{line.split()[0]}"):
        load_settings(file)


@pytest.mark.parametrize(
    "refusal",
    [
        'tool_choice: type "tool" and "any" are not supported for this model.',
        "tool_choice forces tool use is not compatible with this model.",
        "This model doesn't support the toolConfig.toolChoice.tool field.",
        "Thinking may not be enabled when tool_choice forces tool use.",
    ],
)
def test_a_model_that_refuses_a_forced_tool_is_asked_without(bedrock, monkeypatch, refusal):
    monkeypatch.setattr(Model, "retry_seconds", 0.001)
    answer = Reply([tool_use("City", {"town": "Oslo"})])
    bedrock.script += ["Oslo.", Failure(400, "ValidationException", refusal), answer]
    assert Agent("anthropic.claude-next").structured_output(City, "Where?").town == "Oslo"
    assert ["toolChoice" in request["toolConfig"] for request in bedrock.requests] == [False, True, False]


def test_mythos_is_not_sent_a_forced_tool(bedrock):
    bedrock.script += ["Oslo.", Reply([tool_use("City", {"town": "Oslo"})])]
    Agent("global.anthropic.claude-mythos-5-1").structured_output(City, "Where?")
    assert len(bedrock.requests) == 2


@pytest.mark.parametrize("name", ["openrouter:@preset/mine", "anthropic:mine"])
def test_the_model_behind_another_providers_alias_can_be_named(providers, monkeypatch, name):
    monkeypatch.setenv("OPENROUTER_BASE_URL", f"{providers.url}/v1")
    model = Agent(name).model
    model.params["temperature"] = 0
    for each in (model, model.with_quirks(like="claude-opus-4-7")):
        Agent(each)("Hi.")
    seen = [("cache_control" in str(body), "temperature" in body) for body in providers.requests]
    assert seen == [(False, True), (True, False)]
