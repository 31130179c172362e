"""What holds for every provider but Bedrock."""

import json
import threading
import traceback

import pytest
from pydantic import BaseModel

from sennit import Agent
from sennit.agent.environment import RunEnvironment
from sennit.errors import ContextOverflowError, ModelError, ModelThrottledError, SecretError
from sennit.models import AnthropicModel, OllamaModel, OpenAIModel, Request
from sennit.models.registry import API_KEYS, load_model
from sennit.redaction import redact

KEY = "sk-0123456789abcdef"
HELLO = Request([{"role": "user", "content": [{"text": "Hi."}]}], [], [])


def shout(word: str):
    return word.upper()


def key_sent(providers):
    headers = providers.headers[-1]
    return headers["x-api-key"] or (headers["Authorization"] or "").removeprefix("Bearer ")


@pytest.mark.parametrize("piece", [1, 2, 3, 1000])
def test_a_turn_with_tools_however_the_bytes_arrive(providers, name, piece):
    providers.piece, text = piece, "Zoë\u2028\x85 看 🌧"
    calls = [("one", "shout", {"word": "é"}), ("two", "shout", {"word": "b"})]
    providers.script += [{"thought": "Hm…", "calls": calls}, text]
    agent = Agent(name, tools=[shout], system_prompt="Be loud.")
    *events, last = agent.stream("Go.")

    assert str(last["result"]) == "".join(event.get("data", "") for event in events) == text
    assert "".join(event.get("reasoningText", "") for event in events) == "Hm…"
    results = [block["toolResult"]["content"] for block in agent.messages[2]["content"]]
    assert results == [[{"text": "É"}], [{"text": "B"}]]
    usage = last["result"].metrics.accumulated_usage
    cached = 0 if name.startswith("ollama") else 40
    assert (usage["inputTokens"], usage["cacheReadInputTokens"], usage["totalTokens"]) == (
        60 - cached,
        cached,
        70,
    )
    assert providers.requests[1]["model"] == name.partition(":")[2]
    assert all(word in str(providers.requests[1]) for word in ("Be loud.", "É"))


@pytest.mark.parametrize(
    "fault",
    [
        (429, {"error": {"message": "Slow down."}}),
        (529, {"error": {"type": "overloaded_error"}}),
        (502, b"<h1>Bad gateway</h1>"),
        {"text": "Half an answer.", "cut": "drop"},
        {"text": "Half an answer.", "cut": "end"},
    ],
)
def test_a_passing_fault_is_retried_and_leaves_no_trace(providers, name, fault):
    providers.script += [fault, "Whole."]
    agent = Agent(name)
    assert any("restart" in event for event in list(agent.stream("Hi.")))
    assert [message["content"] for message in agent.messages] == [[{"text": "Hi."}], [{"text": "Whole."}]]


class Waits(threading.Event):
    """A host's cancellation that never comes, and notes how long the loop would wait for it."""

    def __init__(self):
        super().__init__()
        self.asked = []

    def wait(self, timeout=None):
        self.asked.append(timeout)


@pytest.mark.parametrize(
    ("status", "header", "seconds"),
    [(429, "45", 45), (503, "7", 7), (429, "soon", 0), (429, "Wed, 21 Oct 2015 07:28:00 GMT", 0)],
)
def test_the_next_attempt_waits_as_long_as_the_provider_asks(providers, status, header, seconds):
    providers.script += [(status, b"", {"Retry-After": header}), "Whole."]
    with RunEnvironment(cancelled=(waits := Waits())).active():
        assert str(Agent("openai:gpt-4.1")("Hi.")) == "Whole."
    assert waits.asked == [pytest.approx(seconds, abs=0.01)]


@pytest.mark.parametrize(("header", "limits"), [("3600", None), ("45", {"seconds": 30})])
def test_a_wait_that_is_too_long_fails_at_once(providers, header, limits):
    providers.script += [(429, b"", {"Retry-After": header}), "Too early."]
    with pytest.raises(ModelThrottledError):
        Agent("openai:gpt-4.1", limits=limits)("Hi.")
    assert len(providers.requests) == 1


def test_a_stalled_stream_is_retried(providers):
    providers.script += [{"text": "Half.", "cut": "stall"}, "Whole."]
    assert str(Agent(OpenAIModel({"timeout": 0.5}, model_id="gpt-4.1"))("Hi.")) == "Whole."
    assert len(providers.requests) > 1


@pytest.mark.parametrize(
    ("reply", "kind", "says"),
    [
        ((429, {"error": "Slow down"}), ModelThrottledError, "Slow down"),
        (b'data: {"error": {"type": "rate_limit_error"}}\n\n', ModelThrottledError, "rate_limit"),
        ((429, {"error": {"code": "insufficient_quota"}}), ModelError, "Add credit"),
        ((400, {"error": {"message": "prompt is too long"}}), ContextOverflowError, "too long"),
        ((404, b""), ModelError, "Check the model's id"),
        ((401, b""), ModelError, "Check OPENAI_API_KEY"),
        ((307, b"", {"Location": "/v1/chat/completions"}), ModelError, "base URL"),
        ((200, b"<p>", {"Content-Type": "text/html"}), ModelError, "web page"),
    ],
)
def test_an_error_has_its_type_and_names_model_and_fix(providers, reply, kind, says):
    providers.script.append(reply)
    with pytest.raises(kind, match=f"gpt-4.1.*{says}") as caught:
        list(load_model("openai:gpt-4.1").stream(HELLO))
    assert caught.type is kind


def test_a_model_that_ollama_lacks_names_the_command(providers):
    providers.script.append((404, {"error": "model 'qwen3' not found"}))
    with pytest.raises(ModelError, match="ollama pull qwen3"):
        Agent("ollama:qwen3")("Hi.")


@pytest.mark.parametrize(
    ("host", "url"),
    [("box", "http://box:11434"), ("[::1]:80", "http://[::1]:80"), ("https://box/", "https://box")],
)
def test_ollama_hosts_are_read_as_ollama_reads_them(host, url):
    assert OllamaModel(host=host, model_id="qwen3").base_url == url


@pytest.mark.parametrize("provider", ["openai", "groq", "anthropic"])
def test_the_key_comes_from_the_host_on_use_and_stays_out_of_errors(providers, provider):
    agent = Agent(f"{provider}:some-model")
    providers.script.append((401, {"error": {"message": f"Wrong key {KEY}, or sk-01******cdef"}}))
    with (
        RunEnvironment(api_key={API_KEYS[provider]: f"{KEY}\n"}.get).active(),
        pytest.raises(ModelError) as caught,
    ):
        agent("Hi.")
    assert key_sent(providers) == KEY
    assert "cdef" not in "".join(traceback.format_exception(caught.value))
    assert redact(KEY) == "[redacted]"


def test_a_base_url_given_in_code_gets_only_a_key_given_in_code(providers, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    for given in (None, "gsk-own-key", "ollama"):
        Agent(OpenAIModel({"base_url": f"{providers.url}/v1/", "api_key": given}, model_id="m"))("Hi.")
        assert key_sent(providers) == (given or "")
    assert redact("ollama gsk-own-key") == "ollama [redacted]"


def test_only_the_providers_own_address_needs_a_key(providers, monkeypatch):
    def unset(variable):
        raise SecretError(f"Run `sennit secret set {variable}`.")

    with RunEnvironment(api_key=unset).active():
        assert str(Agent("openai:gpt-4.1")("Hi.")) == "Fine."
        monkeypatch.setattr(OpenAIModel, "default_url", f"{providers.url}/v1")
        with pytest.raises(ModelError, match=r"gpt-4\.1.*no API key.*secret set OPENAI_API_KEY"):
            Agent("openai:gpt-4.1")("Hi.")
    assert len(providers.requests) == 1


def test_model_objects_share_a_connection_but_no_cookies(providers, name):
    providers.script.append((503, b"", {"Set-Cookie": "tenant=1"}))
    for _ in range(3):
        Agent(name)("Hi.")
    assert len(providers.peers) == 1
    assert not any("Cookie" in headers for headers in providers.headers)


def test_a_forced_tool_is_named_in_the_request(providers):
    request = Request(HELLO.messages, [], [{"name": "a", "inputSchema": {"json": {"type": "object"}}}], "a")
    list(OpenAIModel(model_id="gpt-4.1", params={"seed": 1}).stream(request))
    list(AnthropicModel(model_id="claude-opus-4-7", max_tokens=9, params={"temperature": 0}).stream(request))
    openai, anthropic = providers.requests
    assert (openai["tool_choice"]["function"], openai["seed"]) == ({"name": "a"}, 1)
    assert (anthropic["tool_choice"], anthropic["max_tokens"]) == ({"type": "tool", "name": "a"}, 9)
    assert "temperature" not in anthropic


def test_calls_that_share_an_index_and_have_objects_for_arguments_stay_apart(providers):
    calls = [{"index": 0, "id": w, "function": {"name": "shout", "arguments": {"word": w}}} for w in "ab"]
    event = {"choices": [{"delta": {"tool_calls": calls}, "finish_reason": "stop"}]}
    providers.script.append(f": comment\r\n\r\ndata:{json.dumps(event)}\r\n\r\n".encode())
    Agent("openai:local", tools=[shout])("Go.")
    assert [message["content"] for message in providers.requests[1]["messages"][2:]] == ["A", "B"]


def test_anthropic_gets_its_reasoning_back_and_cache_points(providers):
    providers.script.append({"thought": "Hm.", "calls": [("one", "shout", {"word": "a"})]})
    Agent("anthropic:claude-sonnet-4-6", tools=[shout], system_prompt="Be loud.")("Go.")
    request = providers.requests[1]
    assert request["messages"][1]["content"][:2] == [
        {"type": "thinking", "thinking": "Hm.", "signature": "a"},
        {"type": "redacted_thinking", "data": "opaque"},
    ]
    for blocks in (request["system"], request["messages"][0]["content"], request["messages"][2]["content"]):
        assert blocks[-1]["cache_control"] == {"type": "ephemeral"}


def test_a_key_in_a_header_is_sent_and_redacted(providers):
    Agent(OpenAIModel({"default_headers": {"api-key": KEY}}, model_id="m"))("Hi.")
    assert (providers.headers[0]["api-key"], redact(KEY)) == (KEY, "[redacted]")


class Person(BaseModel):
    age: int


def test_structured_output_after_an_answer_in_words(providers, name):
    providers.script += ["She is 30.", {"calls": [("one", "Person", {"age": 30})]}]
    assert Agent(name).structured_output(Person, "How old?") == Person(age=30)
    assert ("tool_choice" in providers.requests[1]) != name.startswith("ollama")
