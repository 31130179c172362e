"""What a program that runs other people's agents, such as Sennit's service, gives to all of them."""

import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sennit.errors import SennitError
from sennit.hooks import HookRegistry
from sennit.threads import follow_threads, inherited

if TYPE_CHECKING:
    from sennit.agent.base import Executor
    from sennit.agent.conversation import Conversation

Conversations = dict["Executor[Any]", "Conversation"]


@dataclass(eq=False)
class Host:
    model: str | None = None
    """For agents that name none."""
    hooks: HookRegistry = field(default_factory=HookRegistry)
    """They run after an agent's own before-hooks, so they see what will really be called."""
    limits: dict[str, float] = field(default_factory=dict)
    silent: bool = False
    api_key: Callable[[str], str | None] = os.environ.get
    turn_id: str | None = None
    """A stored turn with this id is taken up where it stopped. Any other stored turn is abandoned."""
    answers: dict[str, Any] = field(default_factory=dict)
    """Responses to the turn's interrupts, by id."""
    deadline: float = math.inf
    """The `time.monotonic()` by which this process must have paused the turn."""
    cancelled: threading.Event | None = None
    has_stepped: bool = False
    """The first step always starts, or one that needs more time than any process has would never run."""
    strays: list[threading.Thread] = field(default_factory=list)
    """Threads of tools that outlived their timeouts."""
    conversations: Conversations | None = None
    """Given for a served run, which has its own history and state for each agent that it touches."""
    ended: bool = False
    """A thread may outlive the block that it was started in."""

    @contextmanager
    def active(self) -> Iterator[None]:
        follow_threads()
        self.ended = False
        token = _HOST.set(self)
        if self.conversations is not None:
            _serving.add(self)
        try:
            yield
        finally:
            self.ended = True
            _serving.discard(self)
            _HOST.reset(token)


_HOST: ContextVar[Host | None] = inherited("sennit_host", None)
_serving: set[Host] = set()


def current_host() -> Host:
    """Outside a service, a new one with the defaults. Inside, no code gets to act without a run's rules."""
    host = _HOST.get()
    if host and not host.ended:
        return host
    if _serving or (host and host.conversations is not None):
        raise SennitError(
            "This thread belongs to no run that is going, so no approval or limit would hold in it. Use agents "
            "from the tool's own thread, from a thread that the tool starts, or through a ThreadPoolExecutor."
        )
    return Host()


def served_conversations() -> Conversations | None:
    """Those of the served run that this thread belongs to, if it does."""
    host = _HOST.get()
    return host.conversations if host else None
