"""Sees each run to its end, whatever process dies, and then announces it.

A watch message is failed on purpose for as long as its run lives, so the queue brings it back every 15 seconds.
"""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from typing import Any

from sennit.service.runs.announcement import announce
from sennit.service.runs.ending import end, spent, wake_next
from sennit.service.runs.failures import failure
from sennit.service.store.deployment import deployment
from sennit.service.store.records import LIVE, Run, Session, run_key
from sennit.service.store.transaction import Change
from sennit.service.telemetry.logs import log_exception
from sennit.session.table import ConditionFailed, Item

_COMMIT_SECONDS = 120
"""After this long, the request that sent a watch is not going to commit its run."""
_STALLED_SECONDS = 6 * 3600
_LONGEST_PAUSE_SECONDS = 300
"""Between two reminders, while the work queue is empty."""
_BACKLOG_PAUSE_SECONDS = 900
"""The shortest pause while messages wait in the work queue: the run's own is very likely among them."""


def handler(event: dict[str, Any], context: Any) -> dict[str, Any]:
    def is_over(record: dict[str, Any]) -> bool:
        try:
            age = time.time() - int(record["attributes"]["SentTimestamp"]) / 1000
            return _look(json.loads(record["body"]), age, context.invoked_function_arn)
        except Exception as error:
            log_exception("watch failed", error)
            return False

    records = event["Records"]
    with ThreadPoolExecutor(len(records) or 1) as pool:
        over = list(pool.map(is_over, records))
    return {
        "batchItemFailures": [
            {"itemIdentifier": r["messageId"]} for r, done in zip(records, over, strict=True) if not done
        ]
    }


def _look(watch: dict[str, Any], age: float, own_arn: str) -> bool:
    item = deployment().table.get(run_key(watch["run"]))
    if item is None or item["stretch"] < watch["stretch"]:
        return age > _COMMIT_SECONDS
    run = Run.of(item)
    if run.stretch > watch["stretch"] or run.status not in LIVE:
        announce(item, watch["stretch"], own_arn)
        return True

    session = Session.read(run.caller, run.session_id)
    if session.runs[:1] == [run.id] and not session.is_held:
        idle_since = max(datetime.fromisoformat(session.updated_at).timestamp(), session.lease_until / 1000)
        if min(age, time.time() - idle_since) > _STALLED_SECONDS:
            change = Change(session)
            why = failure(
                "NotStarted", "No worker took the run up for six hours. See the worker function's log."
            )
            end(change, run, "failed", why | spent(run, session))
            change.commit()
            wake_next(change.session)
        else:
            _remind(run, item)
    return False


def _remind(run: Run, item: Item) -> None:
    """Sends work for a run that no process has, without piling up copies for one that only awaits a free worker.

    The first reminder of each wait goes at once, which recovers a dead worker or a lost message.
    """
    here, wait, now = deployment(), f"{run.stretch}.{run.epoch}", int(time.time())
    first = now
    if item.get("reminded_of") == wait:
        first = item["first_reminded_at"]
        if not _is_due(now - item["reminded_at"], item["reminded_at"] - first):
            return
    here.send("work", {"run": run.id})
    mark = {"reminded_of": wait, "first_reminded_at": first, "reminded_at": now}
    with suppress(ConditionFailed):  # Its session has just been deleted.
        here.table.transact([here.table.update(run_key(run.id), mark, "attribute_exists(#pk)")])


def _is_due(pause: int, earlier_pauses: int) -> bool:
    """Pauses double, because a queue also looks empty while Lambda holds messages that it was throttled on."""
    if pause >= max(earlier_pauses, _BACKLOG_PAUSE_SECONDS):
        return True
    return pause >= min(earlier_pauses, _LONGEST_PAUSE_SECONDS) and not _has_backlog()


def _has_backlog() -> bool:
    here, count = deployment(), "ApproximateNumberOfMessages"
    reply = here.client("sqs").get_queue_attributes(QueueUrl=here.queue_url("work"), AttributeNames=[count])
    return int(reply["Attributes"][count]) > 0
