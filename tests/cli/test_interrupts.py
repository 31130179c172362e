import pytest

from sennit_cli.interrupts import describe, value_of


def test_an_approval_shows_all_of_its_input_and_hides_nothing():
    given = {"to": "Zoë\u200b\u202e\x9b2J\x1b[8m\n[bold]", "note": "x" * 5000}
    assert describe({"name": "approval", "reason": {"tool": "pay\nok", "input": given}}).split("\n") == [
        r"? The agent wants to call pay\nok with:",
        "  {",
        r'    "to": "Zoë\u200b\u202e\x9b2J\u001b[8m\n[bold]",',
        f'    "note": "{"x" * 5000}"',
        "  }",
    ]


def test_another_interrupt_shows_its_name_and_reason():
    assert describe({"name": "approval", "reason": "Sure?"}) == '? The agent asks (approval):\n  "Sure?"'


@pytest.mark.parametrize(("typed", "value"), [('{"n": 2}', {"n": 2}), ("blue", "blue"), ("NaN", "NaN")])
def test_an_answer_is_json_or_else_text(typed, value):
    assert value_of(typed) == value


def test_an_approval_names_its_node_and_keeps_numbers_and_blank_letters():
    given = [1234567890123456789, 1.0, -0.0, "a\u3164\ufe0f\u2800\U000e0100\xa0"]
    reason = {"tool": "pay", "input": given, "tool_use_id": "1"}
    title, *lines = describe({"name": "approval", "reason": reason}, {"1": "clerk"}).split("\n")
    assert title == "? The node clerk wants to call pay with:"
    assert (
        "".join("".join(lines).split())
        == r'[1234567890123456789,1.0,-0.0,"a\u3164\ufe0f\u2800\U000e0100\xa0"]'
    )
