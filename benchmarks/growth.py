"""How DynamoDB's bill grows with a run: units by its published rules, indexes included, with default settings."""

import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import requests

from benchmarks.cost import Meter
from sennit.service.settings import Settings
from sennit_cli.local import LocalStack
from sennit_cli.local.aws_request import AwsRequest
from sennit_cli.local.loopback import Reply as AwsReply
from sennit_cli.standins.bedrock import Reply, tool_use
from sennit_cli.standins.replies import DELTA_LENGTH

STREAMED, WAITED = "/v1/runs/stream", "/v1/runs"
HERE = Path(__file__).resolve().parent


class Bill(NamedTuple):
    """What one run used, from its request to its announcement."""

    writes: float
    reads: float
    copies: int
    """How often the most written of its tools' results was sent to the table or the bucket."""


class Row(NamedTuple):
    what: str
    measured: float
    at_most: float


def bill(
    stack: LocalStack, script: Sequence[Any], path: str = STREAMED, delay: float = 0, **body: Any
) -> Bill:
    """Of a run that gets these replies, with `delay` seconds before each of their pieces."""
    meter, copies, logged = Meter(stack), Counter[bytes](), len(stack.logs)

    def note(request: AwsRequest, proceed: Callable[[], AwsReply]) -> AwsReply:
        copies.update(re.findall(rb"<result \d+>", request.body))
        return meter.request(request, proceed)

    stack.bedrock.script.extend(script)
    stack.aws.intercept, stack.bedrock.delay = note, delay
    requests.post(stack.url + path, json={"input": "Go.", **body}, timeout=120).raise_for_status()
    give_up = time.monotonic() + 60
    while not any('"RunsCompleted"' in line for line in stack.logs[logged:]):
        if time.monotonic() > give_up:
            raise SystemExit("The run did not complete.")
        time.sleep(0.1)
    time.sleep(0.5)  # The watch is still marking it as announced.
    stack.aws.intercept, stack.bedrock.delay = None, 0
    units = meter.used
    return Bill(units["DynamoDB write units"], units["DynamoDB read units"], max(copies.values(), default=0))


def fetches(first: int, count: int, size: int) -> Reply:
    return Reply([tool_use("fetch", {"number": n, "size": size}) for n in range(first, first + count)])


def pieces(count: int) -> str:
    """Text that the stand-in streams in that many tokens, each three times as long as a real one."""
    return "word " * (count * DELTA_LENGTH // 5)


def rows(stack: LocalStack) -> Iterator[Row]:
    """Each figure, as soon as it is measured."""
    for name, path in (("streamed", STREAMED), ("waited for", WAITED)):
        # Every reply writes for its whole two seconds, so that no batch of events is empty.
        talking = [Reply([pieces(18), tool_use("fetch", {"number": n, "size": 100})]) for n in range(2)]
        used = bill(stack, [*talking, pieces(20)], path, delay=0.1)
        yield Row(f"Write units: 3 model calls of 2 s and two small tools, {name}", used.writes, 60)
    yield Row("Write units: 1,000 tokens over 20 s", bill(stack, [pieces(1000)], delay=0.02).writes, 120)

    few, many = (bill(stack, [*(fetches(n, 1, 1500) for n in range(count)), "Done."]) for count in (4, 40))
    yield Row("Write units: 40 cycles with results of 1.5 KB", many.writes, 600)
    yield Row("The same, over 4 cycles", many.writes / few.writes, 10)

    for size in (100, 10_000):
        few, many = (bill(stack, [fetches(0, count, size), "Done."]) for count in (20, 200))
        yield Row(f"200 parallel calls over 20, with results of {size:,} bytes", many.writes / few.writes, 10)
    yield Row("Copies that are written of each of those results", many.copies, 2)

    for when in ("a new session", "its next run"):
        plain, stateful = (
            bill(stack, [pieces(100)], delay=0.1, agent=name, session_id=name)
            for name in ("plain", "stateful")
        )
        yield Row(
            f"A 10 s answer with 90 KB of state, over none: {when}", stateful.writes / plain.writes, 1.2
        )

    waiting = bill(stack, [pieces(100)], WAITED, delay=0.1, input="word " * 18_000)
    yield Row("Read units: a caller who waits 10 s, with a prompt of 90 KB", waiting.reads, 80)


def local_stack() -> LocalStack:
    return LocalStack(
        HERE.parent, settings=Settings(), agents=HERE / "contest" / "growth_agents.py", secrets={}
    )


if __name__ == "__main__":
    missed = False
    with local_stack() as running:
        for row in rows(running):
            missed |= row.measured > row.at_most
            print(f"{row.what:75}{row.measured:8.2f}  at most {row.at_most:g}", flush=True)
    sys.exit(missed)
