import json
from datetime import date
from enum import Enum
from typing import Annotated, Any

import pytest
from pydantic import BaseModel

from sennit import tool
from sennit.hooks import BeforeToolCallEvent


class Seat(Enum):
    WINDOW = "window"


class Leg(BaseModel):
    day: date
    seat: Seat


def test_numbers_and_strings_are_converted(call):
    def weather(latitude: str, days: int):
        return [latitude, days]

    assert call(weather, {"latitude": 52.387, "days": "3"}) == ("success", '["52.387", 3]')


def test_the_function_gets_validated_objects(call):
    got = []

    def book(legs: list[Leg], first: Leg, seat: Seat, day: date):
        got.extend([legs, first, seat, day])

    given = {"day": "2027-01-02", "seat": "window"}
    call(book, {"legs": [given], "first": given, **given})
    leg = Leg(day=date(2027, 1, 2), seat=Seat.WINDOW)
    assert got == [[leg], leg, Seat.WINDOW, date(2027, 1, 2)]


def test_any_kind_and_name_of_parameter_is_passed(call):
    def odd(schema: str, /, model_config: int, *, _hidden: bool = False, **rest):
        return [schema, model_config, _hidden, rest]

    given = {"schema": "s", "model_config": 1, "_hidden": True, "more": 2}
    assert call(odd, given) == ("success", '["s", 1, true, {"more": 2}]')


@pytest.mark.parametrize("arguments", ["", "null", '""', "{}", " "])
def test_empty_arguments_run_a_tool_that_needs_none(call, arguments):
    def ping():
        return "pong"

    assert call(ping, arguments) == ("success", "pong")


@pytest.mark.parametrize(
    ("arguments", "stop_reason", "told"),
    [
        ('{"query": "te', None, "not valid JSON"),
        ('{"query": "te', "max_tokens", "cut off by the token limit"),
        ("", "max_tokens", "cut off by the token limit"),
        ('["tea"]', None, "must be a JSON object"),
        ('{"limit": NaN}', None, "not a finite number"),
        ('{"limit": 1e999}', None, "not a finite number"),
        ('{"query": ' + "[" * 70 + "]" * 70 + "}", None, "nested deeper"),
        ({"qeury": "tea"}, None, "qeury: unknown name. Its parameters: query, limit."),
        ({"p0": "tea"}, None, "p0: unknown name"),
        ({"": "tea"}, None, "unknown name"),
        ({"limit": "many"}, None, "limit: Input should be a valid number"),
    ],
)
def test_bad_arguments_never_run_with_defaults(call, arguments, stop_reason, told):
    ran = []

    def search(query: str = "everything", limit: float = 5):
        ran.append(query)

    status, text = call(search, arguments, stop_reason)
    assert (status, ran) == ("error", [])
    assert told in text


@pytest.mark.parametrize(
    ("hint", "sent", "got"),
    [
        (dict, '{"city": "Oslo"}', {"city": "Oslo"}),
        (dict | None, json.dumps('{"city": "Oslo"}'), {"city": "Oslo"}),
        (list[int] | None, "null", None),
        (dict[str, list[int]], '{"a": "[1]"}', {"a": [1]}),
        (tuple[str, list[int]], ["[1]", "[1]"], ["[1]", [1]]),
        (list[Leg], ['{"day": "2027-01-02", "seat": "window"}'], [{"day": "2027-01-02", "seat": "window"}]),
        (str | dict, "{}", "{}"),
        (Any, "[1]", "[1]"),
        (dict, {"a": "[1]"}, {"a": "[1]"}),
    ],
)
def test_json_in_a_string_is_decoded_only_where_no_string_fits(call, hint, sent, got):
    def take(value: hint):
        return [value]

    assert call(take, {"value": sent}) == ("success", json.dumps([got]))


@pytest.mark.parametrize("sent", ["{broken", "[1]", '{"a": NaN}', "[" * 5000])
def test_a_string_that_holds_no_object_is_refused(call, sent):
    def take(filters: dict): ...

    status, text = call(take, {"filters": sent})
    assert status == "error"
    assert "filters: Input should be a valid dictionary" in text


def test_hooks_judge_the_decoded_input(call):
    seen = []

    class Guard:
        def register_hooks(self, registry):
            registry.add_callback(BeforeToolCallEvent, lambda event: seen.append(event.tool_use["input"]))

    def remove(paths: list[str]): ...

    call(remove, {"paths": '["a"]'}, hooks=[Guard()])
    assert seen == [{"paths": ["a"]}]


def test_a_string_in_annotated_describes_the_parameter():
    @tool
    def pay(price: Annotated[int, "In cents."], tip: Annotated[int, "In cents."] | None = None):
        """Pays.

        Args:
            tip: For the driver.
        """

    properties = pay.tool_spec["inputSchema"]["json"]["properties"]
    assert [each["description"] for each in properties.values()] == ["In cents.", "For the driver. In cents."]
