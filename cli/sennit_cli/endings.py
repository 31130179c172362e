"""Says why a run has no whole answer."""

from typing import Any

_WHOLE = ("end_turn", "stop_sequence", "tool_use", None)
_CUT_SHORT = {
    "max_tokens": "The answer is cut off at the model's limit. Raise the model's max_tokens.",
    "guardrail_intervened": "A guardrail stopped the answer.",
    "content_filtered": "The provider's content filter stopped the answer.",
}


def shortfall(run: dict[str, Any]) -> str | None:
    """A sentence, if the run failed or its answer was cut short. Operators also get the error's detail."""
    if error := run["error"]:
        detail = error.get("detail") or ""
        return f"{error['message']}\n{detail}" if detail not in error["message"] else str(error["message"])
    if run["status"] != "completed" or (reason := run["stop_reason"]) in _WHOLE:
        return None
    return _CUT_SHORT.get(reason, f"It stopped before its answer was complete ({reason}).")
