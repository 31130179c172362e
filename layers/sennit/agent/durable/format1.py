"""Reads what format 1 stored. No other module knows its shapes.

Format 1 kept a session's messages one to an entry, and all else in its head. Those entries stay as they are, as the
start of the log. The head becomes a checkpoint, which the session's next writer appends.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

from sennit.errors import SessionError
from sennit.messages import Message, digest_of, dumps, to_json

Json = dict[str, Any]


def upgrade(
    head: Json, count: int, read: Callable[[int, int], list[str]], seed: list[Message], session_id: str
) -> list[str]:
    """The entries that make a log of this head and its `count` messages. The last is a checkpoint."""
    if "seeding" in head:
        return _finish_seeding(head, read(0, count), seed, session_id)
    start = head["window"]["start"]
    records = [_record("Checkpoint"), *_track(head, "", start, map(json.loads, read(start, count)))]
    ledger = head["ledger"]
    for path, nested in ledger["nested"].items():
        records += _track(nested, path, nested["progress"]["start"], nested["messages"])
    records += [_record("SpanChanged", key=key, span=span) for key, span in enumerate(ledger["spans"])]
    records += [_record("Answered", key=key, response=answer) for key, answer in ledger["answers"].items()]
    return [dumps([*records, _record("Worked", seconds=ledger["seconds"])])]


def question_id(run_id: str, path: str, name: str) -> str:
    """An open question keeps its id, which in format 1 says nothing of its reason or of who asked."""
    return digest_of(run_id, path, name)


def tokens_of_day(item: Json, day: str) -> int:
    """What an item of a caller's budget counted on that day."""
    return int(item["used"]) if item["sk"] == f"tokens#{day}" else 0


def _record(kind: str, **fields: Any) -> Json:
    return {"kind": kind, **fields}


def _track(kept: Json, path: str, first: int, messages: Any) -> Iterator[Json]:
    for index, message in enumerate(messages, first):
        yield _record("MessageAdded", path=path, index=index, message=message)
    for key, value in kept["state"].items():
        yield _record("StateChanged", owner=path, key=key, value=value)
    yield _record("WindowMoved", path=path, **kept["window"])
    if progress := kept["progress"]:
        fields = {
            "Began": ("id", "start", "digest"),
            "PromptHeld": ("prompt",),
            "Advanced": ("cycle", "misses", "stop_reason", "note", "output"),
            "Asked": ("interrupts",),
        }
        for kind, names in fields.items():
            yield _record(kind, path=path, **{name: progress[name] for name in names})
        yield _record("Recalled", path=path, memories=progress["recalled"])
        yield from (_record("CallChanged", path=path, key=k, call=v) for k, v in progress["calls"].items())
        yield from (_record("NodeChanged", path=path, key=k, node=v) for k, v in enumerate(progress["nodes"]))


def _finish_seeding(head: Json, stored: list[str], seed: list[Message], session_id: str) -> list[str]:
    """Its process died while it stored `messages=`. Part of a history must not pass for all of it."""
    given = [dumps(to_json(message)) for message in seed]
    if len(given) != head["seeding"] or given[: len(stored)] != stored:
        raise SessionError(
            f"Session {session_id} got only {len(stored)} of its first {head['seeding']} messages. "
            "Give the same messages= again, or delete the session."
        )
    whole = {key: value for key, value in head.items() if key != "seeding"}
    return given[len(stored) :] + upgrade(whole, len(given), lambda a, b: given[a:b], [], session_id)
