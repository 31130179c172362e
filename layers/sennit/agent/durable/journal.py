"""All that an agent, graph or swarm remembers, and its way to and from a session.

A turn's threads share one stored head. So each owner *publishes* a copy of its journal when it is between
steps, and any thread may then *write* what has been published.
"""

import json
import os
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from weakref import WeakKeyDictionary

from sennit.agent.conversation_manager.window import Window
from sennit.agent.durable.progress import Ledger, Progress
from sennit.agent.state import State
from sennit.errors import SessionConflictError, SessionError
from sennit.messages import Message, dumps, from_json, to_json
from sennit.redaction import redact_error, redact_value
from sennit.session.session_manager import Head, SessionManager

FORMAT = 1
_MESSAGES_PER_WRITE = 20
_WRITERS_REMEMBERED = 8


class Journal:
    def __init__(self, messages: list[Message], state: State, session: SessionManager | None = None) -> None:
        self.messages = messages
        self.offset = 0
        """The index of `messages[0]` in the whole transcript."""
        self.state = state
        self.window = Window()
        self.progress: Progress | None = None
        self.ledger = Ledger()
        self.nested_states: WeakKeyDictionary[Any, State] = WeakKeyDictionary()
        """The state of each sub-agent and node, as this conversation has left it."""
        self.session = session
        self.lock = threading.RLock()
        self.loaded = False
        self.length = 0
        """The count when the last call ended."""
        self._head: Head | None = None
        self._writer: str | None = None
        self._published: dict[str, Any] = {}
        self._unwritten: list[str] = []
        self._seeding = False
        """Whether the messages given to the constructor are still on their way into a new session."""
        self._overtaken = False
        self._ended: list[str] = []
        """The latest writers whose last write landed."""

    @property
    def count(self) -> int:
        return self.offset + len(self.messages)

    def since(self, index: int) -> list[Message]:
        return self.messages[max(index - self.offset, 0) :]

    def notice_edits(self) -> None:
        """Without a session, `agent.messages` is the caller's to edit. Indexes into it then mean nothing."""
        if not self.session and self.count < self.length:
            self.window, self.progress, self.offset = Window(), None, 0
        elif not self.session and self.count > self.length:
            self.progress = None

    def start_afresh(self) -> None:
        self.messages, self.offset, self.window = [], 0, Window()
        self.nested_states.clear()

    def snapshot(self) -> dict[str, Any]:
        records = {"window": vars(self.window), "progress": self.progress and vars(self.progress)}
        return {**json.loads(dumps(records)), "state": redact_value(self.state.snapshot())}

    def restore(self, snapshot: dict[str, Any]) -> None:
        snapshot = json.loads(dumps(snapshot))
        self.window = Window(**snapshot["window"])
        self.progress = snapshot["progress"] and Progress(**snapshot["progress"])
        self.state.restore(snapshot["state"])

    def settled(self, start: int) -> list[Message]:
        """The messages from `start` on, as JSON values, but not a prompt that is still waiting for a reply."""
        stop = self.progress.start if self.progress and self.progress.prompt else self.count
        return [to_json(message) for message in self.messages[start - self.offset : stop - self.offset]]

    def load(self, *, everything: bool = False) -> float:
        """Catches up with the session. Returns until when another writer has claimed it."""
        assert self.session
        with self.store_errors():
            head = self.session.read_head()
            body = json.loads(head.body) if head else {}
            if body.get("format", FORMAT) > FORMAT:
                raise SessionError(
                    f"Session {self.session.session_id} was written by a newer Sennit. Upgrade."
                )
            claimed_until = float(body.get("claimed_until", 0))
            if head and "seeding" in body:
                if claimed_until > time.time():
                    return claimed_until
                self._check_seed(head, body["seeding"])
            elif head:
                self.restore(body)
                self.ledger = Ledger(**body["ledger"])
                if everything:
                    self.window.start, self.window.summary = 0, None
                self._read_window(head)
            elif self._head:  # It has been deleted.
                self.restore(Journal([], State()).snapshot())
                self.messages, self.offset, self.ledger = [], 0, Ledger()
                self.nested_states.clear()
        self._head, self._unwritten, self.loaded = head, [], True
        self._seeding, self._ended = not head or "seeding" in body, body.get("ended", [])
        return claimed_until

    def _check_seed(self, head: Head, length: int) -> None:
        """Part of a history must not pass for all of it. Only a caller who has the rest can go on."""
        assert self.session
        ours = [dumps(message) for message in self.settled(self.offset)[: head.count]]
        if self.count != length or ours != self.session.read_messages(0, head.count):
            raise SessionError(
                f"Session {self.session.session_id} got only {head.count} of its first {length} messages. "
                "Give the same messages= again, or delete the session."
            )

    def _read_window(self, head: Head) -> None:
        assert self.session
        start = self.window.start
        if head == self._head and self.count == head.count and self.offset <= start:
            self.messages = self.since(start)
        else:
            self.messages = [
                from_json(json.loads(text)) for text in self.session.read_messages(start, head.count)
            ]
        self.offset = start
        if self.count != head.count:
            raise SessionError(f"Session {self.session.session_id} lacks messages. Is it being deleted?")

    @contextmanager
    def claimed(self, *, everything: bool = False) -> Iterator[None]:
        """Waits for other writers, catches up, and keeps them waiting in turn. Ends by writing what was published."""
        session = self.session
        if session is None:
            yield
            return
        self._claim(session, everything)
        done = threading.Event()
        if session.claim_seconds:
            threading.Thread(target=self._renew, args=(session, done), daemon=True).start()
        try:
            yield
        except BaseException:
            with suppress(SessionError):  # The first error is the one to report.
                self._release(done)
            raise
        self._release(done)

    def _claim(self, session: SessionManager, everything: bool) -> None:
        give_up = time.monotonic() + session.wait_seconds
        while True:
            if self.load(everything=everything) <= time.time():
                changes = self.state.changes
                self._writer, self._overtaken = os.urandom(8).hex(), False
                self.publish()
                try:
                    # Messages given to the constructor start a new session; they are written in steps.
                    if session.claim_seconds or self._unwritten:
                        self.write()
                    self._seeding = False
                    return
                except SessionError as error:
                    self._writer, self.state.changes = None, changes
                    if not isinstance(error, SessionConflictError):
                        raise
            if time.monotonic() > give_up:
                raise SessionConflictError(
                    f"Session {session.session_id} was busy with another call for {session.wait_seconds:g} seconds."
                )
            time.sleep(random.uniform(0.05, 0.25))

    def _renew(self, session: SessionManager, done: threading.Event) -> None:
        while not done.wait(session.claim_seconds / 3):
            with suppress(SessionError):  # The next step's write reports it.
                self.write()

    def _release(self, done: threading.Event) -> None:
        done.set()
        with self.lock:
            try:
                self.write(release=True)
            finally:
                self._writer = None

    def publish(self) -> None:
        if self.session:
            with self.lock:
                written = self._head.count if self._head else 0
                self._unwritten += map(dumps, self.settled(written + len(self._unwritten)))
                self._published = self.snapshot()

    def write(self, *, release: bool = False) -> None:
        if self.session is None:
            return
        with self.lock, self.store_errors():
            if self._writer is None:
                raise SessionError("The call that opened this session has ended.")
            while True:
                batch = self._unwritten[:_MESSAGES_PER_WRITE]
                before = self._head or Head(0, 0, "")
                left = len(self._unwritten) - len(batch)
                body = self._body(before.count + len(self._unwritten) if left else None, release and not left)
                self._head = self._swap(Head(before.revision + 1, before.count + len(batch), body), batch)
                del self._unwritten[: self._head.count - before.count]
                if self._head.body == body and not self._unwritten:
                    return

    def _body(self, final_count: int | None, release: bool) -> str:
        assert self.session
        seconds = 0 if release else self.session.claim_seconds
        marks = {
            "format": FORMAT,
            "writer": self._writer,
            "claimed_until": seconds and time.time() + seconds,
            "ended": [*self._ended, self._writer][-_WRITERS_REMEMBERED:] if release else self._ended,
        }
        if self._seeding and final_count:
            marks["seeding"] = final_count
        return dumps({**marks, **self._published, "ledger": vars(self.ledger)})

    def _swap(self, head: Head, messages: list[str]) -> Head:
        """Returns the last head of ours that landed, which may be one whose reply was lost."""
        assert self.session
        if self._overtaken:  # A session that was deleted and begun again can reach the same revision.
            raise self.session.conflict()
        try:
            self.session.write(head, messages)
        except SessionConflictError:
            stored = self.session.read_head()
            if stored and stored == self._head:
                raise
            marks = json.loads(stored.body) if stored else {}
            if stored and marks.get("writer") == self._writer:
                return stored
            if self._writer not in marks.get("ended", ()):
                self._overtaken = True
                raise
        return head

    @contextmanager
    def store_errors(self) -> Iterator[None]:
        try:
            yield
        except SessionError:
            raise
        except Exception as error:
            assert self.session
            raise SessionError(redact_error(f"Session {self.session.session_id} failed: {error}")) from error
