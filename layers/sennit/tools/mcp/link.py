"""Shares a connection within one run. Two callers never share one, since it holds headers, cookies and state."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sennit.tools.mcp.connection import Connection


class Link:
    """The connection of one run or `with` block: opened on first use, closed when its last user leaves."""

    def __init__(self, connect: Callable[[], "Connection"]) -> None:
        self._connect = connect
        self._lock = threading.RLock()
        self._connection: Connection | None = None
        self._users = 0

    def hold(self) -> None:
        """Counts one more user, so that the connection stays open."""
        with self._lock:
            self._users += 1

    def release(self) -> None:
        """Counts one user less, and closes the connection after the last."""
        with self._lock:
            self._users -= 1
            if not self._users:
                self._disconnect()

    @contextmanager
    def connected(self, suspect: bool = False) -> Iterator["Connection"]:
        """Gives a working connection for one request, replacing one that has gone stale.

        The check comes first because once a call is sent, nobody can tell whether it arrived.
        """
        request = object()
        self.hold()
        try:
            with self._lock:
                old = self._connection
                # A server that is busy with another call may be slow to answer, and is not stale.
                if old and (suspect or not old.calls) and not old.answers():
                    self._disconnect()
                connection = self._connection = self._connection or self._connect()
                connection.calls.add(request)
            try:
                yield connection
            finally:
                connection.calls.discard(request)
        finally:
            self.release()

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()
