import threading

import pytest

from sennit import Agent, ToolContext, tool
from sennit_cli.standins.bedrock import Reply, tool_use


def test_the_spec_comes_from_hints_and_docstring():
    @tool
    def forecast(title: str, days: int = 3) -> str:
        """Looks ahead.

        Args:
            title: The place, such as
                Haarlem (NL).
            days (int): How far.

        Returns:
            A line a day.
        """
        return title * days

    assert forecast("a", days=2) == "aa"
    assert forecast.tool_name == "forecast"
    assert forecast.tool_spec == {
        "name": "forecast",
        "description": "Looks ahead.\n\nReturns:\n    A line a day.",
        "inputSchema": {
            "json": {
                "type": "object",
                "additionalProperties": False,
                "required": ["title"],
                "properties": {
                    "title": {"type": "string", "description": "The place, such as\nHaarlem (NL)."},
                    "days": {"type": "integer", "default": 3, "description": "How far."},
                },
            }
        },
    }


def test_options_replace_name_and_description():
    spec = tool(name="look-up", description="Finds it.")(lambda query: query).tool_spec
    assert (spec["name"], spec["description"]) == ("look-up", "Finds it.")


def test_a_plain_function_without_docstring_works_and_its_return_hint_is_ignored(call):
    def double(number: "int") -> "Undefined":  # noqa: F821
        return {"double": 2 * number}

    assert call(double, {"number": 4}) == ("success", '{"double": 8}')


def test_methods_bind_to_their_instance(call):
    class Shop:
        def __init__(self, stock):
            self.stock = stock

        @tool
        def count(self, item: str):
            return self.stock[item]

    assert Shop({"tea": 1}).count("tea") == 1
    assert call(Shop({"tea": 7}).count, {"item": "tea"}) == ("success", "7")


def test_coroutines_are_awaited(call):
    @tool
    async def later():
        return "awaited"

    assert call(later) == ("success", "awaited")


def test_context_is_hidden_from_the_model_and_differs_by_call(bedrock):
    seen: list[ToolContext] = []

    @tool(context=True)
    def note(tool_context):
        seen.append(tool_context)

    bedrock.script += [Reply([tool_use("note", id="a"), tool_use("note", id="b")]), "Done."]
    agent = Agent(tools=[note])
    agent("Go.", invocation_state={"user": "u1"})

    assert note.tool_spec["inputSchema"]["json"]["properties"] == {}
    assert {context.tool_use["toolUseId"] for context in seen} == {"a", "b"}
    assert all(c.agent is agent and c.invocation_state == {"user": "u1"} for c in seen)
    assert seen[0].idempotency_key != seen[1].idempotency_key


def test_two_tools_cannot_share_a_name():
    with pytest.raises(ValueError, match="Two tools are named 'same'"):
        Agent(tools=[tool(name="same")(lambda: 1), tool(name="same")(lambda: 2)])


def test_mistakes_in_a_tool_name_the_cause():
    def guard(lock: threading.Event):
        pass

    def needy(tool_context):
        pass

    with pytest.raises(ValueError, match="'look up' cannot name a tool"):
        tool(name="look up")(guard)
    with pytest.raises(ValueError, match="at most 840"):
        tool(timeout=900)(guard)
    with pytest.raises(TypeError, match=r"tool guard .*Event"):
        _ = tool(guard).tool_spec
    with pytest.raises(TypeError, match="context=True"):
        _ = tool(needy).tool_spec
    with pytest.raises(TypeError, match="'calculator' is not a tool"):
        Agent(tools=["calculator"])


def test_one_unreadable_entry_in_args_is_logged_and_the_others_are_sent(caplog):
    @tool
    def pay(cents: int, note: str):
        """Pays.

        Args:
            cents: Not euros.
            note - for the receipt
        """

    assert pay.tool_spec["inputSchema"]["json"]["properties"]["cents"]["description"] == "Not euros."
    assert "note - for the receipt" in caplog.text
