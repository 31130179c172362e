import pytest

from sennit_cli.display import Display

SNAPSHOT = {"type": "MESSAGES_SNAPSHOT", "messages": []}
AGAIN = "(That was cut off. The answer starts again.)\n"


def said(text):
    deltas = [{"type": "TEXT_MESSAGE_CONTENT", "delta": character} for character in text]
    return [{"type": "TEXT_MESSAGE_START"}, *deltas]


def show(events, answer):
    display = Display()
    for event in events:
        display.event(event)
    display.end(
        {"status": "completed", "output": {"text": answer}}
        if answer
        else {"status": "failed", "output": None}
    )


@pytest.fixture(autouse=True)
def no_colour(monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "0")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("[bold]x[/nope] :smile:", "[bold]x[/nope] :smile:"),
        ("a\x1b[2J\x9b\x07\rb", r"a\x1b[2J\x9b\x07\rb"),
        ("a\u202eb\ud83d", r"a\u202eb\ud83d"),
        ("東京 مرحبا 👩\u200d🔬\r\nline two", "東京 مرحبا 👩\u200d🔬\nline two"),
        ("long " * 60 + "line", "long " * 60 + "line"),
    ],
    ids=["markup", "escapes", "direction", "scripts", "unwrapped"],
)
def test_text_stays_text(capsys, text, shown):
    call = [
        {"type": "TOOL_CALL_START", "toolCallName": text},
        {"type": "TOOL_CALL_ARGS", "delta": '{"city":"Zürich"}'},
        {"type": "TOOL_CALL_END"},
        {"type": "TOOL_CALL_RESULT", "content": text, "metadata": {"status": "error"}},
    ]
    show([event | {"toolCallId": "1"} for event in call] + said(text), text)
    assert (
        capsys.readouterr().out == f'> {shown} {{"city": "Zürich"}}\n! {shown} failed: {shown}\n\n{shown}\n\n'
    )


@pytest.mark.parametrize(
    ("events", "answer", "shown"),
    [
        ([*said("It r"), SNAPSHOT, *said("Sun.")], "Sun.", f"It r\n{AGAIN}\nSun.\n\n"),
        ([*said("Su"), SNAPSHOT], "Sun.", f"Su\n{AGAIN}\nSun.\n\n"),
        ([SNAPSHOT, *said("a\tb")], "a\tb", "a\tb\n\n"),
        ([*said("It r"), SNAPSHOT], None, "It r\n\n"),
        (said("Well."), '{"a":1}', 'Well.\nThe answer:\n\n{"a":1}\n\n'),
    ],
    ids=["retried", "stored before a crash", "nothing to retract", "failed", "structured"],
)
def test_the_last_text_is_the_stored_answer(capsys, events, answer, shown):
    show(events, answer)
    assert capsys.readouterr().out == shown


@pytest.mark.parametrize("events", [[], said("So far."), [*said("So far."), SNAPSHOT]])
def test_a_run_that_a_limit_stopped_shows_its_text_once(capsys, events):
    display = Display()
    for event in events:
        display.event(event)
    display.end({"status": "failed", "output": {"text": "So far."}})
    assert capsys.readouterr().out == "So far.\n\n"


def test_a_call_shows_its_node_and_its_exact_arguments(capsys):
    call = [
        {"type": "TOOL_CALL_START", "toolCallName": "pay", "metadata": {"node": "clerk"}},
        {"type": "TOOL_CALL_ARGS", "delta": '{"a":1234567890123456789,"b":1.0,"c":"x\u200b\u3164"}'},
        {"type": "TOOL_CALL_END"},
    ]
    show([event | {"toolCallId": "1"} for event in call], None)
    shown = r'> [clerk] pay {"a": 1234567890123456789, "b": 1.0, "c": "x\u200b\u3164"}'
    assert capsys.readouterr().out.strip() == shown
