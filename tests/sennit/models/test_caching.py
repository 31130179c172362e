import pytest

from sennit import Agent
from sennit.models import BedrockModel

POINT = {"cachePoint": {"type": "default"}}
HOUR = {"cachePoint": {"type": "default", "ttl": "1h"}}
RULES, TODAY = {"text": "The rules."}, {"text": "It is Monday."}


@pytest.mark.parametrize(
    ("model_id", "caching", "system"),
    [
        ("us.anthropic.claude-sonnet-4-6", True, [RULES, HOUR, TODAY, POINT]),
        ("us.anthropic.claude-sonnet-4-6", False, [RULES, HOUR, TODAY]),
        ("amazon.nova-pro-v1:0", True, [RULES, POINT, TODAY, POINT]),
        (
            "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a",
            True,
            [RULES, HOUR, TODAY],
        ),
        ("us.meta.llama4", True, [RULES, TODAY]),
    ],
)
def test_a_system_prompt_of_blocks(bedrock, model_id, caching, system):
    Agent(BedrockModel(model_id, caching=caching), system_prompt=[RULES, HOUR, TODAY])("Hi.")
    assert bedrock.requests[0]["system"] == system


def test_every_provider_takes_the_blocks(providers, name):
    guarded = {"guardContent": {"text": {"text": "Be kind."}}}
    assert str(Agent(name, system_prompt=[RULES, HOUR, guarded])([RULES, HOUR, TODAY])) == "Fine."
    body = str(providers.requests[0])
    assert (body.count("The rules."), body.count("Be kind.")) == (2, 1)
    assert body.count("'ttl': '1h'") == (2 if name.startswith("anthropic") else 0)


@pytest.mark.parametrize("point", [POINT, HOUR])
def test_own_points_come_first_and_never_pass_four(bedrock, point):
    agent = Agent(system_prompt="Be brief.")
    for _ in range(6):
        agent([point, RULES, point, point, TODAY])
        assert bedrock.requests[-1]["messages"][-1]["content"][:3] == [RULES, point, TODAY]
    assert str(bedrock.requests[-1]).count("cachePoint") == 4


@pytest.mark.parametrize("given", [["text"], [{"image": {}}], {"text": "a"}, 5])
def test_a_malformed_system_prompt_is_refused_at_once(given):
    with pytest.raises(TypeError, match="system prompt"):
        Agent(system_prompt=given)
