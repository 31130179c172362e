"""Real OpenAI, Groq and Anthropic streams. What to expect is read from the whole file, without Sennit."""

import json

import pytest

from sennit import Agent
from sennit.errors import ModelError

MODELS = {
    "openai": "openai:gpt-4o",
    "groq": "groq:openai/gpt-oss-120b",
    "anthropic": "anthropic:claude-sonnet-4-6",
}


def values(tree, key):
    """Everything under this key, at any depth, in order."""
    if isinstance(tree, dict) and tree.get(key) is not None:
        yield tree[key]
    elif isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from values(branch, key)


def joined(tree, *keys):
    return "".join(piece for key in keys for piece in values(tree, key))


def read_openai(events):
    deltas, calls = list(values(events, "delta")), []
    parts = [part for group in values(deltas, "tool_calls") for part in group]
    for index in sorted({part["index"] for part in parts}):
        own = [part for part in parts if part["index"] == index]
        calls.append((joined(own, "id"), joined(own, "name"), json.loads(joined(own, "arguments"))))
    if failed := joined(events, "failed_generation"):
        calls.append((None, *json.loads(failed).values()))
    usage = [{}, *values(events, "usage")][-1]
    tokens = usage.get("total_tokens", 0), usage.get("completion_tokens", 0)
    return joined(deltas, "content"), joined(deltas, "reasoning", "reasoning_content"), "", calls, tokens


def read_anthropic(events):
    deltas, calls = list(values(events, "delta")), []
    for event in events:
        if (block := event.get("content_block", {})).get("type") == "tool_use":
            own = [other for other in events if other.get("index") == event["index"]]
            calls.append((block["id"], block["name"], json.loads(joined(own, "partial_json"))))
    usage = list(values(events, "usage"))[-1]
    tokens = sum(count for name, count in usage.items() if name.endswith("tokens")), usage["output_tokens"]
    return (
        joined(deltas, "text"),
        joined(deltas, "thinking"),
        joined(events, "data", "signature"),
        calls,
        tokens,
    )


def ping():
    return "pong"


@pytest.mark.parametrize("piece", [3, 7, 1 << 20])
@pytest.mark.parametrize("provider", MODELS)
def test_every_recorded_stream(providers, recordings, provider, piece):
    providers.piece = piece
    paths = sorted((recordings / f"{provider}-stream").glob("*.sse"))
    assert len(paths) >= 5
    for path in paths:
        data = path.read_bytes()
        events = [json.loads(line[5:]) for line in data.splitlines() if line.startswith(b"data: {")]
        providers.script.append(data)
        agent = Agent(MODELS[provider], tools=[ping], callback_handler=None, limits={"turns": 1})
        if path.name.startswith("openrouter_stream_error"):
            with pytest.raises(ModelError, match=r"gpt-4o.*Token limit reached"):
                agent("Go.")
            continue

        result = agent("Go.")
        text, thought, seals, calls, tokens = (read_anthropic if provider == "anthropic" else read_openai)(
            events
        )
        blocks = result.message["content"]
        assert "".join(block.get("text", "") for block in blocks) == text, path.name
        assert joined(list(values(blocks, "reasoningText")), "text") == thought, path.name
        assert b"".join(values(blocks, "redactedContent")).decode() + joined(blocks, "signature") == seals
        for use, (call_id, name, given) in zip(values(blocks, "toolUse"), calls, strict=True):
            assert use == {"toolUseId": call_id or use["toolUseId"], "name": name, "input": given}, path.name
        assert result.stop_reason == ("limit_turns" if calls else "end_turn"), path.name
        usage = result.metrics.accumulated_usage
        counted = (usage["totalTokens"], usage["outputTokens"])
        assert counted == tokens if any(tokens) else all(counted), path.name  # Without a count, an estimate.
