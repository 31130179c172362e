"""A tool's progress as a run's caller may get it. A generator can yield any object, with a secret in it too."""

from sennit.messages import Event, text_of
from sennit.tools.results import result_of

_CHARACTERS = 2000


def for_a_caller(event: Event) -> Event:
    """The event, with any progress in it as a short, redacted text. A hook may have added to the call's input."""
    if "event" in event:
        return {**event, "event": for_a_caller(event["event"])}
    if not (progress := event.get("tool_stream_event")):
        return event
    use = {key: progress["tool_use"][key] for key in ("toolUseId", "name")}
    text = text_of(result_of(use["toolUseId"], progress["data"]))[:_CHARACTERS]
    return {**event, "tool_stream_event": {"tool_use": use, "data": text}}
