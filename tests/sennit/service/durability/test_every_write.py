"""Every fault at every write and send of a run. The points come from a clean run, so a new write is covered."""

import os
import signal
import threading
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

import pytest

from sennit.agent.tool_batch import UNKNOWN

READS = ("GetItem", "BatchGetItem", "Query", "Scan")
TIMED = ("renewal", "events", "meter")
"""Timers make these writes, so only the first of each is sure to come."""


class Point(NamedTuple):
    function: str
    resumed: bool
    kind: str
    nth: int


def kind_of(request):
    if request.service != "dynamodb":
        return f"{request.operation} {request.params.get('QueueUrl', '').rpartition('-')[2]}".strip()
    if request.operation == "TransactWriteItems":
        return "change"
    if request.params.get("UpdateExpression") == "SET #lease_until = :new_lease_until":
        return "renewal"
    name = (
        (request.params.get("Key") or request.params["Item"])["sk"]["S"].rpartition("/")[2].partition("#")[0]
    )
    return {"message": "journal", "events": "events", "slot": "meter"}.get(name, "change")


def kill(request):
    with suppress(ProcessLookupError):  # One watch process serves several cases.
        os.kill(request.pid, signal.SIGKILL)


def killed_before(request, proceed, attempt):
    kill(request)


def killed_after(request, proceed, attempt):
    proceed()
    kill(request)


def fails_for_good(request, proceed, attempt):
    return request.error("InternalServerError", 500)


def fails_once(request, proceed, attempt):
    return proceed() if attempt else request.error("InternalServerError", 500)


def reply_lost(request, proceed, attempt):
    """DynamoDB would know the retry by its token. moto does not, which is the harder case."""
    reply = proceed()
    return reply if attempt else None


def reply_lost_for_good(request, proceed, attempt):
    if not attempt:
        proceed()


def conflict(request, proceed, attempt):
    if attempt:
        return proceed()
    if request.operation != "TransactWriteItems":
        return request.error("TransactionConflictException")
    reasons = [{"Code": "TransactionConflict"}] + [{"Code": "None"}] * len(
        request.params["TransactItems"][1:]
    )
    return request.error("TransactionCanceledException", CancellationReasons=reasons)


KILLS = (killed_before, killed_after)
PASSING = (fails_once, reply_lost, conflict)
LASTING = (*KILLS, fails_for_good, reply_lost_for_good)


class Case:
    """Parallel tools, one of which waits for an approval, and faults at the given points."""

    def __init__(self, customer, faults, agent="graph", path="/v1/runs", approval=True):
        self.customer, self.faults, self.agent, self.path = customer, faults, agent, path
        self.points, self.attempts, self.recorded, self.announced = {}, Counter(), set(), set()
        self.stale_reads, self.lock = [], threading.Lock()
        self.tools = {"quick", "slow", "charge"} if approval else {"quick", "slow"}
        self.approval, self.resumed, self.conflicts = approval, False, {}

    def intercept(self, function, request, proceed):
        if request.operation in READS:
            reads = request.params.get("RequestItems", {"": request.params}).values()
            self.stale_reads += [read for read in reads if not read.get("ConsistentRead")]
            return proceed()

        def noting():
            reply = proceed()
            if reply.status == 200:
                self.recorded |= {name for name in self.tools if f"receipt-{name}".encode() in request.body}
                self.announced |= {entry["DetailType"] for entry in request.params.get("Entries", ())}
            return reply

        # botocore's retries share an id. Ours, after a conflict, share their items.
        call, items = request.headers["amz-sdk-invocation-id"], request.body
        resumed = self.resumed
        if function == "watch":  # It may get to the first announcement after the resume.
            resumed = b"Run Completed" in request.body or b"announced_1" in request.body
        with self.lock:
            if not (point := self.points.get(call) or self.conflicts.pop(items, None)):
                place = (function, resumed, kind_of(request))
                point = Point(*place, sum(seen[:3] == place for seen in self.attempts) + 1)
                if self.faults.get(point) is conflict:
                    self.conflicts[items] = point
            self.points[call] = point
            self.attempts[point] += 1
        fault = self.faults.get(point)
        return fault(request, noting, self.attempts[point] - 1) if fault else noting()

    def play(self):
        customer = self.customer
        outlast_timers = not self.faults or any(point.kind in TIMED for point in self.faults)
        prompt = (
            customer.call("work", name="quick")
            + customer.call("work", name="slow", seconds=1.5 if outlast_timers else 0.02)
            + (customer.call("charge") if self.approval else "")
        )
        accepted(lambda: customer.start(prompt, agent=self.agent, path=self.path))
        run = customer.settled()
        if self.approval:
            assert run["status"] == "interrupted", run["error"]
            assert "charge" not in customer.effects()
            self.resumed = True
            accepted(lambda: customer.approve(run, "answer"))
            run = customer.settled()
        with suppress(AssertionError):  # The checks say what is missing.
            customer.until(lambda: len(self.announced) > self.approval and not self.unfired(), 10)
        self.check(run)

    def unfired(self):
        return [point for point in self.faults if point not in self.attempts]

    def check(self, run):
        customer = self.customer
        assert not self.unfired(), self.unfired()
        assert (run["status"], run["stop_reason"]) == ("completed", "end_turn"), run["error"]
        assert self.announced == (
            {"Run Interrupted", "Run Completed"} if self.approval else {"Run Completed"}
        )
        assert customer.is_free()
        assert not self.stale_reads
        messages = customer.valid_transcript()
        assert len(messages) == (2 if self.agent == "graph" else 4)

        effects, answer = Counter(customer.effects()), run["output"]["text"]
        assert set(effects.values()) <= {1}
        with_result = {name for name in self.tools if f"receipt-{name}" in answer}
        assert self.recorded <= with_result <= effects.keys()
        assert answer.count(UNKNOWN) == len(self.tools) - len(with_result)
        if not {*KILLS, reply_lost_for_good} & set(self.faults.values()):
            assert with_result == self.tools
        if set(self.faults.values()) <= set(PASSING):
            assert [leg["cause"] for leg in run["legs"]] == ["start", "resume"][: 1 + self.approval]
        assert [leg["cause"] for leg in run["legs"]].count("resume") == self.approval


def accepted(request):
    """As a real caller does: again with the same key, but only if it was not accepted."""
    reply = request()
    if reply.status_code >= 500:
        reply = request()
    assert reply.ok, reply.text


def play_all(served, cases):
    """Side by side, because most of a case is waiting for a lease to expire."""
    playing = []

    def intercept(request, proceed):
        body = request.body.decode(errors="replace")
        for case in list(playing):
            if case.customer.run_id in body or case.customer.session in body:
                return case.intercept(served.functions[request.pid], request, proceed)
        return proceed()

    def play(case):
        playing.append(case)
        try:
            case.play()
        except Exception:
            faults = {point: fault.__name__ for point, fault in case.faults.items()}
            return f"{case.path} {faults}\n{traceback.format_exc(-1)}"
        finally:
            playing.remove(case)

    served.stack.aws.intercept = intercept
    with ThreadPoolExecutor(20) as pool:
        failures = [failure for failure in pool.map(play, cases) if failure]
    print(f"{len(cases)} runs, {sum(len(case.faults) for case in cases)} faults")
    if failures:
        pytest.fail(f"{len(failures)} of {len(cases)} cases:\n" + "\n".join(failures), pytrace=False)


def certain(case):
    """Its points, but for those that depend on timing. A watch sends work for any run that it finds queued."""
    points = [point for point in case.attempts if point.kind not in TIMED or point.nth == 1]
    return [point for point in points if (point.function, point.kind) != ("watch", "SendMessage work")]


def plans(points):
    """Each fault at each point. One that ends an invocation gets it to itself, but a run has several invocations."""
    by_invocation = defaultdict(list)
    for point in points:
        by_invocation[point.function, point.resumed].append(point)
    for fault in LASTING:
        for together in zip_longest(*by_invocation.values()):
            yield dict.fromkeys(filter(None, together), fault)
    yield dict.fromkeys(points, fails_once)
    yield {point: conflict for point in points if point.kind in ("change", "journal", *TIMED)}
    yield dict.fromkeys(points, reply_lost)


def test_a_graph_with_an_approval_survives_every_fault_at_every_write_and_send(served, customers):
    clean = Case(customers(), {})
    play_all(served, [clean])
    points = certain(clean)
    assert {point[:2] for point in points} == {
        (f, r) for f in ("api", "worker", "watch") for r in (False, True)
    }

    play_all(served, [Case(customers(), faults) for faults in plans(points)])


def test_a_streamed_run_and_its_recovery_survive_every_fault_at_every_write_and_send(served, customers):
    def case(faults):
        return Case(customers(), faults, agent="clerk", path="/v1/runs/stream", approval=False)

    # Only a crash shows recovery's own steps: the watch's send, and the takeover.
    crash = {Point("stream", False, "journal", 1): killed_after}
    recovery = [Point("watch", False, "SendMessage work", 1), Point("worker", False, "change", 1)]
    clean = case({})
    play_all(served, [clean])
    points = [point for point in certain(clean) if point.function == "stream"]
    assert {point.kind for point in points} >= {"SendMessage watch", "change", "journal", *TIMED}

    play_all(served, [*(case(crash | faults) for faults in plans(recovery)), *map(case, plans(points))])
