"""The figures that are counts and not times. Tests hold them too."""

import json
import tempfile
import threading
import time
import zipfile
from pathlib import Path
from typing import Any

import requests

from benchmarks.contest.model import obey
from sennit import Agent, tool
from sennit.models import BedrockModel
from sennit_cli.local import LocalStack
from sennit_cli.local.aws_request import AwsRequest
from sennit_cli.standins.bedrock import BedrockStandIn


def streamed(stack: LocalStack, prompt: str, session_id: str) -> None:
    reply = requests.post(
        f"{stack.url}/v1/runs/stream", json={"input": prompt, "session_id": session_id}, timeout=120
    )
    assert '"status":"completed"' in reply.text, reply.text[-500:]


def aws_calls(stack: LocalStack, stored: int) -> tuple[int, int]:
    """For a one-tool turn on a session of `stored` messages: the calls that it waits for, and how many
    of them lie in a row before the model is asked."""
    session_id, left = f"stored-{stored}", stored
    while left:  # A turn is two messages, and two more for each tool.
        streamed(stack, f"tools {min(left, 80) // 2 - 1}", session_id)
        left -= min(left, 80)
    asked = len(stack.bedrock.requests)
    calls: list[int] = []
    """For each call, how many calls in a row end with it; 0 once the model has been asked."""
    finished, lock = [0], threading.Lock()

    def note(request: AwsRequest, proceed: Any) -> Any:
        if request.pid not in stack.processes("stream") or _is_off_the_path(request):
            return proceed()
        with lock:
            depth = max(finished) + 1 if len(stack.bedrock.requests) == asked else 0
            calls.append(depth)
        time.sleep(0.25 if depth else 0)  # So that calls which are made side by side are seen to overlap.
        reply = proceed()
        finished.append(depth)
        return reply

    stack.aws.intercept = note
    try:
        streamed(stack, "tools 1", session_id)
    finally:
        stack.aws.intercept = None
    assert len(stack.bedrock.requests[-1]["messages"]) == stored + 3
    return len(calls), max(calls)


def _is_off_the_path(request: AwsRequest) -> bool:
    """A heartbeat, or a batch of events."""
    is_events = "events#" in request.params.get("Item", {}).get("sk", {}).get("S", "")
    return is_events or request.params.get("UpdateExpression") == "SET #lease_until = :new_lease_until"


def cached_share(turns: int = 50) -> float:
    """The share of all input that lies before a cache point and was sent before an earlier cache point, unchanged.

    The results are large enough to make the default window move.
    """

    @tool
    def look_up(city: str) -> str:
        return f"It is mild in {city}. " * 500

    with BedrockStandIn() as bedrock:
        obey(bedrock)
        model = BedrockModel(endpoint_url=bedrock.url)
        agent = Agent(model, [look_up], system_prompt="You look things up.", callback_handler=None)
        for turn in range(turns):
            agent(f"tools 1 in turn {turn}")
    assert len(bedrock.requests[-1]["messages"]) < 4 * turns - 1, "The window never moved."

    cached: set[int] = set()
    total = reused = 0
    for request in bedrock.requests:
        blocks = [
            request["toolConfig"],
            *request["system"],
            *(b for m in request["messages"] for b in m["content"]),
        ]
        prefix = size = longest = hit = 0
        marked = set()
        for block in blocks:
            if "cachePoint" in block:
                marked.add(prefix)
                hit = longest
                continue
            text = json.dumps(block)
            prefix, size = hash((prefix, text)), size + len(text)
            longest = size if prefix in cached else longest
        cached |= marked
        total, reused = total + size, reused + hit
    return reused / total


def zipped_megabytes(folder: Path) -> float:
    with tempfile.TemporaryFile() as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in folder.rglob("*"):
                if path.is_file():
                    archive.write(path, path.relative_to(folder))
        return file.tell() / 1e6
