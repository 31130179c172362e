import pytest

TOOLS = [
    "calculator",
    "current_time",
    "letter_counter",
    "geocode",
    "get_weather",
    "get_forecast",
    "get_alerts",
]


def reply(client, messages, tools=TOOLS):
    specs = [{"toolSpec": {"name": name, "inputSchema": {"json": {}}}} for name in tools]
    return client.converse(modelId="m", messages=messages, toolConfig={"tools": specs})["output"]["message"]


def user(text):
    return {"role": "user", "content": [{"text": text}, {"cachePoint": {"type": "default"}}]}


def calls(message):
    return [(b["toolUse"]["name"], b["toolUse"]["input"]) for b in message["content"] if "toolUse" in b]


def calculate(expression):
    return "calculator", {"expression": expression}


def count(letter, word):
    return "letter_counter", {"word": word, "letter": letter}


def find(place):
    return "geocode", {"place": place}


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("What is (2 + 3.5) * -4?", [calculate("(2 + 3.5) * -4")]),
        ("Calculate 1,200 divided by 8.", [calculate("1200 / 8")]),
        ("what's 15% of 80", [calculate("15 / 100 * 80")]),
        ("the square root of 144", [calculate("sqrt(144)")]),
        ("9**9**9", [calculate("9**9**9")]),
        ("What is log10(1000) + 1?", [calculate("log10(1000) + 1")]),
        ("What is max(2, 3) * 2?", [calculate("max(2, 3) * 2")]),
        ("max(100,200) * 2", [calculate("max(100,200) * 2")]),
        ("(1,000 + max(abs(1),100,200)) * 2,500,000", [calculate("(1000 + max(abs(1),100,200)) * 2500000")]),
        ("What is 1,5 * 2?", [calculate("1,5 * 2")]),
        ("What is 0,125 * 8?", [calculate("0,125 * 8")]),
        ("What time is it in Haarlem?", [("current_time", {"timezone": "Europe/Amsterdam"})]),
        ("What time is it in Los Angeles?", [("current_time", {"timezone": "America/Los_Angeles"})]),
        ("How many r's are in strawberry?", [count("r", "strawberry")]),
        ("how many times does the letter s appear in 'Mississippi'", [count("s", "Mississippi")]),
        ("Count the letter α in Αθήνα", [count("α", "Αθήνα")]),
        ("What time is it in Tokyo?", [("current_time", {"timezone": "Asia/Tokyo"})]),
        ("Weather in Paris and Київ on 2027-01-02", [find("Paris"), find("Kyiv")]),
        ("台北天氣", [find("Taipei")]),
        ("Forecast and alerts for Springfield, MA", [find("Springfield, MA, USA")]),
        ("Is it raining in Atlantis?", [find("Atlantis")]),
        ("Who wrote a history of Paris?", []),
        ("My name is Ada (born 1815).", []),
        (
            "1. What is the time right now?\n2. Calculate 3111696 / 74088\n"
            '3. Tell me how many letter R\'s are in the word "strawberry" 🍓',
            [("current_time", {}), calculate("3111696 / 74088"), count("R", "strawberry")],
        ),
        ('/tool mine {"a": 1}\n/tool mine {"a": 1}\n/tool bare', [("mine", {"a": 1})] * 2 + [("bare", {})]),
    ],
)
def test_a_prompt_picks_its_tools(client, prompt, expected):
    assert calls(reply(client, [user(prompt)])) == expected


def test_a_tool_that_is_not_offered_is_not_picked(client):
    [block] = reply(client, [user("What is 2 + 2?")], tools=["geocode"])["content"]
    assert "--model" in block["text"]


@pytest.mark.parametrize(("status", "expected"), [("success", "2 + 2 = five"), ("error", "failed: five")])
def test_the_answer_is_worded_from_the_result_it_was_given(client, status, expected):
    asked = reply(client, [user("2 + 2")])
    call_id = asked["content"][0]["toolUse"]["toolUseId"]
    result = {"toolResult": {"toolUseId": call_id, "status": status, "content": [{"text": "five"}]}}
    [block] = reply(client, [user("2 + 2"), asked, {"role": "user", "content": [result]}])["content"]
    assert expected in block["text"]
    assert "offline stand-in" in block["text"]
