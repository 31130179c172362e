"""moto's SQS, corrected where it differs from AWS."""

from typing import Any

from moto.core.utils import unix_time_millis
from moto.sqs.models import SQSBackend


class Queues(SQSBackend):
    """The queues of one local account."""

    def change_message_visibility(
        self, queue_name: str, receipt_handle: str, visibility_timeout: int
    ) -> None:
        """Hides a received message. AWS counts the limit of 12 hours from its receipt, moto from its sending."""
        sent = {m: m.sent_timestamp for m in self.held(queue_name) if m.had_receipt_handle(receipt_handle)}
        for message in sent:
            message.sent_timestamp = unix_time_millis() + 1000
        try:
            super().change_message_visibility(queue_name, receipt_handle, visibility_timeout)
        finally:
            for message, time in sent.items():
                message.sent_timestamp = time

    def held(self, queue_name: str) -> list[Any]:
        """Every message of a queue, also those that are delayed or in flight."""
        return self.get_queue(queue_name)._messages
