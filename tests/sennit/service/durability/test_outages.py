"""DynamoDB fails for a while, and the process that has a run lives on."""

import threading
import time

import pytest

from tests.sennit.service.durability.conftest import LEASE_SECONDS


def has_expired(customer):
    return int(customer.head()["lease_until"]) < time.time() * 1000


@pytest.mark.slow
@pytest.mark.parametrize("fails", ["everything", "writes"])
def test_a_result_that_comes_in_an_outage_longer_than_the_lease_is_kept(served, customer, tmp_path, fails):
    """The watch reaches DynamoDB first, since the holder is between two attempts when the outage ends."""
    sign, is_down, holder, sent, looked = tmp_path / "sign", threading.Event(), set(), [], []

    def intercept(request, proceed):
        function = served.functions.get(request.pid)
        if function == "watch" and customer.sent(request):
            looked.append(request.operation)
            if request.operation == "SendMessage" and holder and has_expired(customer):
                # Work that is sent in the outage is already waiting when that ends.
                sent.append(0 if is_down.is_set() else request.params.get("DelaySeconds", 0))
        if request.service != "dynamodb" or (fails == "writes" and request.operation in ("GetItem", "Query")):
            return proceed()
        if is_down.is_set() and b"receipt-once" in request.body:
            holder.add(request.pid)
        # The holder comes first exactly if the work is held back for it, however busy this machine is.
        is_held_back = bool(sent) and min(sent) >= LEASE_SECONDS / 2
        is_late = not is_held_back if request.pid in holder else is_held_back and b":expired" in request.body
        return request.error("InternalServerError", 500) if is_down.is_set() or is_late else proceed()

    customer.start(customer.call("work_until", name="once", sign=str(sign)))
    customer.until(customer.effects)
    is_down.set()
    served.stack.aws.intercept = intercept
    sign.touch()
    customer.until(lambda: holder and has_expired(customer))
    looks = len(looked)
    customer.until(lambda: len(looked) > looks + 5)
    is_down.clear()

    run = customer.settled()

    assert customer.api.results(run) == [("success", "receipt-once")]
    assert [leg["cause"] for leg in run["legs"]] == ["start"]


@pytest.mark.slow
def test_a_large_prompt_is_kept_if_its_request_gives_up_on_a_commit_that_has_landed(served, customer):
    """DynamoDB answers only when the request's patience is over, and then that the run exists."""
    prompt, began = "雪" * 40_000 + "\n" + customer.call("work", name="once"), []

    def intercept(request, proceed):
        if served.functions.get(request.pid) == "watch":  # Or the run would be over by then.
            return request.error("InternalServerError", 500)
        if request.operation != "TransactWriteItems" or served.functions.get(request.pid) != "stream":
            return proceed()
        began.append(time.monotonic())
        reply = proceed()
        time.sleep(max(began[0] + 20.5 - time.monotonic(), 0))
        return reply

    served.stack.aws.intercept = intercept
    assert customer.start(prompt, path="/v1/runs/stream").status_code == 503
    served.stack.aws.intercept = None

    assert customer.settled()["status"] == "completed"
    assert customer.api.messages(customer.session)[0]["content"][0]["text"] == prompt
