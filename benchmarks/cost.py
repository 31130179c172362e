"""What 1,000 runs cost on AWS, without the model: requests, bytes and time counted on the local stack, at list prices.

Each run asks the weather agent one question in a new session. The model's stand-in pauses before each reply, because
functions are billed while they wait. DynamoDB's units are worked out from the items' sizes, by its published rules.
"""

import argparse
import json
import time
from collections import defaultdict
from collections.abc import Callable
from math import ceil
from pathlib import Path
from typing import Any
from unittest.mock import patch

import requests

from sennit.service import layout
from sennit.service.settings import Settings
from sennit_cli.local import LocalStack
from sennit_cli.local.aws_request import AwsRequest
from sennit_cli.local.function import LocalFunction
from sennit_cli.local.loopback import Reply

Item = dict[str, Any]
QUESTION = "What's the weather in Seattle?"
PATHS = {"waited for": "/v1/runs", "streamed": "/v1/runs/stream"}
PRICES = {
    "Lambda GB-seconds": 13.3334,
    "Lambda requests": 0.20,
    "DynamoDB write units": 0.625,
    "DynamoDB read units": 0.125,
    "API Gateway requests": 3.50,
    "SQS requests": 0.40,
    "EventBridge events": 1.00,
    "X-Ray traces": 5.00,
    "Log KB": 0.50 * 1e6 / 2**20,
}
"""Dollars a million in us-east-1, on arm64, without the free tier."""


def size(item: Item) -> int:
    """Counts a number as its digits, and a list or map as its JSON: both somewhat more than DynamoDB does."""
    values = [value for typed in item.values() for value in typed.values()]
    return sum(
        len((part if isinstance(part, str) else json.dumps(part)).encode()) for part in (*item, *values)
    )


def write_units(before: Item, after: Item, *, transactional: bool) -> int:
    """A unit for each KB of the larger version, twice in a transaction, and one a changed index entry."""

    def entries(item: Item) -> set[str]:
        indexes = [keys for keys in layout.INDEXES.values() if all(key in item for key in keys)]
        return {str([(key, item[key]) for key in keys]) for keys in indexes}

    units = max(1, ceil(max(size(before), size(after)) / 1024))
    return units * (2 if transactional else 1) + len(entries(before) ^ entries(after))


def read_units(items: list[Item]) -> int:
    """Of a consistent read, the dearer kind."""
    return max(1, ceil(sum(map(size, items)) / 4096))


class Meter:
    def __init__(self, stack: LocalStack) -> None:
        self.stack = stack
        self.used: dict[str, float] = defaultdict(float)

    def request(self, request: AwsRequest, proceed: Callable[[], Reply]) -> Reply:
        with self.stack.aws.lock:
            keys = _written_keys(request)
            before = list(map(self._item, keys))
            reply = proceed()
            if keys:
                transactional = request.operation == "TransactWriteItems"
                for old, new in zip(before, map(self._item, keys), strict=True):
                    self.used["DynamoDB write units"] += write_units(old, new, transactional=transactional)
            elif request.service == "dynamodb" and request.operation in ("GetItem", "Query"):
                found = json.loads(reply.body)
                self.used["DynamoDB read units"] += read_units(found.get("Items", [found.get("Item", {})]))
            elif request.operation == "BatchGetItem":
                (found,) = json.loads(reply.body)["Responses"].values()
                self.used["DynamoDB read units"] += sum(read_units([item]) for item in found)
            else:
                names = {"sqs": "SQS requests", "events": "EventBridge events"}
                self.used[names.get(request.service, f"{request.service} {request.operation}")] += 1
        return reply

    def invoked(self, name: str, seconds: float) -> None:
        spec = layout.FUNCTIONS[name]
        with self.stack.aws.lock:
            self.used["Lambda requests"] += 1
            self.used["Lambda GB-seconds"] += seconds * spec.memory_mb / 1024
            self.used["X-Ray traces"] += 1  # At most: X-Ray samples, and a worker may continue its caller's.
            if spec.queue:
                self.used["SQS requests"] += 2  # Lambda receives the batch, and deletes it.
            else:
                self.used["API Gateway requests"] += 1

    def _item(self, key: Item) -> Item:
        return dict(
            self.stack.aws.call("dynamodb", "GetItem", TableName=self.stack.table, Key=key).get("Item", {})
        )


def _written_keys(request: AwsRequest) -> list[Item]:
    match request.operation:
        case "TransactWriteItems":
            writes = [write for step in request.params["TransactItems"] for write in step.values()]
        case "BatchWriteItem":
            (steps,) = request.params["RequestItems"].values()
            writes = [write for step in steps for write in step.values()]
        case "PutItem" | "UpdateItem" | "DeleteItem":
            writes = [request.params]
        case _:
            writes = []
    items = [write.get("Key") or write["Item"] for write in writes]
    return [{name: item[name] for name in (layout.PARTITION_KEY, layout.SORT_KEY)} for item in items]


def measure(stack: LocalStack, paths: list[str]) -> dict[str, float]:
    """All that these runs use, until the last has been announced."""
    meter, invoke, logged = Meter(stack), LocalFunction.invoke, len(stack.logs)

    def timed(function: LocalFunction, *args: Any, **kwargs: Any) -> Any:
        began, result = time.monotonic(), invoke(function, *args, **kwargs)
        result.add_done_callback(lambda _: meter.invoked(function.name, time.monotonic() - began))
        return result

    stack.aws.intercept = meter.request
    with patch.object(LocalFunction, "invoke", timed):
        for path in paths:
            requests.post(stack.url + path, json={"input": QUESTION}, timeout=60).raise_for_status()
        give_up = time.monotonic() + 60
        while sum('"RunsCompleted"' in line for line in stack.logs[logged:]) < len(paths):
            if time.monotonic() > give_up:
                raise SystemExit("Not every run completed.")
            time.sleep(0.2)
        time.sleep(1)  # The last watch is still returning.
    meter.used["Log KB"] = sum(len(line.encode()) for line in stack.logs[logged:]) / 1024
    return meter.used


def main(runs: int, model_seconds: float) -> None:
    with LocalStack(Path(__file__).resolve().parents[1], settings=Settings(), secrets={}) as stack:
        measure(stack, list(PATHS.values()))  # Starts the processes.
        stack.bedrock.script.extend([lambda request: time.sleep(model_seconds)] * 100 * runs)
        for mode, path in PATHS.items():
            asked = len(stack.bedrock.requests)
            used = {name: amount / runs for name, amount in measure(stack, [path] * runs).items()}
            calls = (len(stack.bedrock.requests) - asked) / runs
            print(f"{mode}: the mean of {runs} runs, each with {calls:g} model calls of {model_seconds:g} s")
            dollars = {name: used.get(name, 0) * price / 1000 for name, price in PRICES.items()}
            for name in PRICES | used:
                cost = f"${dollars[name]:.4f}" if name in dollars else "not priced"
                print(f"  {name:24}{used.get(name, 0):8.1f} a run  {cost}")
            print(f"  1,000 runs: ${sum(dollars.values()):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="of each kind; default: 5")
    parser.add_argument("--model-seconds", type=float, default=2, help="for each model call; default: 2")
    given = parser.parse_args()
    main(given.runs, given.model_seconds)
