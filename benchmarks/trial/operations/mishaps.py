"""What happens to the service and not by a caller's wish: deploys, deaths, conflicts and outages."""

import os
import re
import signal
import threading
import time
from contextlib import suppress
from random import Random

from benchmarks.trial.wire import Proceed, Trap
from benchmarks.trial.world import LEASE_SECONDS, World
from sennit_cli.local.aws_request import AwsRequest
from sennit_cli.local.loopback import Reply
from sennit_cli.standins.bedrock import Failure

_WRITES = ("TransactWriteItems", "PutItem", "UpdateItem", "BatchWriteItem", "SendMessage")


def redeploy(world: World, chance: Random) -> None:
    """New processes get other system prompts, while the old ones finish what they do."""
    (world.folder / "release").write_text(str(chance.randrange(10**6)))
    world.stack.reload()


def kill_a_holder(world: World, chance: Random) -> None:
    """Kills a process as it writes a step of its run, or a little later, when it is in a tool or a model call."""
    _strike(world, chance, "kills of a run's holder", signal.SIGKILL)


def freeze_a_holder(world: World, chance: Random) -> None:
    """Stops a process for longer than its lease, and lets it go on when another may have its run."""
    _strike(world, chance, "freezes", signal.SIGSTOP)


def kill_a_writer(world: World, chance: Random) -> None:
    """Kills whichever function next changes something, just before or after the change."""
    lands = chance.random() < 0.5

    def spring(request: AwsRequest, proceed: Proceed) -> None:
        if lands:
            proceed()
        _signal(request, signal.SIGKILL)

    world.wire.lay(Trap("kills of any writer", _is_write, spring))


def conflict(world: World, chance: Random) -> None:
    """Cancels a transaction, as DynamoDB does when another has one of its items."""

    def spring(request: AwsRequest, proceed: Proceed) -> Reply:
        reasons = [{"Code": "None"} for _ in request.params["TransactItems"]]
        chance.choice(reasons)["Code"] = "TransactionConflict"
        return request.error("TransactionCanceledException", CancellationReasons=reasons)

    world.wire.lay(Trap("conflicts", lambda request: b'"TransactItems"' in request.body, spring))


def lose_a_reply(world: World, chance: Random) -> None:
    """A write lands, and its connection drops."""

    def spring(request: AwsRequest, proceed: Proceed) -> None:
        proceed()

    world.wire.lay(Trap("lost replies", _is_write, spring))


def model_outage(world: World, chance: Random) -> None:
    """For one caller's runs, and for longer than a process keeps trying."""
    failure = chance.choice(
        (Failure(429, "ThrottlingException"), Failure(503, "ServiceUnavailableException"))
    )
    world.model.outages[chance.choice(world.callers).number] = (
        time.monotonic() + chance.uniform(3, 5),
        failure,
    )


def s3_outage(world: World, chance: Random) -> None:
    world.wire.outages["s3"] = time.monotonic() + chance.uniform(1, 3)


def dynamodb_outage(world: World, chance: Random) -> None:
    """One in eight outlasts every lease."""
    world.wire.outages["dynamodb"] = time.monotonic() + chance.choices((0.5, LEASE_SECONDS + 1), (7, 1))[0]


def sqs_outage(world: World, chance: Random) -> None:
    world.wire.outages["sqs"] = time.monotonic() + chance.uniform(0.2, 1)


def _strike(world: World, chance: Random, name: str, how: signal.Signals) -> None:
    delay = chance.choice((None, 0, chance.uniform(0, 0.05)))

    def spring(request: AwsRequest, proceed: Proceed) -> Reply | None:
        if delay:
            threading.Timer(delay, _signal, [request, how]).start()
            return proceed()
        reply = None if delay is None else proceed()
        _signal(request, how)
        return reply

    world.wire.lay(Trap(name, _is_early_step, spring))


def _signal(request: AwsRequest, how: signal.Signals) -> None:
    assert request.pid
    with suppress(ProcessLookupError):
        os.kill(request.pid, how)
    if how is signal.SIGSTOP:
        threading.Timer(2 * LEASE_SECONDS, _signal, [request, signal.SIGCONT]).start()


def _is_write(request: AwsRequest) -> bool:
    return request.method == "PUT" or (request.service != "s3" and request.operation in _WRITES)


def _is_early_step(request: AwsRequest) -> bool:
    """A write to a log in a run's first two legs. A run whose process dies three times in a row is meant to fail."""
    return request.operation == "PutItem" and bool(re.search(rb'"writer": \{"S": "[12]\.', request.body))
