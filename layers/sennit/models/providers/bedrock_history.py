"""Writes the conversation into Bedrock's request body directly, which is faster than botocore's serialiser.

botocore would walk every message in Python in every cycle, only to put its bytes in base64.
"""

import base64
import json
from typing import Any


def write_history_directly(client: Any) -> None:
    """Sets a client up to do so. Agents share clients, so doing it twice is harmless."""
    for operation in ("Converse", "ConverseStream"):
        for moment, handler in (("before-parameter-build", _set_aside), ("before-call", _put_back)):
            event = f"{moment}.bedrock-runtime.{operation}"
            client.meta.events.register_last(event, handler, unique_id=f"sennit-{event}")


def _set_aside(params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
    if "messages" in params:
        context["sennit_history"] = {"messages": params.pop("messages")}


def _put_back(params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
    body = json.loads(params["body"]) | context.get("sennit_history", {})
    params["body"] = json.dumps(body, default=lambda data: base64.b64encode(data).decode()).encode()
