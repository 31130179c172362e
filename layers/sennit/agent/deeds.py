"""What nested agents have done, for whoever never gets their answer and might otherwise ask for it again."""

from typing import Any

from sennit.agent.durable.progress import SpanStatus, is_under
from sennit.agent.durable.records import Did
from sennit.agent.durable.replay import Ledger
from sennit.messages import dumps, text_of
from sennit.redaction import redact_value

_CHARACTERS = 200
_MOST_TOLD = 200


def deed(path: str, use: dict[str, Any], result: dict[str, Any]) -> Did:
    """A finished call in one short line."""
    given, got = dumps(redact_value(use["input"]))[:_CHARACTERS], text_of(result)[:_CHARACTERS]
    return Did(path, f"{use['name']} {given} gave {result['status']}: {dumps(got)}")


def deeds_under(ledger: Ledger, path: str) -> str:
    """A note on the calls of the agents that were nested at this path. Empty if there were none."""
    lines = [each.text for each in ledger.deeds if is_under(each.path, path)]
    cut_off = (SpanStatus.RUNNING, SpanStatus.LOST)
    lines += [
        f"{span.name} was cut off, and its outcome is unknown"
        for span in ledger.under(path)
        if span.kind == "tool" and span.status in cut_off and span.path != path
    ]
    if len(lines) > _MOST_TOLD:
        lines[:-_MOST_TOLD] = [f"{len(lines) - _MOST_TOLD} earlier calls"]
    preface = "Before it stopped, these tool calls were made. Do not have them repeated:"
    return "\n- ".join([preface, *lines]) if lines else ""


def with_deeds(result: dict[str, Any], ledger: Ledger, path: str) -> dict[str, Any]:
    """The result of the tool call at this path; if it is an error, with what its agents had done by then."""
    note = result["status"] == "error" and deeds_under(ledger, path)
    return {**result, "content": [*result["content"], {"text": f"\n{note}"}]} if note else result
