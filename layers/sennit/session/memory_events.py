"""The events of one AgentCore Memory session, and how text fits into their payloads."""

import base64
import json
import time
from collections.abc import Iterator
from typing import Any

from sennit import aws
from sennit.messages import text_of, well_formed
from sennit.session.entries import own_records
from sennit.session.session_manager import Head

Payload = list[dict[str, Any]]

_ITEM_BYTES = 96_000  # An item takes 100,000.
_ITEMS_PER_EVENT = 50
_ROLES = {"user": "USER", "assistant": "ASSISTANT"}


class MemoryEvents:
    """Lists, reads, creates and deletes the events of one session in AgentCore Memory."""

    def __init__(self, client: Any, memory_id: str, actor_id: str, session_id: str) -> None:
        self._client = client
        self._place = {"memoryId": memory_id, "actorId": actor_id, "sessionId": session_id}

    def marks(self) -> dict[str, dict[str, str]]:
        """Each event's metadata by its id, in no particular order."""
        pages = self._client.get_paginator("list_events").paginate(
            **self._place, includePayloads=False, PaginationConfig={"PageSize": 100}
        )
        return {
            event["eventId"]: {key: value["stringValue"] for key, value in event.get("metadata", {}).items()}
            for page in pages
            for event in page["events"]
        }

    def payload(self, event_id: str) -> Payload:
        return list(self._client.get_event(**self._place, eventId=event_id)["event"]["payload"])

    def create(self, payload: Payload, **marks: object) -> None:
        # botocore adds a clientToken and keeps it through its retries, so a lost reply makes no second event.
        metadata = {key: {"stringValue": str(value)} for key, value in marks.items()}
        self._client.create_event(
            **self._place, eventTimestamp=time.time(), payload=payload, metadata=metadata
        )

    def delete(self, event_id: str) -> None:
        try:
            self._client.delete_event(**self._place, eventId=event_id)
        except Exception as error:
            if aws.error_code(error) != "ResourceNotFoundException":
                raise


def pack(head: Head, messages: list[str]) -> list[Payload]:
    """Blobs are numbered strings of base64, which no reading as a document can change."""
    data = base64.b64encode(json.dumps([head.body, *messages], ensure_ascii=False).encode()).decode()
    pieces = _pieces(data, _ITEM_BYTES)
    items: Payload = [{"blob": f"{n}/{len(pieces)}:{piece}"} for n, piece in enumerate(pieces)]
    for entry in messages:
        items += (item for message in _for_extraction(entry) for item in _conversational(message))
    return [items[start : start + _ITEMS_PER_EVENT] for start in range(0, len(items), _ITEMS_PER_EVENT)]


def unpack(items: Payload) -> list[str]:
    """The head's body, then the messages."""
    pieces = dict(item["blob"].split(":") for item in items if "blob" in item)
    data = "".join(pieces[f"{n}/{len(pieces)}"] for n in range(len(pieces)))
    return list(json.loads(base64.b64decode(data, validate=True)))


def _for_extraction(entry: str) -> list[Any]:
    """The new messages of an entry, but none that a guardrail stopped: it must not come back as a memory."""
    records = own_records(entry) if entry.startswith(("[", "{")) else []
    if any(record["kind"] == "Checkpoint" for record in records):
        return []
    blocked = [index for record in records for index in record.get("blocked", ())]
    return [each["message"] for each in records if "message" in each and each.get("index") not in blocked]


def _conversational(message: Any) -> Iterator[dict[str, Any]]:
    if isinstance(message, dict) and message["role"] in _ROLES:
        for piece in _pieces(well_formed(text_of(message)), _ITEM_BYTES // 4):
            if piece.strip():
                yield {"conversational": {"role": _ROLES[message["role"]], "content": {"text": piece}}}


def _pieces(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(0, len(text), size)]
