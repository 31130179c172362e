"""A session's log in the hands of its lease's holder. A step costs one conditional put, and touches nothing else."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sennit.errors import SessionError, is_outage
from sennit.service.runs.lease import Lease
from sennit.service.store import log
from sennit.service.store.deployment import deployment
from sennit.service.store.records import FORMAT
from sennit.service.store.transaction import Transaction
from sennit.serving import EMPTY_ENTRY, Entry, Log, count_after
from sennit.session.table import ConditionFailed, Item, Write

_RETRY_SECONDS = 1
_MAX_CLOSING_ENTRIES = 40
"""A transaction takes 100 items and 4 MB, and an outage can leave more than that unwritten."""


@dataclass
class _Unwritten:
    entry: str
    kind: Entry
    held: str | None = None
    """What its item holds, once a large body has been stored."""
    may_have_landed: bool = False


class LeasedLog(Log):
    """It keeps trying to store a tool's result through an outage, until the `time.monotonic()` of `deadline`."""

    def __init__(self, lease: Lease, deadline: float) -> None:
        self.session_id = lease.session.id
        self._lease = lease
        self._deadline = deadline
        self._lock = threading.RLock()
        self._end: log.End | None = None
        self._unwritten: list[_Unwritten] = []
        self._upgrades = lease.session.format == 1
        self._next_put: Write | None = None
        self._closed = False

    @property
    def is_read(self) -> bool:
        return self._end is not None

    def read(self) -> list[str] | None:
        if self._end:  # Nobody else writes to it.
            return None
        with self.store_errors():
            stored = log.read(self._lease.session)
            if stored.entries[-1:] == [EMPTY_ENTRY]:  # A notice that has been read past can fail no put.
                self._lease.refresh()
        self._end, self._unwritten = (
            stored.end,
            [_Unwritten(each, Entry.CHECKPOINT) for each in stored.unwritten],
        )
        return stored.entries

    def read_all(self) -> list[str]:
        with self.store_errors():
            return log.entries(self._lease.session) + [each.entry for each in self._unwritten]

    @contextmanager
    def claimed(self, catch_up: Callable[[], None]) -> Iterator[None]:
        catch_up()
        yield

    def append(self, entry: str, kind: Entry) -> None:
        with self._lock:
            if self._closed:
                raise SessionError("The run that opened this session has ended.")
            self._unwritten.append(_Unwritten(entry, kind))
            if kind in (Entry.STEP, Entry.RESULT):
                self._write(len(self._unwritten))

    def close_with(self, transaction: Transaction) -> None:
        """Adds the last entries to the transaction that gives up the lease, which saves calls."""
        with self._lock:
            self._closed = True
            unsure = sum(each.may_have_landed for each in self._unwritten)
            self._write(max(unsure, len(self._unwritten) - _MAX_CLOSING_ENTRIES))
            if not (end := self._end):
                return
            puts = []
            for unwritten in self._unwritten:
                transaction.set_session(**self._head_changes(unwritten, end))
                put, end = self._put(unwritten, end)
                puts.append(put)
            transaction.writes += puts
            transaction.set_session(count=end.messages)
            self._next_put = puts[0] if puts else None

    def lost_race(self, failed: ConditionFailed) -> None:
        """The lease still holds, so an index that is taken was filled only to make us read the head."""
        if self._end and self._next_put in failed.writes:
            self._end = self._end._replace(entries=self._end.entries + 1)

    def _write(self, count: int) -> None:
        leave = len(self._unwritten) - count
        while len(self._unwritten) > leave:
            try:
                with self.store_errors():
                    self._write_first()
            except SessionError as error:
                precious = any(each.kind is Entry.RESULT for each in self._unwritten)
                if not (precious and is_outage(error) and time.monotonic() < self._deadline):
                    raise
                time.sleep(_RETRY_SECONDS)

    def _write_first(self) -> None:
        assert self._end
        lease, first = self._lease, self._unwritten[0]
        lease.prove()
        put, after = self._put(first, self._end)
        self._next_put, first.may_have_landed = put, True
        try:
            if head := self._head_changes(first, self._end):
                lease.renew(head, [put])
            else:
                deployment().table.transact([put])
        except ConditionFailed as failed:
            lease.refresh()
            self.lost_race(failed)
            return
        self._end, self._upgrades = after, False
        del self._unwritten[0]
        lease.prove()  # The put may have been slow, and tools are about to start on the strength of it.

    def _head_changes(self, unwritten: _Unwritten, end: log.End) -> Item:
        changes: Item = {"checkpoint": end.entries} if unwritten.kind is Entry.CHECKPOINT else {}
        return changes | ({"format": FORMAT, "body": None} if self._upgrades else {})

    def _put(self, unwritten: _Unwritten, end: log.End) -> tuple[Write, log.End]:
        session = self._lease.session
        read_often = unwritten.kind is Entry.CHECKPOINT
        unwritten.held = unwritten.held or session.bodies.put(unwritten.entry, read_often=read_often)
        after = log.End(end.entries + 1, count_after(unwritten.entry, end.messages))
        return log.put(session, end.entries, unwritten.held, after.messages, self._lease.name), after
