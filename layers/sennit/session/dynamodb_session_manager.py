"""Sessions in DynamoDB: an item for the head, an item for each entry, and one transaction for each write."""

from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from sennit import aws
from sennit.session.bodies import HEAD, Bodies, new_generation
from sennit.session.session_manager import Head, SessionManager
from sennit.session.table import ConditionFailed, Item, Table

SAME_GENERATION = "attribute_not_exists(#generation) OR #generation = :generation"
"""A head without one is older than generations, so it cannot be a successor."""


class DynamoDBSessionManager(SessionManager):
    """A session in a table whose keys are the strings `pk` and `sk`. With a bucket, large bodies go there."""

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
        self._head_key = (f"session#{session_id}", HEAD)
        self._table_name = table
        self._bucket = bucket
        self._connection: dict[str, Any] = {"region_name": region_name, "boto_session": boto_session}
        self._generation: str | None = None
        """Of the last head seen."""

    def read_head(self) -> Head | None:
        item = self._read()
        return Head(item["revision"], item["count"], self._bodies().get(item["body"])) if item else None

    def read_messages(self, start: int, stop: int) -> list[str]:
        if start >= stop or (self._generation is None and not self._read()):
            return []
        bodies = self._bodies()
        items = self._table.query(*bodies.entry_key(start), bodies.entry_key(stop - 1)[1])
        return bodies.get_all([item["body"] for item in items])

    def write(self, head: Head, messages: list[str]) -> None:
        if head.revision == 1:
            self._generation = new_generation()
        elif self._generation is None and not self._read():
            raise self.conflict()
        table, bodies = self._table, self._bodies()
        puts = [
            table.put(bodies.entry_key(index), {"body": bodies.put(text)})
            for index, text in enumerate(messages, start=head.count - len(messages))
        ]
        fields = {"revision": head.revision, "count": head.count, "body": bodies.put(head.body)}
        if head.revision == 1:
            swap = table.put(
                self._head_key, fields | {"generation": self._generation}, "attribute_not_exists(#pk)"
            )
        else:
            follows = ("#revision = :before", SAME_GENERATION)
            swap = table.update(
                self._head_key, fields, *follows, before=head.revision - 1, generation=self._generation
            )
        try:
            table.transact([swap, *puts])
        except ConditionFailed:
            self._generation = None if head.revision == 1 else self._generation
            raise self.conflict() from None

    def delete(self) -> None:
        if self._read():
            with suppress(ConditionFailed):  # Another call has deleted it, and the id has been used again.
                self._table.transact(
                    [self._table.remove(self._head_key, SAME_GENERATION, generation=self._generation)]
                )
        stored = self._bodies().stored()  # Before the head is read, so that all of a successor is spared.
        self._read()
        self._bodies().remove(stored, lambda generation: generation != self._generation)

    @cached_property
    def _table(self) -> Table:
        return Table(self._table_name, aws.client("dynamodb", **self._connection))

    def _read(self) -> Item | None:
        item = self._table.get(self._head_key)
        self._generation = item.get("generation", "") if item else None
        return item

    def _bodies(self) -> Bodies:
        s3 = partial(aws.client, "s3", **self._connection)
        return Bodies(self._table, self._head_key[0], self._generation or "", self._bucket, s3)
