"""Moves dead letters back to the work queue."""

import json
from collections.abc import Iterator
from typing import Any

from sennit.errors import SennitError
from sennit_cli.target import Queues

_WAIT_SECONDS = 1  # Without a wait, SQS asks only some of its servers, and may call a queue empty too soon.


def move_dead_letters(queues: Queues) -> Iterator[str]:
    """Moves each dead letter to the work queue, and yields its id.

    A message is deleted only after its copy is sent. If that leaves it in both queues, it is still one run.
    """
    # A copy that has died again keeps its id. Moving it too could go on for ever.
    passed: set[str] = set()
    unknown_rules: set[str] = set()
    while letters := [letter for letter in _receive(queues) if letter["MessageId"] not in passed]:
        for letter in letters:
            notes = {
                name: note.get("StringValue") for name, note in letter.get("MessageAttributes", {}).items()
            }
            if "RULE_ARN" in notes and notes["RULE_ARN"] not in queues.triggers:
                unknown_rules.add(notes["RULE_ARN"])
                passed.add(letter["MessageId"])
                continue
            body = _as_work(letter["Body"], notes, queues.triggers)
            passed.add(queues.sqs.send_message(QueueUrl=queues.work, MessageBody=body)["MessageId"])
            queues.sqs.delete_message(QueueUrl=queues.dead_letters, ReceiptHandle=letter["ReceiptHandle"])
            yield letter["MessageId"]
    if unknown_rules:
        raise SennitError(
            f"No trigger of this stage has the rule {', '.join(sorted(unknown_rules))}, "
            "so its events stay in the dead-letter queue. Read or delete them there."
        )


def _receive(queues: Queues) -> list[dict[str, Any]]:
    received = queues.sqs.receive_message(
        QueueUrl=queues.dead_letters,
        MaxNumberOfMessages=10,
        MessageAttributeNames=["All"],
        VisibilityTimeout=30,
        WaitTimeSeconds=_WAIT_SECONDS,
    )
    return list(received.get("Messages", []))


def _as_work(body: str, notes: dict[str, str], triggers: dict[str, str]) -> str:
    """What a rule or schedule could not deliver was never a work message.

    AWS documents the attributes of such a letter, but not whether its body has been through the target's template.
    """
    if "RULE_ARN" in notes and "trigger" not in (event := json.loads(body)):
        return json.dumps({"trigger": triggers[notes["RULE_ARN"]], "event": event}, ensure_ascii=False)
    if "SCHEDULED_TIME" in notes:
        firing: str = json.loads(body).get("MessageBody", body)
        return firing.replace("<aws.scheduler.scheduled-time>", notes["SCHEDULED_TIME"])
    return body
