"""What a call spent, its nested agents included."""

from collections import defaultdict
from typing import Any

from sennit.agent.durable.progress import Span, SpanStatus

USAGE = ("inputTokens", "outputTokens", "totalTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
_SHOWN = ("kind", "name", "status", "usage", "first_token", "id", "index")


class Metrics:
    """The tokens and time of a call, with those of its nested agents."""

    def __init__(self, spans: list[Span], seconds: float) -> None:
        self.spans = list(spans)
        """Every model call, tool call and node, in the order of their start."""
        self.total_duration = seconds

    @property
    def accumulated_usage(self) -> dict[str, int]:
        """Tokens by kind. `inputTokens` leaves out the cached ones, and `totalTokens` includes them."""
        return {name: sum(span.usage[name] for span in self.spans if span.usage) for name in USAGE}

    def get_summary(self) -> dict[str, Any]:
        """Cycles, seconds, tokens, each cycle's timings and each tool's counts, as JSON."""
        traces = self._traces()
        cycles = sum(span.kind == "model" and span.status is SpanStatus.SUCCESS for span in self.spans)
        return {
            "total_cycles": cycles,
            "total_duration": self.total_duration,
            "average_cycle_time": round(self.total_duration / cycles, 4) if cycles else 0,
            "accumulated_usage": self.accumulated_usage,
            "traces": traces,
            "tool_usage": self._tool_usage(),
        }

    def _traces(self) -> list[dict[str, Any]]:
        groups: dict[tuple[str, Any], list[Span]] = defaultdict(list)
        for position, span in enumerate(self.spans):
            groups[span.path, -1 - position if span.kind == "node" else span.cycle].append(span)
        traces = []
        for (path, cycle), spans in groups.items():
            start = min(span.start for span in spans)
            trace = {
                "name": f"Cycle {cycle}" if cycle >= 0 else spans[0].name,
                "kind": "cycle" if cycle >= 0 else "node",
                "agent": spans[0].agent,
                "path": path,
                "start_time": start,
                "duration": round(max(span.start + span.seconds for span in spans) - start, 4),
            }
            traces.append(
                trace
                | (
                    {"children": [_child(span) for span in spans]}
                    if cycle >= 0
                    else _child(spans[0]) | {"children": []}
                )
            )
        return traces

    def _tool_usage(self) -> dict[str, Any]:
        by_tool: dict[str, list[Span]] = defaultdict(list)
        for span in self.spans:
            if span.kind == "tool" and span.status in (SpanStatus.SUCCESS, SpanStatus.ERROR):
                by_tool[span.name].append(span)
        return {name: {"execution_stats": _stats(spans)} for name, spans in by_tool.items()}


def _child(span: Span) -> dict[str, Any]:
    details = {key: value for key, value in span._asdict().items() if key in _SHOWN and value is not None}
    details["status"] = span.status.value
    return {**details, "start_time": span.start, "duration": span.seconds}


def _stats(spans: list[Span]) -> dict[str, float]:
    successes = sum(span.status is SpanStatus.SUCCESS for span in spans)
    seconds = sum(span.seconds for span in spans)
    return {
        "call_count": len(spans),
        "success_count": successes,
        "error_count": len(spans) - successes,
        "total_time": round(seconds, 4),
        "average_time": round(seconds / len(spans), 4),
        "success_rate": successes / len(spans),
    }
