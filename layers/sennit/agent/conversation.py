"""What calling an agent changes, kept apart from the agent, so that one agent can serve many runs."""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from sennit.agent.durable.journal import Journal
from sennit.agent.environment import served_conversations
from sennit.errors import SennitError

if TYPE_CHECKING:
    from sennit.agent.base import Executor
    from sennit.tools.output import OutputTool

T = TypeVar("T")

MID_CALL = "This agent is in the middle of a call. Finish or close that stream, or use another agent."


class Conversation:
    """One history of an agent, graph or swarm, with its state. Calls on it take turns."""

    def __init__(self, journal: Journal, *, keeps_all: bool = False) -> None:
        self.journal = journal
        self.keeps_all = keeps_all
        """Whether a session's whole history is loaded, and not only its window."""
        self.open_output: tuple[str, OutputTool] | None = None
        """The form of answer that was given for one turn, with that turn's id."""
        self.settings: dict[str, Any] | None = None
        """What a served run has changed of the agent's `RunSetting`s. None where changes go to the agent."""
        self._turn = threading.Lock()
        self._turn_thread: int | None = None
        journal.state.on_change = self._store_state

    def for_a_run(self) -> "Conversation":
        """Another that starts as this one stands, and never changes it."""
        journal = self.journal
        seed = Journal(copy.deepcopy(journal.messages), journal.state.fork(), journal.session)
        return Conversation(seed, keeps_all=self.keeps_all)

    @property
    def is_busy(self) -> bool:
        return self._turn.locked()

    @contextmanager
    def taking_turns(self) -> Iterator[None]:
        if self._turn_thread == threading.get_ident():
            raise SennitError(MID_CALL)
        with self._turn:
            self._turn_thread = threading.get_ident()
            try:
                self.journal.notice_edits()
                yield
            finally:
                self._turn_thread = None

    def loaded(self) -> Journal:
        if self.journal.session and not self.journal.loaded and not self.is_busy:
            with self._turn:
                self.journal.load(everything=self.keeps_all)
        return self.journal

    def write_state(self) -> None:
        with self.journal.claimed(everything=self.keeps_all):
            pass

    def _store_state(self) -> None:
        """During a call, state is stored with the next step. Outside one, at once."""
        if self.journal.session and self._turn.acquire(blocking=False):
            try:
                self.write_state()
            finally:
                self._turn.release()


class RunSetting(Generic[T]):
    """An attribute of an agent that a served run changes only for itself, as when a hook adds to the prompt."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, executor: "Executor[Any]", owner: type | None = None) -> T:
        if executor is None:
            return self
        conversation = (served_conversations() or {}).get(executor)
        changed = (conversation and conversation.settings) or {}
        value: T = changed[self._name] if self._name in changed else vars(executor)[self._name]
        return value

    def __set__(self, executor: "Executor[Any]", value: T) -> None:
        changed = executor.conversation.settings
        (vars(executor) if changed is None else changed)[self._name] = value
