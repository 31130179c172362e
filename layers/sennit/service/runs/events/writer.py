"""Hands each event to a listener at once, and stores it a moment later, so that no token waits for a write."""

import threading
from collections.abc import Callable
from typing import Self

from sennit.messages import Event
from sennit.service.runs.lease import Lease, LeaseLost
from sennit.service.store import events as store
from sennit.service.telemetry.logs import log_exception
from sennit.session.table import Write

Listener = Callable[[store.Position, Event], None]

_BATCH_SECONDS = 0.25


class EventWriter:
    def __init__(self, lease: Lease, listener: Listener | None) -> None:
        self._lease = lease
        self._listener = listener
        self._expires = store.expiry()  # One for the epoch, so that it expires whole or not at all.
        self._events: list[Event] = []
        self._count = 0
        self._sealed: list[tuple[int, list[Event]]] = []
        """A batch that failed is sent again unchanged: it may have landed, and have been read."""
        self._lock = threading.Lock()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._keep_writing, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        self._thread.join()

    def emit(self, event: Event) -> None:
        with self._lock:
            self._count += 1
            self._events.append(event)
        if self._listener:
            self._listener((self._lease.run.epoch, self._count), event)

    def rest(self) -> list[Write]:
        """What has not been stored yet, for the transaction that releases the lease."""
        with self._lock:
            if self._events:
                self._sealed.append((self._count - len(self._events) + 1, self._events))
                self._events = []
        return [store.batch(self._lease.run, first, events, self._expires) for first, events in self._sealed]

    def _keep_writing(self) -> None:
        while not self._done.wait(_BATCH_SECONDS):
            try:
                if self._sealed:
                    first, events = self._sealed[0]
                    writes = [store.batch(self._lease.run, first, events, self._expires)]
                else:
                    writes = self.rest()
                if writes:
                    self._lease.write({}, writes)
                    self._sealed.clear()
            except LeaseLost:  # The run has been told.
                return
            except Exception as error:  # They are sent again with the next batch.
                log_exception("events not stored", error)
