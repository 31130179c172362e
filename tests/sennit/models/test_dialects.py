"""How servers that speak the same API differ, and what each wants back. The replies are synthetic."""

import json

import pytest

from sennit import Agent
from sennit.errors import ContextOverflowError, ModelError
from sennit.models import AnthropicModel, OllamaModel, OpenAIModel, Request
from sennit.models.registry import load_model
from sennit.session import FileSessionManager
from tests.sennit.models.conftest import sse

CALL = {"index": 0, "id": "c1", "function": {"name": "ping", "arguments": "{}"}}
SIGNED = {"extra_content": {"google": {"thought_signature": "sealed"}}}
DETAIL = {"type": "reasoning.text", "index": 0}
HELLO = Request([{"role": "user", "content": [{"text": "Hi."}]}], [], [])


def ping():
    return "pong"


def chat(*deltas):
    return sse([*({"choices": [{"delta": d}]} for d in deltas), {"choices": [{"finish_reason": "stop"}]}])


def agent_of(model, **options):
    return Agent(model, tools=[ping], callback_handler=None, **options)


def refusal(text):
    return 400, {"error": {"message": text}}


def said(request):
    return [message for message in request["messages"] if message["role"] == "assistant"]


@pytest.mark.parametrize(
    ("deltas", "expected"),
    [
        ([{"reasoning_content": "H"}, {"reasoning_content": "m"}], {"reasoning_content": "Hm"}),
        ([SIGNED], SIGNED),
        ([{"next_years_field": "x"}], {"next_years_field": "x"}),
        (
            [
                {"reasoning_details": [DETAIL | part]}
                for part in ({"text": "H"}, {"text": "m"}, {"signature": "s"})
            ],
            {"reasoning_details": [DETAIL | {"text": "Hm", "signature": "s"}]},
        ),
        (
            [{"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}]}],
            {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}]},
        ),
    ],
)
def test_what_is_attached_is_stored_and_goes_back_only_to_its_author(providers, tmp_path, deltas, expected):
    def stored(model):
        return agent_of(model, session_manager=FileSessionManager("s", storage_dir=str(tmp_path)))

    providers.attached = set(expected)
    providers.script.append(chat(*deltas, {"tool_calls": [CALL | SIGNED]}))
    stored("openai:new")("Go.")
    (agent := stored("openai:new"))("Again.")
    for request in providers.requests[1:]:
        assert said(request)[0].items() >= expected.items()
        assert said(request)[0]["tool_calls"][0].items() >= SIGNED.items()

    providers.attached = set()
    for other in ("openai:other", "anthropic:claude-sonnet-4-6", "ollama:qwen3"):
        agent_of(other, messages=list(agent.messages))("Again.")
    stored("openai:other")("Again.")
    assert len(providers.requests) == 7
    assert not [word for word in ("sealed", "Hm", "next_years") if word in json.dumps(providers.requests[3:])]


def test_a_field_that_the_server_will_not_take_back_is_left_out(providers):
    no = refusal("property 'reasoning_content' is unsupported")
    providers.script += [chat({"reasoning_content": "Hm"}, {"tool_calls": [CALL]}), no]
    assert agent_of("openai:new")("Go.").stop_reason == "end_turn"
    assert "reasoning_content" not in said(providers.requests[2])[0]


@pytest.mark.parametrize(
    ("wording", "mended"),
    [
        (
            "The `reasoning_content` in the thinking mode must be passed back",
            lambda m: m["reasoning_content"],
        ),
        ("Function call is missing a thought_signature", lambda m: m["tool_calls"][0]["extra_content"]),
        (
            "Tool call id was c1 but must be a-z, with a length of 9",
            lambda m: len(m["tool_calls"][0]["id"]) == 9,
        ),
    ],
)
def test_another_models_call_is_mended_as_the_refusal_asks(providers, wording, mended):
    providers.script += [chat({"tool_calls": [CALL]}), refusal(wording)]
    agent_of("openai:new")("Go.")
    assert mended(said(providers.requests[2])[0])


def test_a_refusal_that_never_ends_is_raised(providers):
    providers.script += [refusal("missing a thought_signature")] * 9
    with pytest.raises(ModelError, match="thought_signature"):
        agent_of("openai:new")("Go.")


def test_calls_without_ids_at_one_index_stay_apart(providers):
    providers.script.append(
        chat({"tool_calls": [CALL | {"id": ""} | SIGNED]}, {"tool_calls": [CALL | {"id": ""}]})
    )
    agent_of("openai:new")("Go.")
    assert ["extra_content" in call for call in said(providers.requests[1])[0]["tool_calls"]] == [True, False]


@pytest.mark.parametrize("size", [1, 3, 99])
@pytest.mark.parametrize(
    ("written", "thought", "answer"),
    [
        ("\n<think>1 < 2</think>\n\nYes.", "1 < 2", "Yes."),
        ("Use <think>.", "", "Use <think>."),
        ("<th", "", "<th"),
    ],
)
def test_think_tags_at_the_start_are_reasoning(providers, size, written, thought, answer):
    providers.script.append(chat(*({"content": written[i : i + size]} for i in range(0, len(written), size))))
    thoughts = [{"reasoningContent": {"reasoningText": {"text": thought}}}] if thought else []
    assert agent_of("openai:new")("Go.").message["content"] == [*thoughts, {"text": answer}]


def test_think_tags_are_reasoning_at_ollama_too(providers):
    providers.script.append("<think>Hm</think>Yes.")
    assert str(agent_of("ollama:qwen3")("Go.")).strip() == "Yes."


def test_an_agent_changes_its_model_by_name(providers):
    agent = agent_of("ollama:qwen3")
    agent.model = "openai:new"
    agent("Go.")
    assert providers.paths == ["/v1/chat/completions"]


def test_without_a_finish_reason_only_usage_and_done_make_a_stream_whole(providers):
    text, usage = sse([{"choices": [{"delta": {"content": "4"}}]}]), sse([{"usage": {"prompt_tokens": 1}}])
    providers.script += [text + usage, text + b"data: [DONE]\n\n", text + usage + b"data: [DONE]\n\n"]
    assert str(agent_of("openai:new")("Go.")).strip() == "4"
    assert len(providers.requests) == 3


@pytest.mark.parametrize(
    "wording",
    [
        "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
        "This model's maximum prompt length is 131072 but the request contains 200000 tokens.",
        "Range of input length should be [1, 129024]",
        "Invalid request: Your request exceeded model token limit: 262144",
        "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
        "Input length (9000 tokens) exceeds the maximum allowed length (8192 tokens).",
    ],
)
def test_wordings_for_too_long(providers, wording):
    providers.script.append(refusal(wording))
    with pytest.raises(ContextOverflowError):
        list(load_model("openai:new").stream(HELLO))


@pytest.mark.parametrize("kind", [OpenAIModel, AnthropicModel, OllamaModel])
def test_tools_in_params_join_the_agents(providers, kind):
    agent_of(kind(model_id="m", params={"tools": [{"type": "web_search"}]}))("Go.")
    own, given = providers.requests[0]["tools"]
    assert (own.get("function", own)["name"], given) == ("ping", {"type": "web_search"})


@pytest.mark.parametrize(("model", "points"), [("anthropic/claude-sonnet-4.5", 3), ("qwen/qwen3", 0)])
def test_claude_through_openrouter_is_cached(providers, monkeypatch, model, points):
    monkeypatch.setenv("OPENROUTER_BASE_URL", f"{providers.url}/v1")
    providers.script.append(chat({"tool_calls": [CALL]}))
    agent_of(f"openrouter:{model}", system_prompt="Be brief.")("Go.")
    assert json.dumps(providers.requests[1]).count('"cache_control"') == points


def test_anthropic_has_room_to_answer_beyond_its_thinking_budget(providers):
    agent_of(AnthropicModel(model_id="m", params={"thinking": {"type": "enabled", "budget_tokens": 10_000}}))(
        "Go."
    )
    assert providers.requests[0]["max_tokens"] == 18_192


def anthropic(reason, *blocks):
    events = [{"type": "message_start", "message": {"usage": {"input_tokens": 10}}}]
    for index, (start, *deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
    return sse(
        [*events, {"type": "message_delta", "delta": {"stop_reason": reason}}, {"type": "message_stop"}]
    )


def test_anthropic_goes_on_after_a_pause_and_its_citations_are_kept(providers):
    search = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
    cited = {"type": "citations_delta", "citation": {"title": "Atlas"}}
    texts = [{"type": "text", "text": text} for text in ("One.", " ", "Two.")]
    providers.script += [
        anthropic("pause_turn", [search, {"type": "input_json_delta", "partial_json": '{"q": 1}'}]),
        anthropic("end_turn", [texts[0], cited], [texts[1]], [texts[2]]),
    ]
    result = (agent := agent_of("anthropic:claude-sonnet-4-6"))("Go.")
    assert said(providers.requests[1]) == [{"role": "assistant", "content": [search | {"input": {"q": 1}}]}]
    assert result.message["content"] == [
        {"text": "One. ", "citations": [{"title": "Atlas"}]},
        {"text": "Two."},
    ]
    assert result.metrics.accumulated_usage["inputTokens"] == 20
    assert agent("Again.").stop_reason == "end_turn"
