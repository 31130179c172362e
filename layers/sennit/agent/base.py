"""What agents, graphs and swarms have in common: how they are called, stored, paused and nested."""

import copy
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Generator
from contextlib import closing, nullcontext
from contextvars import Context, copy_context
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Generic, Self, TypedDict, TypeVar, Unpack, cast

from sennit.agent.call_site import PLACE, Place, current_place
from sennit.agent.conversation import MID_CALL, Conversation, RunSetting
from sennit.agent.durable.journal import Journal
from sennit.agent.durable.progress import Ledger, Progress
from sennit.agent.environment import current_host
from sennit.agent.invocation import Invocation, checked_limits
from sennit.agent.opening import Prompt, open_turn, read_prompt
from sennit.agent.printing import Printer
from sennit.agent.state import State
from sennit.blocks import check_history
from sennit.errors import AgentStoppedError, SennitError
from sennit.hooks import AfterInvocationEvent, BeforeInvocationEvent, HookProvider, HookRegistry
from sennit.interrupt import Interrupted
from sennit.messages import Block, Event, Message, from_json
from sennit.models.reply import WHOLE
from sennit.redaction import redact_value
from sennit.session.session_manager import SessionManager
from sennit.threads import follow_threads
from sennit.tools.tool import Tool

if TYPE_CHECKING:
    from pydantic import BaseModel

R = TypeVar("R")
Input = str | list[Block] | None
Events = Generator[Event, None, None]


class Options(TypedDict, total=False):
    structured_output_model: "type[BaseModel] | None"
    limits: dict[str, float | None] | None
    invocation_state: dict[str, Any] | None


class Executor(ABC, Generic[R]):
    name = RunSetting[str | None]()
    remembers = True
    """Whether, without a session, a call goes on from the history of the one before."""

    def __init__(
        self,
        *,
        name: str | None = None,
        description: str | None = None,
        hooks: list[HookProvider] | None = None,
        session_manager: SessionManager | None = None,
        callback_handler: Callable[..., Any] | None = None,
        limits: dict[str, float | None] | None = None,
        messages: list[Message] | None = None,
        state: dict[str, Any] | None = None,
        keeps_all: bool = False,
    ) -> None:
        journal = Journal(redact_value(list(messages or ())), State(state), session_manager)
        check_history(journal.messages)
        self._own = Conversation(journal, keeps_all=keeps_all)
        self._is_twin = False
        if (of_the_run := current_host().conversations) is not None:
            of_the_run[self] = self._own.for_a_run()  # It may be kept, and used by later runs too.
        self.name = name
        self.description = description
        self.hooks = HookRegistry(hooks or ())
        self.callback_handler = callback_handler
        self.limits = checked_limits(limits)

    @abstractmethod
    def _steps(self, invocation: Invocation, options: Options) -> Events:
        """Goes on from the stored progress until it has set a stop reason."""

    @abstractmethod
    def _result(self, invocation: Invocation, options: Options) -> R: ...

    @abstractmethod
    def members(self) -> list["Executor[Any]"]:
        """The agents, graphs and swarms that it is known to call."""

    @abstractmethod
    def missing(self, progress: Progress, ledger: Ledger, path: str) -> str | None:
        """Names an agent or node that a stored turn needs in order to go on, and that today's code lacks."""

    @property
    def conversation(self) -> Conversation:
        """Its own; or under a service, the one that the current run has with it."""
        of_the_run = current_host().conversations
        if of_the_run is None or self._is_twin:
            return self._own
        if self not in of_the_run:
            if self._own.journal.session:
                self.refuse_session()
            begun = self._own.for_a_run()
            begun.settings = {}
            of_the_run.setdefault(self, begun)
        return of_the_run[self]

    def refuse_session(self) -> None:
        raise SennitError(
            f"{self.name or 'An agent'} has a session_manager, so all callers would share one conversation. "
            "Remove it: the service keeps a session for each caller."
        )

    @property
    def journal(self) -> Journal:
        return self.conversation.journal

    @property
    def messages(self) -> list[Message]:
        """The history; with a session, the part of it that is in the window."""
        return self.conversation.loaded().messages

    @messages.setter
    def messages(self, messages: list[Message]) -> None:
        if self.journal.session:
            raise SennitError("A session's history cannot be replaced. Delete the session, or start another.")
        check_history(messages)
        self.conversation.journal = Journal(messages, self.journal.state)

    @property
    def state(self) -> State:
        conversation, place = self.conversation, PLACE.get()
        nested = place and not conversation.is_busy and place.invocation.root.journal.nested_states.get(self)
        return nested or conversation.loaded().state

    @property
    def session_manager(self) -> SessionManager | None:
        return self.journal.session

    @session_manager.setter
    def session_manager(self, session: SessionManager | None) -> None:
        self.conversation.journal = Journal(self.journal.messages, self.journal.state, session)

    def __call__(self, prompt: Input = None, **options: Unpack[Options]) -> R:
        place = PLACE.get()
        with place.calling() if place else nullcontext():
            for event in self.stream(prompt, **options):  # noqa: B007
                pass
        return cast(R, event["result"])

    def stream(self, prompt: Input = None, **options: Unpack[Options]) -> Events:
        """Yields JSON-safe events, and last `{"result": ...}`."""
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(
                f"Unknown keyword {min(unknown)!r}. Use {', '.join(sorted(Options.__optional_keys__))}."
            )
        follow_threads()
        place = current_place()
        # A caller's own prompt stays as it was typed. One that a tool writes may hold a key.
        given = read_prompt(redact_value(prompt) if place and not place.is_node else prompt)
        if self.conversation.settings is None and current_host().conversations is not None:
            self.conversation.settings = {}
        limits = self.limits | checked_limits(options.get("limits"))
        invocation = Invocation(self, given.message, limits, options.get("invocation_state"))
        return _in_context(copy_context(), self._handled(invocation, self._run(invocation, given, options)))

    async def invoke_async(self, prompt: Input = None, **options: Unpack[Options]) -> R:
        async for event in self.stream_async(prompt, **options):  # noqa: B007
            pass
        return cast(R, event["result"])

    def stream_async(self, prompt: Input = None, **options: Unpack[Options]) -> AsyncIterator[Event]:
        from sennit.asynchronous import iterate

        return iterate(lambda: self.stream(prompt, **options))

    def as_tool(self, name: str | None = None, description: str | None = None) -> Tool:
        from sennit.agent.as_tool import AgentTool

        return AgentTool(self, name, description)

    def fresh(self, parent: Invocation, history: list[Message] | None = None) -> Self:
        """A copy for one nested call, which can run beside others and leaves no history or state here."""
        conversation, twin = self.conversation, copy.copy(self)
        vars(twin).update(conversation.settings or {})
        twin._is_twin, twin._own = True, conversation
        if not conversation.journal.session:
            with parent.lock:
                state = parent.root.journal.nested_states.setdefault(self, conversation.journal.state.fork())
            messages = copy.deepcopy([*conversation.journal.messages, *(history or ())])
            twin._own = Conversation(Journal(messages, state))
        return twin

    def _run(self, invocation: Invocation, prompt: Prompt, options: Options) -> Events:
        conversation, journal, place = invocation.conversation, invocation.journal, invocation.place
        if any(outer.journal is journal for outer in invocation.lineage() if outer is not invocation):
            raise SennitError(MID_CALL)
        result: Any = None
        with conversation.taking_turns():
            try:
                with journal.claimed(everything=conversation.keeps_all):
                    open_turn(invocation, prompt)
                    invocation.start_clock()
                    PLACE.set(Place(invocation, f"{invocation.path}/hook", can_pause=False))
                    yield from self._advance(invocation, options)
                result = self._result(invocation, options)
            finally:
                try:
                    if invocation.started:
                        invocation.fire(AfterInvocationEvent, result=result)
                finally:
                    invocation.ended = True
            if journal.state.changes:  # An after-hook's, made since the turn's last write.
                conversation.write_state()
        if place and invocation.interrupts:
            raise place.pause(invocation.interrupts)
        if place and not place.is_node and _is_no_answer(result):
            raise AgentStoppedError(self.name, result)
        yield {"result": result}

    def _advance(self, invocation: Invocation, options: Options) -> Events:
        progress, journal = invocation.progress, invocation.journal
        try:
            invocation.fire(BeforeInvocationEvent)
            if progress.prompt:
                yield invocation.add(from_json(progress.prompt))
            invocation.publish()
            if not progress.stop_reason:
                yield from self._steps(invocation, options)
            progress.prompt, progress.interrupts = None, []
        except Interrupted as pause:
            invocation.interrupts = pause.interrupts
            progress.prompt, progress.interrupts = None, [asdict(interrupt) for interrupt in pause.interrupts]
        finally:
            if progress.prompt:
                del journal.messages[progress.start - journal.offset :]
            journal.length = journal.count
            invocation.publish(finished=invocation.path if progress.stop_reason else None)
        if invocation.parent and not journal.session:
            invocation.save()

    def _handled(self, invocation: Invocation, events: Events) -> Events:
        handler = self.callback_handler
        if isinstance(handler, Printer):
            handler = None if invocation.host.silent else Printer()
        with closing(events):
            for event in events:
                if handler:
                    handler(**event)
                yield event


def missing_in(executor: Executor[Any], ledger: Ledger, place: str) -> str | None:
    """`Executor.missing`, for its paused call in the tool call or node with that path."""
    for path, kept in ledger.nested.copy().items():
        if path.rpartition("/")[0] == place:
            return executor.missing(Progress(**kept["progress"]), ledger, path)
    return None


def _is_no_answer(result: Any) -> bool:
    """Code that only reads the text would take it for one."""
    return result.stop_reason.startswith("limit_") or (result.stop_reason not in WHOLE and not str(result))


def _in_context(context: Context, events: Events) -> Events:
    """A generator shares its reader's context variables. This gives it its own."""
    try:
        while (event := context.run(next, events, None)) is not None:
            yield event
    finally:
        context.run(events.close)
