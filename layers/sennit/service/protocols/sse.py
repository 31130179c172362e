"""Server-sent events in the format that API Gateway takes from a streaming function."""

import json
import time
from collections.abc import Iterable, Iterator

from sennit.service.runs.events.reader import Frame

KEEP_ALIVE_SECONDS = 15


def prelude(status: int, headers: dict[str, str]) -> bytes:
    """The status and headers, which API Gateway reads from the start of a streamed reply."""
    return json.dumps(
        {"statusCode": status, "headers": {"Cache-Control": "no-store", **headers}}
    ).encode() + bytes(8)


def encode(frames: Iterable[Frame | None]) -> Iterator[bytes]:
    """Proxies drop a silent connection, so a pause gets a comment now and then."""
    last_sent = time.monotonic()
    for frame in frames:
        if frame:
            position, event = frame
            # ASCII, because some clients also split lines at Unicode's separators.
            data = json.dumps(event, separators=(",", ":"))
            yield f"id: {position[0]}.{position[1]}\ndata: {data}\n\n".encode()
        elif time.monotonic() - last_sent >= KEEP_ALIVE_SECONDS:
            yield b": keep-alive\n\n"
        else:
            continue
        last_sent = time.monotonic()
