"""Sessions in DynamoDB: an item for the head, an item for each message, and one transaction for each write."""

import hashlib
import logging
from contextlib import suppress
from functools import cached_property
from typing import Any

from sennit import aws
from sennit.session.bodies import Bodies, MissingBody
from sennit.session.session_manager import Head, SessionManager
from sennit.session.table import ConditionFailed, Item, Table, Write


class DynamoDBSessionManager(SessionManager):
    """The table's keys are the strings `pk` and `sk`. With a bucket, large bodies go there."""

    def __init__(
        self,
        session_id: str,
        table: str,
        bucket: str | None = None,
        *,
        region_name: str | None = None,
        boto_session: Any = None,
    ) -> None:
        super().__init__(session_id)
        self.pk = f"session#{session_id}"
        self._table_name = table
        self._bucket = bucket
        self._connection = {"region_name": region_name, "boto_session": boto_session}
        self._held_head = ""
        self._digests: dict[int, str | None] = {}
        """Of the last head seen, by its revision."""

    @cached_property
    def table(self) -> Table:
        return Table(self._table_name, self._client("dynamodb"))

    @cached_property
    def bodies(self) -> Bodies:
        return Bodies(self.table, self.pk, self._bucket, lambda: self._client("s3"))

    def read_head(self) -> Head | None:
        for _ in range(5):
            with suppress(MissingBody):  # A writer replaced a large head between our two reads.
                return self.head_in(self.table.get((self.pk, "head")))
        return self.head_in(self.table.get((self.pk, "head")))

    def head_in(self, item: Item | None) -> Head | None:
        if not item or "revision" not in item:
            return None
        self._held_head, self._digests = item["body"], {item["revision"]: item.get("digest")}
        return Head(item["revision"], item["count"], self.bodies.get(item["body"]))

    def read_messages(self, start: int, stop: int) -> list[str]:
        if start >= stop:
            return []
        items = self.table.query(self.pk, message_key(start), message_key(stop - 1))
        return [self.bodies.get(item["body"]) for item in items]

    def write(self, head: Head, messages: list[str]) -> None:
        puts = [
            self.table.put((self.pk, message_key(index)), {"body": self.bodies.put(text)})
            for index, text in enumerate(messages, start=head.count - len(messages))
        ]
        held = self.bodies.put(head.body)
        self._commit({"revision": head.revision, "count": head.count, "body": held}, puts)
        replaced, self._held_head = self._held_head, held
        if replaced != held:  # An unchanged head has the same name.
            try:
                self.bodies.discard(replaced)
            except Exception as error:  # The write stands. What is left here goes with the session.
                logging.getLogger("sennit").warning(
                    "An old head of %s was not deleted: %s", self.session_id, error
                )

    def delete(self) -> None:
        self.table.delete([(self.pk, "head")])
        self.table.delete(
            (self.pk, item["sk"]) for item in self.table.query(self.pk, ProjectionExpression="sk")
        )
        self.bodies.delete_all()

    def _commit(self, head: Item, puts: list[Write]) -> None:
        key, before = (self.pk, "head"), head["revision"] - 1
        head = head | {"digest": hashlib.sha256(head["body"].encode()).hexdigest()[:16]}
        if seen := self._digests.get(before):  # A session deleted and begun again reuses its revisions.
            swap = self.table.update(
                key, head, "#revision = :before", "#digest = :seen", before=before, seen=seen
            )
        elif before:
            swap = self.table.update(key, head, "#revision = :before", before=before)
        else:
            swap = self.table.update(key, head, "attribute_not_exists(#revision)")
        try:
            self.table.transact([swap, *puts])
        except ConditionFailed:
            raise self.conflict() from None
        self._digests = {head["revision"]: head["digest"]}

    def _client(self, service: str) -> Any:
        return aws.client(service, **self._connection)


def message_key(index: int) -> str:
    return f"message#{index:010}"
