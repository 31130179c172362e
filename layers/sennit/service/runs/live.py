"""A run's events as they happen here, and from the store once the run is elsewhere."""

import queue
import threading
import time
from collections.abc import Iterator

from sennit.service.runs.events.reader import Frame, Reader
from sennit.service.runs.lease import Lease
from sennit.service.runs.runner import execute
from sennit.service.store.events import Position, StreamEvent


class LiveRun:
    """A run that this process does while it streams. It has its own thread, so no client can hold it up or stop it."""

    def __init__(self, lease: Lease, deadline: float) -> None:
        self._lease = lease
        self._deadline = deadline
        self._events: queue.SimpleQueue[tuple[Position, StreamEvent] | None] = queue.SimpleQueue()
        self._fit = True
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def frames(self, reader: Reader) -> Iterator[Frame | None]:
        while True:
            try:
                if (item := self._events.get(timeout=1)) is None:
                    break
                yield from reader.accept(*item)
            except queue.Empty:
                yield None
        run = self._lease.run
        yield from reader.follow(self._deadline) if run.is_live else reader.finish(run)

    def wait(self) -> bool:
        """Returns whether the process is fit for another caller."""
        self._thread.join()
        return self._fit

    def _run(self) -> None:
        try:
            self._fit = execute(
                self._lease, self._deadline - time.monotonic(), lambda *item: self._events.put(item)
            )
        finally:
            self._events.put(None)
