"""Events are stored in batches beside their run, and expire. An event's position is its epoch and sequence number."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress

from sennit.messages import Event, dumps
from sennit.service.layout import EVENT_DAYS, EVENT_PREFIX, TTL_ATTRIBUTE
from sennit.service.store.deployment import deployment
from sennit.service.store.records import Run, run_key, session_pk
from sennit.session.bodies import Bodies, MissingBody
from sennit.session.table import Write

Position = tuple[int, int]

END = 999_999_999
"""The sequence number of a stretch's last event, which whoever ends the stretch can name without having counted."""


def expiry() -> int:
    return int(time.time()) + EVENT_DAYS * 86_400


def batch(run: Run, first: int, events: list[Event], expires: int) -> Write:
    item = {"body": _bodies(run).put(dumps(events)), TTL_ATTRIBUTE: expires}
    return deployment().table.put((run_key(run.id)[0], _sort_key((run.epoch, first))), item)


def read(run: Run, start: Position) -> Iterator[tuple[Position, Event]]:
    """The batches that begin at `start` or later."""
    for item in deployment().table.query(run_key(run.id)[0], _sort_key(start), "events$"):
        if item[TTL_ATTRIBUTE] > time.time():  # DynamoDB deletes days late, and in any order.
            _, epoch, first = item["sk"].split("#")
            with suppress(MissingBody):
                events = json.loads(_bodies(run).get(item["body"]))
                yield from (
                    ((int(epoch), sequence), event) for sequence, event in enumerate(events, int(first))
                )


def _sort_key(position: Position) -> str:
    return f"events#{position[0]:06}#{position[1]:010}"


def _bodies(run: Run) -> Bodies:
    return deployment().bodies(session_pk(run.caller, run.session_id), EVENT_PREFIX)
