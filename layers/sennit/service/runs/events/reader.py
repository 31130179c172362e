"""One client's view of a run's events: from any position, and well-formed across the death of a writer."""

import time
from collections.abc import Iterator

from sennit.messages import Event
from sennit.service.runs.events import agui
from sennit.service.store import events as store
from sennit.service.store.deployment import deployment
from sennit.service.store.events import END, Position
from sennit.service.store.records import LIVE, Run, Session, session_pk
from sennit.session.dynamodb_session_manager import message_key

Frame = tuple[Position, Event]

# Events that are made up on the way out have positions too, after any that a writer uses, so that a client can
# drop between any two events.
_CLOSING = END - 100_000
_SUMMARY = END - 4
_SNAPSHOT_MESSAGES = 200

_CLOSERS = {
    "TEXT_MESSAGE_START": ("TEXT_MESSAGE_END", "messageId"),
    "REASONING_START": ("REASONING_END", "messageId"),
    "REASONING_MESSAGE_START": ("REASONING_MESSAGE_END", "messageId"),
    "TOOL_CALL_START": ("TOOL_CALL_END", "toolCallId"),
    "STEP_STARTED": ("STEP_FINISHED", "stepName"),
}
_KEY_OF_CLOSER = dict(_CLOSERS.values())


class Reader:
    def __init__(self, run: Run, after: Position = (0, 0)) -> None:
        self.run = run
        self.after = after
        self._position = after if after[1] == END else (after[0], 0)
        """What the client has had of this epoch is read again, unsent, to learn which messages it has open."""
        self._open: dict[tuple[str, str], Event] = {}
        self._in_run = 0 < after[1] < END

    def accept(self, position: Position, event: Event) -> Iterator[Frame]:
        kind, is_new, (epoch, sequence) = event["type"], position > self.after, self._position
        if position[0] != epoch or sequence < _CLOSING < position[1]:
            closers, self._open = reversed(self._open.values()), {}
            frames = (((epoch, number), closer) for number, closer in enumerate(closers, _CLOSING))
            yield from (frame for frame in frames if frame[0] > self.after)
        self._position = position

        if kind in _CLOSERS:
            closer, key = _CLOSERS[kind]
            self._open[closer, event[key]] = {"type": closer, key: event[key]}
        elif kind in _KEY_OF_CLOSER:
            self._open.pop((kind, event[_KEY_OF_CLOSER[kind]]), None)
        if not is_new or (kind == "RUN_STARTED" and self._in_run):
            return
        if kind != "RUN_STARTED" and not self._in_run:  # Its start has expired, or it ended before it began.
            own_id = {"runId": event["runId"]} if "runId" in event else {}
            yield (position[0], position[1] - 1), agui.started(self.run) | own_id
        self._in_run = position[1] != END
        yield position, event

    def follow(self, deadline: float) -> Iterator[Frame | None]:
        """To the run's end, or to the deadline. None means that nothing has happened."""
        pause = 0.05
        while time.monotonic() < deadline:
            # The run first: its last events are stored with its end, so they are there once that is seen.
            if (run := Run.read(self.run.id)) is None:
                return
            self.run, before = run, self._position
            for position, event in store.read(run, (before[0], before[1] + 1)):
                if position[0] <= run.epoch:
                    yield from self.accept(position, event)
            if run.status not in LIVE:
                yield from self.finish(run)
                return
            pause = 0.1 if self._position != before else min(pause * 1.2, 1)
            yield None
            time.sleep(pause)

    def finish(self, run: Run) -> Iterator[Frame]:
        # If it was resumed and then ended before a process took it up, its interrupt has this epoch's end.
        epoch = run.epoch + bool(run.stretch and any(store.read(run, (run.epoch, END))))
        self.run, reached = run, self._position
        if (epoch, END) <= max(reached, self.after):
            return
        cut_off = any(closer == "TEXT_MESSAGE_END" for closer, _ in self._open)
        if cut_off or reached < self.after < (epoch, _CLOSING):  # The client has text that nobody took back.
            yield from self.accept((epoch, _SUMMARY), _taken_back(run))
        expired = reached < (epoch, 1) and run.status == "completed"
        if expired and (text := run.view()["output"]["text"]):  # The answer outlasts its events.
            for sequence, event in enumerate(agui.whole_text(f"{run.id[:12]}-answer", text), _SUMMARY + 1):
                yield from self.accept((epoch, sequence), event)
        yield from self.accept((epoch, END), agui.ended(run))


def _taken_back(run: Run) -> Event:
    """A completed run's messages stop at its prompt."""
    if run.status == "completed" and run.first_message is not None:
        return stored_snapshot(run, run.first_message + 1)
    return stored_snapshot(run, Session.read(run.caller, run.session_id).count)


def stored_snapshot(run: Run, end: int) -> Event:
    """Of the latest messages of its session before the index `end`."""
    pk, start = session_pk(run.caller, run.session_id), max(end - _SNAPSHOT_MESSAGES, 0)
    items = deployment().table.query(pk, message_key(start), message_key(end - 1)) if end else ()
    return agui.snapshot([run.value(item["body"]) for item in items], start)
