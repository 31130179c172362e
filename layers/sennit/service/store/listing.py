"""Pages of runs, sessions and messages. Each stays below Lambda's 6 MB for a reply."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from sennit.service.layout import INDEXES
from sennit.service.store import keys, log
from sennit.service.store.deployment import deployment
from sennit.service.store.oversize import within_a_reply
from sennit.service.store.records import Run, Session
from sennit.service.telemetry.logs import log_exception
from sennit.session.bodies import MissingBody
from sennit.session.table import Item, Key, decode, encode

Page = dict[str, Any]
RunView = Callable[[Run], dict[str, Any]]

EVERYBODY = "*"
_PAGE_BYTES = 2_000_000  # Lambda's reply holds the page as a string, and escaping may double it.
_END = "~"  # Sorts after every timestamp.


def runs(caller: str, cursor: str | None, limit: int, view: RunView) -> Page:
    """A caller's runs, or everybody's, newest first."""
    return _items(_from_index("runs", caller, cursor, limit), limit, partial(_listed_run, view))


def sessions(caller: str, cursor: str | None, limit: int) -> Page:
    """A caller's sessions, or everybody's, the most recently used first."""
    return _items(_from_index("sessions", caller, cursor, limit), limit, lambda item: Session.of(item).view())


def runs_of(session: Session, cursor: str | None, limit: int, view: RunView) -> Page:
    """One session's runs, newest first."""
    pk, first = session.bodies.key(keys.POINTERS)
    last = first + (cursor or _END)
    found = deployment().table.query(pk, first, last, ScanIndexForward=False, Limit=limit + 2)
    listed = (
        (keys.run_key(item["run"]), item["sk"].removeprefix(first)) for item in found if item["sk"] != last
    )
    return _items(list(islice(listed, limit + 1)), limit, partial(_listed_run, view))


def messages(session: Session, start: int, limit: int) -> Page:
    """A session's messages, oldest first."""
    count = log.message_count(session)
    found = islice(log.messages(session, start), max(min(limit, count - start), 0)) if start < count else ()
    items = _fitting(map(within_a_reply, found))
    return {"items": items, "next": str(start + len(items)) if items and start + len(items) < count else None}


def _listed_run(view: RunView, item: Item) -> dict[str, Any]:
    run = Run.of(item)
    try:
        return view(run)
    except MissingBody as error:  # One run must not spoil the list.
        log_exception("result not found", error)
        return view(replace(run, result='{"shortened":true}'))


def _from_index(kind: str, caller: str, cursor: str | None, limit: int) -> list[tuple[Key, str]]:
    table, index = deployment().table, "by_kind" if caller == EVERYBODY else "by_caller"
    page = table.client.query(
        TableName=table.name,
        IndexName=index,
        KeyConditionExpression=f"{INDEXES[index][0]} = :list AND listed_at < :cursor",
        ExpressionAttributeValues=encode(
            {
                ":list": kind if caller == EVERYBODY else keys.list_name(kind, caller),
                ":cursor": cursor or _END,
            }
        ),
        ScanIndexForward=False,
        Limit=limit + 1,
    )
    return [((item["pk"], item["sk"]), item["listed_at"]) for item in map(decode, page["Items"])]


def _items(listed: list[tuple[Key, str]], limit: int, view: Callable[[Item], dict[str, Any]]) -> Page:
    """`listed` has keys with their cursors, and one more than the limit if there are more."""
    cursors = dict(listed[:limit])
    found = deployment().table.get_many(list(cursors))
    items = _fitting(map(view, found))
    if len(items) < len(found):
        last = found[len(items) - 1]
        return {"items": items, "next": cursors[last["pk"], last["sk"]]}
    return {"items": items, "next": listed[limit - 1][1] if len(listed) > limit else None}


def _fitting(values: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    items: list[dict[str, Any]] = []
    size = 0
    for value in values:
        size += len(json.dumps(value))
        if items and size > _PAGE_BYTES:
            break
        items.append(value)
    return items
