import pytest

from agents import AGENTS
from sennit_cli.standins.bedrock import BedrockStandIn
from standins.weather import WEATHER


@pytest.fixture(scope="module")
def bedrock():
    with BedrockStandIn(rules=[WEATHER]) as stand_in, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", stand_in.url)
        yield stand_in


@pytest.fixture
def agent(bedrock, google):
    return AGENTS["weather"]()


def tools_called(agent):
    return [b["toolUse"]["name"] for message in agent.messages for b in message["content"] if "toolUse" in b]


def test_the_agent_finds_the_place_and_then_its_weather(agent, bedrock, google):
    answer = str(agent("What's the weather in Haarlem?"))
    assert tools_called(agent) == ["geocode", "get_weather"]
    assert "Haarlem, Netherlands: 11.5 °C, light rain, 70% chance" in answer
    assert "offline stand-in, with sample weather" in answer
    assert google.key not in str(bedrock.requests)


def test_a_follow_up_keeps_the_place_or_the_subject(agent):
    agent("What's the weather in Haarlem?")
    assert "forecast for Haarlem" in str(agent("And tomorrow?"))
    assert "forecast for Paris" in str(agent("What about Paris?"))


def test_an_ambiguous_place_is_asked_about_and_then_settled(agent):
    assert "Springfield, IL, USA or Springfield, MA, USA?" in str(agent("Weather in Springfield"))
    assert "Now in Springfield, MA, USA: 6 °C" in str(agent("Springfield, MA"))


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        (
            "What is 3111696 / 74088? How many r's are in strawberry? What time is it?",
            ["= 42", "has 3", "is 20"],
        ),
        ("Any alerts for Miami?", ["Flood Warning"]),
        ("Any alerts for Cairo?", ["unknown whether"]),
        ("Weather in Tokyo", ["does not cover"]),
        ("Weather in Atlantis", ["No place matches"]),
        ('/tool letter_counter {"word": "Αθήνα", "letter": "α"}', ["letter_counter returned: 2"]),
        ('/tool letter_counter {"word": ', ["letter_counter failed"]),
    ],
)
def test_offline_answers_come_from_the_real_tools(agent, prompt, expected):
    answer = str(agent(prompt))
    assert [part for part in [*expected, "offline stand-in"] if part not in answer] == []
