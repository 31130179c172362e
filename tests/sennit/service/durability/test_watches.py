"""Every accepted run is watched until it has been announced, however long that takes."""

import json
import os
import signal
import time


def make_older(messages, seconds):
    for message in messages:
        message.sent_timestamp = int((time.time() - seconds) * 1000)


def announcements(served, meanwhile=lambda request: None):
    """Collects the run and the status of each. `meanwhile` is shown every request before it is carried out."""
    told = set()

    def intercept(request, proceed):
        meanwhile(request)
        if request.operation == "PutEvents":
            detail = json.loads(request.params["Entries"][0]["Detail"])
            told.add((detail["run_id"], detail["status"]))
        return proceed()

    served.stack.aws.intercept = intercept
    return told


def test_a_watch_whose_run_never_appears_is_dropped_once_no_function_can_still_commit_it(served, customer):
    aws, url = served.stack.aws, served.stack.queue_urls["watch"]
    with aws.lock:
        for run_id in ("old", "young"):
            aws.call(
                "sqs", "SendMessage", QueueUrl=url, MessageBody=json.dumps({"run": run_id, "stretch": 0})
            )
        make_older(customer.watches("old"), 961)
        [young] = customer.watches("young")

    served.until(lambda: not customer.watches("old") and young.approximate_receive_count >= 2)


def test_a_request_that_commits_minutes_after_its_watch_and_dies_is_recovered(served, customer):
    late = []

    def intercept(request, proceed):
        if request.operation != "TransactWriteItems" or not customer.sent(request) or late:
            return proceed()
        late.extend(customer.watches())
        make_older(late, 600)
        served.until(lambda: late[0].visible_at > (time.time() + 60) * 1000)  # It found no run, and rests.
        proceed()
        os.kill(request.pid, signal.SIGKILL)

    served.stack.aws.intercept = intercept
    assert customer.start(customer.call("work", name="once")).status_code >= 500
    assert customer.watches() == late
    with served.stack.aws.lock:
        late[0].change_visibility(0)  # Its rest is over.

    assert customer.api.results(customer.settled()) == [("success", "receipt-once")]
    customer.until(lambda: any("announced_0" in item for item in customer.stored()))


def test_a_long_run_that_asks_just_as_its_watch_looks_is_announced(served, customer, tmp_path):
    sign = tmp_path / "sign"

    def between_the_watchs_reads(request):
        reads_head = request.operation == "GetItem" and request.params["Key"]["sk"]["S"] == "head"
        knows_its_age = watch.approximate_receive_count > looks
        if (
            reads_head
            and knows_its_age
            and customer.sent(request)
            and served.functions[request.pid] == "watch"
        ):
            sign.touch()
            served.until(lambda: customer.head().get("interrupted") == "1")

    customer.start(customer.call("work_until", name="first", sign=str(sign)) + customer.call("charge"))
    customer.until(customer.effects)
    with served.stack.aws.lock:
        [watch] = customer.watches()
        make_older([watch], 1000)
        looks = watch.approximate_receive_count
        told = announcements(served, between_the_watchs_reads)

    served.until(lambda: not customer.watches())
    assert (customer.run_id, "interrupted") in told


def test_a_run_that_is_cancelled_after_long_in_the_queue_behind_a_question_is_announced(
    served, customer, tmp_path
):
    sign, told = tmp_path / "sign", announcements(served)
    customer.start(customer.call("work_until", name="first", sign=str(sign)) + customer.call("charge"))
    behind = customer.start("Hi.", "second").json()["id"]
    sign.touch()
    assert customer.settled()["status"] == "interrupted"
    make_older(customer.watches(behind), 1000)
    served.until(lambda: not customer.watches(behind))

    assert customer.cancel(behind).json()["status"] == "cancelled"

    served.until(lambda: not customer.watches(behind))
    assert (behind, "cancelled") in told
