"""Feeds a queue's messages to a function, as Lambda's event source mapping does."""

import json
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from sennit.errors import SennitError
from sennit_cli.local.aws import REGION, LocalAws
from sennit_cli.local.function import MAX_PROCESSES, LocalFunction


class Poller:
    """Takes one queue's messages to one function until `aws` stops, and deletes those that succeed."""

    def __init__(
        self,
        aws: LocalAws,
        queue_url: str,
        function: LocalFunction,
        batch_size: int,
        drops: Callable[[str], bool] = lambda body: False,
    ) -> None:
        """`drops` picks, by their bodies, the messages to delete unseen."""
        self._drops = drops
        self._aws, self._url, self._function, self._batch_size = aws, queue_url, function, batch_size
        self._arn = f"arn:aws:sqs:{REGION}:{aws.account}:{queue_url.rpartition('/')[2]}"
        # A message's visibility timeout must not run while it waits for a process.
        self._room = threading.Semaphore(MAX_PROCESSES)

    def start(self) -> None:
        """Starts polling in a thread."""
        threading.Thread(target=self._poll, daemon=True).start()

    def _poll(self) -> None:
        while self._room.acquire() and self._aws.running:
            try:
                messages = self._aws.call(
                    "sqs",
                    "ReceiveMessage",
                    QueueUrl=self._url,
                    MaxNumberOfMessages=self._batch_size,
                    WaitTimeSeconds=20,
                    MessageSystemAttributeNames=["All"],
                    MessageAttributeNames=["All"],
                ).get("Messages", [])
                for message in [each for each in messages if self._drops(each["Body"])]:
                    messages.remove(message)
                    self._delete(message)
            except SennitError as error:
                if self._aws.running:
                    self._function.log(f"The {self._function.name} function lost its queue. {error}")
                return
            if not messages:
                self._room.release()
                continue
            event = {"Records": [self._record(message) for message in messages]}
            result = self._function.invoke(json.dumps(event).encode())
            result.add_done_callback(partial(self._settle, messages))

    def _settle(self, messages: list[dict[str, Any]], result: Future[bytes]) -> None:
        """A message that is not deleted comes back after its visibility timeout."""
        self._room.release()
        with suppress(SennitError):
            for message in _succeeded(messages, json.loads(result.result())):
                self._delete(message)

    def _delete(self, message: dict[str, Any]) -> None:
        self._aws.call("sqs", "DeleteMessage", QueueUrl=self._url, ReceiptHandle=message["ReceiptHandle"])

    def _record(self, message: dict[str, Any]) -> dict[str, Any]:
        return {
            "messageId": message["MessageId"],
            "receiptHandle": message["ReceiptHandle"],
            "body": message["Body"],
            "attributes": message["Attributes"],
            "messageAttributes": {
                name: {key[0].lower() + key[1:]: value for key, value in attribute.items()}
                for name, attribute in message.get("MessageAttributes", {}).items()
            },
            "md5OfBody": message["MD5OfBody"],
            "eventSource": "aws:sqs",
            "eventSourceARN": self._arn,
            "awsRegion": REGION,
        }


def _succeeded(messages: list[dict[str, Any]], answer: Any) -> list[dict[str, Any]]:
    """A malformed report, or one that names an unknown message, fails the whole batch."""
    try:
        failed = {entry["itemIdentifier"] for entry in (answer or {}).get("batchItemFailures") or []}
    except (AttributeError, KeyError, TypeError):
        return []
    if failed - {message["MessageId"] for message in messages}:
        return []
    return [message for message in messages if message["MessageId"] not in failed]
