"""A session's log in the table: an item for each entry, which also says how many messages there are by then.

An entry is put on the condition that its index is free, and no transaction guards it. So whoever takes a session
from its holder, or has news for it, fills the next index. The holder's next put then fails, and it looks at the head.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from sennit.messages import Message
from sennit.service.store.deployment import deployment
from sennit.service.store.records import Run, Session
from sennit.serving import RunState, format1, messages_in
from sennit.session.table import Item, Write

_LAST = 10**10 - 1


class End(NamedTuple):
    """Where a log ends."""

    entries: int = 0
    messages: int = 0


@dataclass
class Stored:
    """A log from its latest checkpoint on."""

    entries: list[str]
    end: End
    unwritten: list[str] = field(default_factory=list)
    """What its next writer must append first: the checkpoint that a head in format 1 becomes."""


def read(session: Session) -> Stored:
    """What a run needs in order to go on."""
    if session.format == 1:
        head = json.loads(session.bodies.get(session.body)) if session.body else None
        upgrade = (
            format1.upgrade(head, session.count, partial(entries, session), [], session.id) if head else []
        )
        return Stored(upgrade, End(session.count, session.count), upgrade)
    items = list(_items(session, session.checkpoint))
    return Stored(
        session.bodies.get_all([item["body"] for item in items]), _end_at(items[-1]) if items else End()
    )


def state_of(run: Run, session: Session) -> RunState:
    """How far a run has come."""
    return RunState(run.id, read(session).entries if run.leg else ())


def entries(session: Session, start: int = 0, stop: int = _LAST) -> list[str]:
    """Those from `start` up to `stop`."""
    return session.bodies.get_all(
        [item["body"] for item in _items(session, start, stop - 1)] if start < stop else []
    )


def end_of(session: Session) -> End:
    """Where the log ends just now."""
    last = next(_items(session, 0, ScanIndexForward=False, Limit=1), None)
    return _end_at(last) if last else End()


def put(session: Session, index: int, held: str, messages: int, writer: str) -> Write:
    """Appends an entry. Its own writer may send it again, not knowing whether it has landed."""
    item, free = (
        {"body": held, "count": messages, "writer": writer},
        "attribute_not_exists(#pk) OR #writer = :writer",
    )
    return deployment().table.put(session.bodies.entry_key(index), item, free, writer=writer)


def message_count(session: Session) -> int:
    """How many messages it has just now."""
    return end_of(session).messages if session.lease else session.count


def messages(session: Session, start: int) -> Iterator[Message]:
    """From the one with that index on, as JSON. They are read as they are needed."""
    before = _end_before(session, start)
    texts = (session.bodies.get(item["body"]) for item in _items(session, before.entries))
    return (message for index, message in messages_in(texts, before.messages) if index >= start)


def _end_before(session: Session, count: int) -> End:
    """The longest start of the log that has fewer than `count` messages, by bisection."""
    low, high = End(), end_of(session).entries if count else 0
    while low.entries < high:
        middle = (low.entries + high) // 2
        item = deployment().table.get(session.bodies.entry_key(middle))
        if item and _end_at(item).messages < count:
            low = _end_at(item)
        else:
            high = middle
    return low


def _items(session: Session, first: int, last: int = _LAST, **options: Any) -> Iterator[Item]:
    bodies = session.bodies
    return deployment().table.query(*bodies.entry_key(first), bodies.entry_key(last)[1], **options)


def _end_at(item: Item) -> End:
    entries = int(item["sk"].rpartition("#")[2]) + 1
    return End(entries, item.get("count", entries))  # Bare messages come first, and need no count.
