"""Real replies that are easy to misread, each followed by the next request to a strict fake."""

import json

import pytest

from sennit import Agent
from sennit.messages import blocks_of, text_of
from sennit.models import AnthropicModel, BedrockModel, OpenAIResponsesModel

COUNTS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
# The start of the answer, the tools that it calls, its tokens, and what goes back beside the standard fields.
CHAT = {
    "gemini_signature_and_usage.json": (
        "",
        ["get_current_time"],
        (35, 74, 0, 0),
        {"extra_content", "thought_signature"},
    ),
    "gpt56_cache_write.json": ("OK", [], (8, 4, 0, 4012), set()),
    "groq_think_tags.json": ("To make", [], (21, 1414, 0, 0), set()),
    "kimi_no_finish_reason_a.sse": ("", ["llm_version"], (57, 17, 0, 0), set()),
    "mistral_num_cached_tokens.json": ("", ["get_weather"], (1, 12, 69, 0), set()),
    "mistral_thinking_list.sse": ("To cross the street", [], (10, 232, 0, 0), set()),
    "snowflake_no_finish_reason.sse": ("4", [], (22, 5, 0, 0), set()),
}


def ping():
    return "pong"


def twice(model):
    """The first reply and its tokens, once a second run has gone through."""
    agent = Agent(model, tools=[ping], callback_handler=None, limits={"turns": 1})
    first = agent("Go.")
    counts = tuple(first.metrics.accumulated_usage[name] for name in COUNTS)
    assert agent("Go on.").stop_reason == "end_turn"
    return agent.messages[1], counts


def test_every_quirk_has_a_test(recordings):
    others = {"anthropic-compaction_usage.sse", "bedrock-citations_lone_space.bin"}
    found = {path.name for path in (recordings / "quirks").iterdir() if not path.name.startswith("google-")}
    assert found == {f"openai-{name}" for name in CHAT} | others


@pytest.mark.parametrize("name", CHAT)
def test_chat_completions(providers, recordings, name):
    start, tools, tokens, providers.attached = CHAT[name]
    providers.script.append((recordings / "quirks" / f"openai-{name}").read_bytes())
    message, counts = twice("openai:any")
    assert text_of(message).startswith(start)
    assert ([use["name"] for use in blocks_of(message, "toolUse")], counts) == (tools, tokens)
    thought = "".join(block["reasoningText"]["text"] for block in blocks_of(message, "reasoningContent"))
    assert thought.strip().startswith("Okay") == ("think" in name)
    [_, second] = providers.requests
    assert second["messages"][1].keys() - {"role", "content", "tool_calls"} == providers.attached


def test_a_compaction_is_counted_and_goes_back(providers, recordings):
    providers.script.append((recordings / "quirks" / "anthropic-compaction_usage.sse").read_bytes())
    message, counts = twice(AnthropicModel(model_id="claude-sonnet-4-6", params={"context_management": {}}))
    assert (text_of(message), counts) == ("Hello! 👋", (281, 91, 55096, 0))
    compaction, _ = providers.requests[1]["messages"][1]["content"]
    assert (compaction["type"], compaction["content"][:8]) == ("compaction", "The user")


def test_cited_blocks_keep_their_space_and_citations(bedrock, recordings):
    bedrock.script += [(recordings / "quirks" / "bedrock-citations_lone_space.bin").read_bytes(), "Fine."]
    message, _ = twice(BedrockModel())
    assert "annual leave. You should" in text_of(message)
    assert [cited["title"] for [cited] in blocks_of(message, "citations")] == ["company_policy"] * 2


def test_every_recorded_response(providers, recordings):
    paths = sorted(path for path in (recordings / "openai-responses").iterdir() if "request" not in path.name)
    assert len(paths) >= 10
    for path in paths:
        data = path.read_bytes()
        events = [json.loads(line[5:]) for line in data.splitlines() if line.startswith(b"data: {")]
        response = events[-1]["response"] if events else json.loads(data)
        output = [
            event["item"] for event in events if event["type"] == "response.output_item.done"
        ] or response["output"]
        providers.script.append(data)
        message, counts = twice(OpenAIResponsesModel(model_id="gpt-5"))

        parts = [part for item in output if item["type"] == "message" for part in item["content"]]
        assert text_of(message) == "".join(part["text"] for part in parts), path.name
        calls = [(item["call_id"], json.loads(item["arguments"])) for item in output if "call_id" in item]
        assert [(use["toolUseId"], use["input"]) for use in blocks_of(message, "toolUse")] == calls, path.name
        assert (sum(counts), counts[1]) == (
            response["usage"]["total_tokens"],
            response["usage"]["output_tokens"],
        )
        sent = providers.requests[-1]["input"]
        for field in ("encrypted_content", "phase"):
            assert [i[field] for i in sent if field in i] == [i[field] for i in output if i.get(field)], (
                path.name
            )
        # What OpenAI accepted after this reply has the same items, in the same order.
        if (
            accepted := path.with_name(path.stem.replace("-0", "-1") + ".request.json")
        ).exists() and "-0" in path.stem:
            theirs = [item.get("type") for item in json.loads(accepted.read_bytes())["input"][1:]]
            assert [item.get("type") for item in sent[1 : len(theirs) + 1]] == theirs, path.name
