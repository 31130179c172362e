import json

import pytest

from sennit import Agent, ToolError, ToolResult, tool
from sennit.hooks import BeforeModelCallEvent
from sennit.service import secret
from sennit.testing import ScriptedModel
from sennit.testing import call as asks_for


@pytest.fixture
def planted(monkeypatch):
    def plant(value):
        monkeypatch.setenv("PLANTED", value)
        return secret("PLANTED")

    return plant


def test_a_callers_prompt_is_kept_as_typed_and_what_code_writes_is_redacted(bedrock, planted):
    key = planted("k-5d1c0e")
    inner = ScriptedModel(["Seen."])

    def delegate():
        return str(Agent(inner)(f"Use {key}."))

    agent = Agent(tools=[delegate], system_prompt=f"Use {key}.", callback_handler=None)
    agent(f"Is {key} valid?")
    agent("/tool delegate {}")
    agent.hooks.add_callback(BeforeModelCallEvent, lambda event: setattr(event, "cancel", f"No: {key}"))

    assert str(agent("Again.")) == "No: [redacted]"
    assert agent.messages[0]["content"] == [{"text": f"Is {key} valid?"}]
    assert bedrock.requests[0]["system"][0] == {"text": "Use [redacted]."}
    assert inner.requests[0].messages[0]["content"] == [{"text": "Use [redacted]."}]


@pytest.mark.parametrize("value", ["5432", "admin", "true", "administrator", "us-east-1", "Production"])
def test_a_plain_secret_changes_no_data(planted, value):
    planted(value)
    text = f"6{value}1, {value}, {value}istrator"

    @tool(context=True)
    def look(tool_context):
        tool_context.agent.state.set("seen", text)
        return text

    agent = Agent(ScriptedModel([asks_for("look"), "Done."]), [look], callback_handler=None)
    agent("Go.")

    assert agent.messages[2]["content"][0]["toolResult"]["content"] == [{"text": text}]
    assert agent.state.get("seen") == text


@pytest.mark.parametrize("raises", [True, False])
def test_an_error_loses_a_plain_secret_as_a_whole_word(call, planted, raises):
    planted("5432"), planted("admin")
    text = "admin@db:5432 refused the administrator of order 654321, after 0.5432 s."

    def connect():
        if raises:
            raise ToolError(text)
        return ToolResult(text, error=True)

    assert call(connect)[1] == (
        "[redacted]@db:[redacted] refused the administrator of order 654321, after 0.5432 s."
    )


@pytest.mark.parametrize(
    "value",
    [
        json.dumps({"engine": "postgres", "port": 5432, "login": {"password": "blue-horse-lamp"}}),
        json.dumps([{"engine": "postgres", "tokens": ["blue-horse-lamp"]}]),
        "postgres://shop:blue-horse-lamp@db/orders",
    ],
)
def test_a_key_inside_a_secret_is_redacted_alone(call, planted, value):
    planted(value)

    def fail():
        raise RuntimeError("blue-horse-lamp was refused")

    assert call(fail)[1] == "RuntimeError: [redacted] was refused"
    assert call(tool(name="read")(lambda: "postgres 5432 blue-horse-lamp"))[1] == "postgres 5432 [redacted]"


@pytest.mark.parametrize("kind", ["txt", "csv", "md", "html"])
def test_a_key_in_a_text_document_is_redacted(planted, kind):
    key = planted("k-5d1c0e")

    def export():
        source = {"bytes": b"caf\xe9," + key.encode()}
        return ToolResult({"document": {"format": kind, "name": "keys", "source": source}})

    agent = Agent(ScriptedModel([asks_for("export"), "Done."]), [export], callback_handler=None)
    agent("Go.")

    [block] = agent.messages[2]["content"][0]["toolResult"]["content"]
    assert block["document"]["source"]["bytes"] == b"caf\xe9,[redacted]"


def test_each_line_of_a_key_file_is_redacted(call, planted):
    lines = planted("-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n-----END KEY-----\n").splitlines()

    assert "MIIEvQ" not in call(tool(name="read")(lambda: lines))[1]
