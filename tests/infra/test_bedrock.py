import pytest

from sennit.service.settings import Settings
from sennit_cdk.bedrock import BedrockUse, bedrock_statements, model_statements

HERE = "arn:aws:bedrock:eu-west-1:111122223333"
THERE = "arn:aws:bedrock:us-east-2:444455556666"


def statements(name):
    return model_statements(name, partition="aws", region="eu-west-1", account="111122223333")


@pytest.mark.parametrize("model", ["amazon.nova-lite-v1:0", "deepseek.v3.2", "ai21.jamba-1-5-mini-v1:0"])
def test_a_plain_id_is_one_model_in_this_region(model):
    (statement,) = statements(f"bedrock:{model}")
    assert statement["Resource"] == [f"arn:aws:bedrock:eu-west-1::foundation-model/{model}"]


@pytest.mark.parametrize(
    "arn",
    [
        "arn:aws:bedrock:us-east-2::foundation-model/amazon.nova-lite-v1:0",
        f"{THERE}:provisioned-model/abc123",
        f"{THERE}:custom-model/amazon.nova-lite-v1:0/abc123",
    ],
)
def test_a_models_arn_is_taken_as_it_is(arn):
    (statement,) = statements(f"bedrock:{arn}")
    assert statement["Resource"] == [arn]


@pytest.mark.parametrize(
    ("name", "profile", "regions", "model"),
    [
        ("eu.acme.m-v1:0", f"{HERE}:inference-profile/eu.acme.m-v1:0", ["*"], "acme.m-v1:0"),
        ("apac.acme.m", f"{HERE}:inference-profile/apac.acme.m", ["*"], "acme.m"),
        ("us-gov.acme.m", f"{HERE}:inference-profile/us-gov.acme.m", ["*"], "acme.m"),
        ("global.acme.m", f"{HERE}:inference-profile/global.acme.m", ["eu-west-1", ""], "acme.m"),
        (None, f"{THERE}:inference-profile/us.acme.m", ["*"], "acme.m"),
        (None, f"{THERE}:application-inference-profile/abc123", ["*"], "*"),
    ],
)
def test_a_profile_opens_its_model_only_to_calls_through_it(name, profile, regions, model):
    through, behind = statements(f"bedrock:{name or profile}")
    assert through["Resource"] == [profile]
    assert behind["Resource"] == [f"arn:aws:bedrock:{region}::foundation-model/{model}" for region in regions]
    assert behind["Condition"] == {"StringEquals": {"bedrock:InferenceProfileArn": profile}}


def test_other_providers_get_no_rights():
    assert statements("openai:gpt-4.1") == []


def granted(action, region=None, guardrail=None):
    found = bedrock_statements(
        Settings(model="bedrock:acme.m"),
        [BedrockUse("acme.m", region, guardrail)],
        partition="aws",
        region="eu-west-1",
        account="111122223333",
    )
    return [arn for statement in found if action in statement["Action"] for arn in statement["Resource"]]


def test_a_guardrails_arn_is_taken_as_it_is():
    assert granted("bedrock:ApplyGuardrail", guardrail=f"{THERE}:guardrail/abc123") == [
        f"{THERE}:guardrail/abc123",
        "arn:aws:bedrock:*:444455556666:guardrail-profile/*",
    ]


@pytest.mark.parametrize("guardrail", [None, "[redacted]", "*"])
def test_what_is_no_guardrails_id_grants_nothing(guardrail):
    assert granted("bedrock:ApplyGuardrail", guardrail=guardrail) == []


def test_rights_follow_a_region_that_the_code_names():
    assert "arn:aws:bedrock:us-east-2::foundation-model/acme.m" in granted("bedrock:InvokeModel", "us-east-2")
    guardrails = granted("bedrock:ApplyGuardrail", "us-east-2", "abc123")
    assert "arn:aws:bedrock:us-east-2:111122223333:guardrail/abc123" in guardrails


def test_each_model_of_a_fallback_chain_has_its_rights():
    settings = Settings(model=["acme.a", "groq:x", "acme.b"], agents={"c": {"model": ["acme.c", "acme.a"]}})
    granted = bedrock_statements(settings, [], partition="aws", region="eu-west-1", account="111122223333")
    assert [each["Resource"][0].rpartition("/")[2] for each in granted] == ["acme.a", "acme.b", "acme.c"]
