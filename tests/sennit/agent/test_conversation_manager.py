import json
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sennit import Agent, ToolResult
from sennit.agent.conversation_manager import (
    NullConversationManager,
    SlidingWindowConversationManager,
    SummarizingConversationManager,
)
from sennit.errors import ContextOverflowError, ModelError
from sennit.session import FileSessionManager
from sennit_cli.standins.bedrock import Failure, Reply, tool_use
from sennit_cli.standins.validation import bound_signature, check_request

TOO_LONG = Failure(400, "ValidationException", "Input is too long for requested model.")
BINDING = "global.anthropic.claude-sonnet-5-5"


def sent(bedrock, index=-1):
    return json.dumps(bedrock.requests[index]["messages"])


def turns(count):
    return [
        {"role": role, "content": [{"text": f"{role} {number}. " + "x" * 400}]}
        for number in range(count)
        for role in ("user", "assistant")
    ]


def image(data):
    return {"image": {"format": "png", "source": {"bytes": data}}}


def thinking(*blocks):
    def reply(request):
        thought = {"reasoningText": {"text": "Hm.", "signature": bound_signature(request)}}
        return Reply([{"reasoningContent": thought}, *blocks])

    return reply


@pytest.fixture
def stored(tmp_path):
    return lambda **options: Agent(session_manager=FileSessionManager("s", storage_dir=tmp_path), **options)


@pytest.mark.parametrize("size", [{"window_size": 20}, {"max_tokens": 1200}])
def test_the_window_moves_in_large_steps_and_all_is_stored(bedrock, stored, size):
    for number in range(20):
        bedrock.script.append("Yes.")
        stored(conversation_manager=SlidingWindowConversationManager(**size))(f"{number} " + "x" * 400)
    firsts = [request["messages"][0]["content"][0] for request in bedrock.requests]
    assert sum(a != b for a, b in pairwise(firsts)) == 2
    assert max(len(request["messages"]) for request in bedrock.requests) <= 21
    assert len(stored().session_manager.transcript()) == 40


def test_what_leaves_is_summarised_once_and_counted(bedrock, stored):
    manager = SummarizingConversationManager(10)
    bedrock.script += ["They like x.", "One.", "Two."]
    result = stored(messages=turns(5), conversation_manager=manager)("Next.")
    assert str(stored(conversation_manager=manager)("Again.")) == "Two."
    assert "user 0." in sent(bedrock, 0)
    assert ("They like x." in sent(bedrock), "user 0." in sent(bedrock)) == (True, False)
    assert result.metrics.get_summary()["total_cycles"] == 2


def test_a_limit_in_mid_summary_is_a_stop_reason(bedrock):
    agent = Agent(messages=turns(20), conversation_manager=SummarizingConversationManager(max_tokens=1000))
    bedrock.script += ["Summary."]
    assert agent("Next.", limits={"total_tokens": 1}).stop_reason == "limit_total_tokens"


def test_a_blocked_summary_does_not_end_the_session(bedrock):
    bedrock.script += [Reply("No.", "guardrail_intervened"), "Fine."]
    assert (
        str(Agent(messages=turns(5), conversation_manager=SummarizingConversationManager(10))("Hi."))
        == "Fine."
    )
    assert "could not be summarised" in sent(bedrock)


def test_a_huge_result_shrinks_before_any_turn_is_dropped(bedrock):
    def read():
        return "y" * 90_000

    bedrock.script += [Reply([tool_use("read")])]
    bedrock.script += [lambda request: TOO_LONG if len(json.dumps(request)) > 10_000 else "Read."] * 5
    agent = Agent(tools=[read], messages=turns(2))
    assert str(agent("The prompt.")) == "Read."
    assert all(text in sent(bedrock) for text in ("user 0.", "The prompt.", "[Cut: "))
    assert "y" * 90_000 in str(agent.messages)


def test_an_overflow_drops_old_turns_unless_the_manager_keeps_all(bedrock):
    bedrock.script += [TOO_LONG, "Fits.", TOO_LONG]
    assert str(Agent(messages=turns(6))("The prompt.")) == "Fits."
    assert [text in sent(bedrock) for text in ("user 0.", "user 5.", "The prompt.")] == [False, True, True]
    with pytest.raises(ContextOverflowError):
        Agent(messages=turns(6), conversation_manager=NullConversationManager())("The prompt.")


def test_a_prompt_that_can_never_fit_costs_no_history(bedrock, stored):
    bedrock.script += [lambda request: TOO_LONG if "zzz" in str(request) else "Fine."] * 9
    with pytest.raises(ContextOverflowError):
        stored(messages=turns(2))("z" * 50_000)
    assert str(stored()("Hi.")) == "Fine."
    assert "user 0." in sent(bedrock)


def test_a_blocked_prompt_is_not_sent_again(bedrock, stored):
    bedrock.script += [Reply("Sorry.", "guardrail_intervened"), "Hello."]
    assert stored()("Forbidden.").stop_reason == "guardrail_intervened"
    assert str(stored()("Hi.")) == "Hello."
    assert "Forbidden" not in sent(bedrock)


def test_only_the_attachment_that_the_model_refuses_is_left_out(bedrock, stored):
    def photo(data: str):
        return ToolResult("A photo.", image(data.encode()))

    bedrock.script += [Reply([tool_use("photo", {"data": data})]) for data in ("good", "corrupt")]
    bedrock.script += [
        Failure(400, "ValidationException", "Could not process image"),
        "Unreadable.",
        "Hello.",
    ]
    assert str(stored(tools=[photo])("Look.")) == "Unreadable."
    assert str(stored(tools=[photo])("Hi.")) == "Hello."
    assert (sent(bedrock).count('"image"'), sent(bedrock).count("left out")) == (1, 1)


def test_attachments_stay_when_they_were_not_the_cause(bedrock):
    agent = Agent()
    bedrock.script += ["A cat.", Failure(403, "AccessDeniedException"), "Black."]
    agent([image(b"cat")])
    with pytest.raises(ModelError, match="AccessDenied"):
        agent("Colour?")
    assert str(agent("Colour?")) == "Black."
    assert '"image"' in sent(bedrock)


def test_reasoning_is_replayed_only_while_its_binding_holds(bedrock, stored):
    def look():
        return "Seen."

    for system_prompt in ["Monday"] * 4 + ["Tuesday"] * 2:
        bedrock.script += [thinking(tool_use("look")), thinking("Done.")]
        manager = SlidingWindowConversationManager(10)
        agent = stored(model=BINDING, tools=[look], system_prompt=system_prompt, conversation_manager=manager)
        assert str(agent("Go.")) == "Done."
    replayed = [sent(bedrock, index).count("reasoningContent") for index in range(len(bedrock.requests))]
    assert replayed == [
        0,
        1,
        2,
        3,
        4,
        0,
        1,
        2,
        0,
        0,
        1,
        2,
    ]  # The window moves twice, the prompt changes once.


def test_reasoning_in_a_history_that_the_caller_edited_is_dropped(bedrock):
    bedrock.script += [thinking("One."), thinking("Two."), "Three."]
    agent = Agent(BINDING)
    agent("First.")
    agent("Second.")
    del agent.messages[:2]
    assert str(agent("Third.")) == "Three."
    assert ["reasoningContent" in sent(bedrock, index) for index in (-2, -1)] == [True, False]


TEXT = st.sampled_from(["", " ", "word", "x" * 3000]).map(lambda text: {"text": text})
IDS = st.sampled_from(["a", "b", "not legal"])
CALL = st.builds(tool_use, st.sampled_from(["look", "look up"]), st.sampled_from([{}, {"": 1}]), IDS)
RESULT = st.fixed_dictionaries(
    {
        "toolUseId": IDS,
        "status": st.sampled_from(["success", "error"]),
        "content": st.lists(TEXT | st.sampled_from([{"json": [1]}, image(b"png")]), max_size=2),
    }
).map(lambda result: {"toolResult": result})
THOUGHT = st.sampled_from([{"text": "Hm."}, {"text": "", "signature": "signed"}]).map(
    lambda thought: {"reasoningContent": {"reasoningText": thought}}
)
MESSAGE = st.fixed_dictionaries(
    {"role": st.just("user"), "content": st.lists(TEXT | RESULT | st.just(image(b"png")), max_size=3)}
) | st.fixed_dictionaries(
    {"role": st.just("assistant"), "content": st.lists(TEXT | CALL | THOUGHT, max_size=3)}
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(
    history=st.lists(MESSAGE, max_size=10),
    cut=st.slices(10),
    manager=st.just(NullConversationManager())
    | st.builds(SlidingWindowConversationManager, st.integers(0, 8), max_tokens=st.sampled_from([50, 5000]))
    | st.builds(SummarizingConversationManager, st.integers(0, 8)),
    model=st.sampled_from([BINDING, "us.amazon.nova-pro-v1:0", "us.meta.llama4", "us.writer.palmyra-x5"]),
    has_tools=st.booleans(),
    overflows=st.integers(0, 2),
)
def test_any_history_cut_anywhere_becomes_a_valid_request(
    bedrock, history, cut, manager, model, has_tools, overflows
):
    def look():
        return "Seen."

    bedrock.requests.clear()
    bedrock.script.clear()
    bedrock.script += [TOO_LONG] * overflows + ["Fine."] * 20
    agent = Agent(model, [look] if has_tools else [], messages=history[cut], conversation_manager=manager)
    try:
        agent("The prompt.")
        assert "The prompt." in sent(bedrock)
    except ContextOverflowError:
        assert overflows
    for request in bedrock.requests:
        check_request(model, request)


@pytest.mark.parametrize("with_image", [False, True])
def test_an_error_of_the_model_is_tried_again_and_hides_nothing(bedrock, stored, with_image):
    bedrock.script += ["A cat.", Failure(424, "ModelErrorException", "The model had a problem."), "Black."]
    stored()([image(b"cat")] if with_image else "Imagine a cat.")

    result = stored()("Colour?")

    assert (str(result), result.notices, '"image"' in sent(bedrock)) == ("Black.", [], with_image)


def test_the_caller_is_told_of_an_attachment_that_is_left_out(bedrock, stored):
    bedrock.script += ["A cat.", Failure(400, "ValidationException", "Could not process image"), "Unknown."]
    stored()([image(b"cat")])

    [notice] = stored()("Colour?").notices

    assert "refused an attachment" in notice
    assert "Could not process image" in notice
