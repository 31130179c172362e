"""The tool calls of one cycle, side by side.

A call is recorded as started before it runs, and as finished the moment it returns. So after a crash a finished
call never runs again, and one that was cut off is known to have been. Hooks run in the loop's own thread.
"""

import copy
import inspect
import math
import queue
import threading
import time
from collections.abc import Generator
from contextvars import copy_context
from typing import TYPE_CHECKING, Any

from sennit.agent.call_site import PLACE, Place
from sennit.agent.durable.progress import Span, digest_of, now
from sennit.agent.invocation import FROM_A_HOOK, Invocation
from sennit.agent.questions import Questions
from sennit.errors import SennitError, SessionError, ToolError
from sennit.hooks import AfterToolCallEvent, BeforeToolCallEvent
from sennit.interrupt import Interrupt, Interrupted, OutOfTime, denial, is_no, is_yes
from sennit.messages import Event, Message, blocks_of, from_json, to_json
from sennit.tools.results import failure, result_of
from sennit.tools.tool import Tool, ToolContext, ToolResult

if TYPE_CHECKING:
    from sennit.agent.agent import Agent

Outcome = dict[str, Any] | BaseException
"""A call's result, or what it raised."""

UNKNOWN = (
    "This call was cut off, and its outcome is unknown. Check whether it took effect before you repeat it."
)
NOT_RUN = "This call did not run: the turn was stopped first."


def open_calls(messages: list[Message]) -> list[dict[str, Any]]:
    return blocks_of(messages[-1], "toolUse") if messages else []


class _Call:
    def __init__(self, invocation: Invocation, position: int, use: dict[str, Any]) -> None:
        self.id: str = use["toolUseId"]
        self.use = copy.deepcopy(use)  # Hooks and tools may change it; the transcript stays as it was.
        self.tool: Tool | None = None
        self.place = Place(invocation, f"{invocation.path}/{invocation.progress.cycle}.{position}")
        self.context = copy_context()
        self.context.run(PLACE.set, self.place)
        self.span: Span | None = None
        self.thread: threading.Thread | None = None
        self.returned_at: float | None = None


class _Batch:
    def __init__(self, agent: "Agent", invocation: Invocation, tools: dict[str, Tool]) -> None:
        self.agent = agent
        self.invocation = invocation
        self.tools = tools
        self.records = invocation.progress.calls
        self.interrupts: list[Interrupt] = []
        self.fault: BaseException | None = None
        """Raised once the other calls have finished and been recorded."""
        self.outcomes: queue.SimpleQueue[tuple[_Call, Outcome]] = queue.SimpleQueue()

    def admit(self, call: _Call) -> bool:
        """Whether the call should run now. If not, it has been given its result or its interrupt."""
        call.tool = self.tools.get(call.use["name"])
        record = self.records.get(call.id, {})
        if record.get("status") == "refused":
            self.finish(call, ToolError(record["reason"]))
            return False
        if record.get("status") == "started" and (not record["idempotent"] or self.invocation.halted()):
            self.finish(call, ToolError(UNKNOWN))
            return False
        if self.invocation.halted():
            self.finish(call, ToolError(UNKNOWN if record else NOT_RUN))  # One that paused has done a part.
            return False
        questions = Questions(call.place, "hook")
        try:
            event = call.context.run(
                self.invocation.fire,
                BeforeToolCallEvent,
                tool_use=call.use,
                tools=self.tools,
                interrupt=questions.ask,
            )
            call.use, call.tool = event.tool_use, event.selected_tool
            refusal = self._refusal(event) or self._settle(call, questions, record)
        except Interrupted as pause:
            self.interrupts += pause.interrupts
            return False
        if refusal:
            self.finish(call, ToolError(refusal))
        return not refusal

    def _refusal(self, event: BeforeToolCallEvent) -> str | None:
        name = event.tool_use["name"]
        if event.cancel_tool or (event.selected_tool is None and name in self.tools):
            return (
                event.cancel_tool
                if event.cancel_tool and isinstance(event.cancel_tool, str)
                else "Cancelled."
            )
        if event.selected_tool is None:
            return f"There is no tool named {name!r}. The tools are: {', '.join(self.tools) or 'none'}."
        return None

    def _settle(self, call: _Call, of_hooks: Questions, record: dict[str, Any]) -> str | None:
        """An open question is settled by its answer, even if the code that asked it has gone.

        Without its hook, only a yes lets the call run. A tool's own question may have asked for anything, so there
        only a no stops it, and only if the tool has been rewritten and may not ask again.
        """
        assert call.tool
        answers = self.invocation.ledger.answers
        hooks = of_hooks.not_asked_again(older_too=not record)
        rewritten = "version" in record and record["version"] != _version(call.tool)
        own = Questions(call.place, "tool").not_asked_again(older_too=False) if rewritten else []
        denied = [answers[each.id] for each in hooks if each.id in answers and not is_yes(answers[each.id])]
        denied += [answers[each.id] for each in own if each.id in answers and is_no(answers[each.id])]
        if denied:
            return denial(denied[0])
        if unanswered := [each for each in (*hooks, *own) if each.id not in answers]:
            raise Interrupted(unanswered)
        return None

    def record_starts(self, calls: list[_Call]) -> None:
        before = dict(self.records)
        for call in calls:
            assert call.tool
            self.records[call.id] = {"status": "started", "idempotent": call.tool.idempotent}
            call.span = self.invocation.begin_span("tool", call.tool.tool_name)
        try:
            self.invocation.save()
        except SessionError:
            self.records.clear()
            self.records.update(before)  # None of them has started.
            raise

    def start(self, call: _Call) -> None:
        assert call.tool
        assert call.span
        invocation, timeout = self.invocation, call.tool.timeout
        if timeout is not None:
            call.place.can_pause = False
            call.place.ends = min(time.monotonic() + timeout, invocation.ends, invocation.host.deadline)
        call.span["start"] = now()
        key = digest_of(invocation.root.progress.id, call.place.path)
        context = ToolContext(call.use, self.agent, invocation.state, key, Questions(call.place, "tool").ask)
        call.thread = threading.Thread(
            target=call.context.copy().run, args=(self._work, call, context), daemon=True
        )
        call.thread.start()

    def _work(self, call: _Call, context: ToolContext) -> None:
        assert call.tool
        try:
            outcome = call.tool.invoke(context)
            if inspect.isawaitable(outcome):
                from sennit.asynchronous import wait_for

                outcome = wait_for(outcome, call.place.ends)
            outcome = result_of(call.id, outcome)  # Here, so that the timeout covers a generator too.
        except BaseException as error:
            outcome = error
        if call.place.interrupts and not isinstance(outcome, OutOfTime | SessionError):
            call.place.wait_for_calls()
            outcome = Interrupted(list(call.place.interrupts.values()))
        call.returned_at = now()
        self.outcomes.put((call, outcome))

    def next_outcome(self, running: list[_Call]) -> tuple[_Call, Outcome]:
        while True:
            first = min(running, key=lambda call: call.place.ends)
            wait = None if first.place.ends == math.inf else max(first.place.ends - time.monotonic(), 0)
            try:
                call, outcome = self.outcomes.get(timeout=wait)
            except queue.Empty:
                assert first.thread
                self.invocation.host.strays.append(first.thread)
                first.place.status = "timed out"
                return first, ToolError(f"{first.use['name']} timed out. {UNKNOWN}")
            if call in running:  # Not the late return of one that timed out.
                return call, outcome

    def finish(self, call: _Call, outcome: Outcome) -> None:
        if isinstance(outcome, Interrupted | OutOfTime | SessionError):
            self._pause(call, outcome)
            return
        exception = outcome if isinstance(outcome, BaseException) else None
        if self._is_for_operators(exception):
            outcome = ToolError("A hook of the agent that it called failed.")
        result = failure(call.id, outcome) if isinstance(outcome, BaseException) else outcome
        try:
            event = call.context.run(
                self.invocation.fire,
                AfterToolCallEvent,
                tool_use=call.use,
                selected_tool=call.tool,
                result=copy.deepcopy(result),
                exception=exception,
            )
            if event.result != result:
                result = result_of(
                    call.id, ToolResult(*event.result["content"], error=event.result.get("status") == "error")
                )
        except Exception as error:
            # The hook may be the one that removes private data, so the result cannot be kept as it is.
            result = failure(call.id, "The tool ran, but a hook failed on its result.")
            self.fault = self.fault or error
        if call.place.status == "open":
            call.place.status = "returned"
        self.records[call.id] = {"status": "finished", "result": to_json(result)}
        if call.tool and call.tool.ends_turn and result["status"] == "success":
            self.invocation.progress.output = self.invocation.progress.output or {
                k: call.use[k] for k in ("name", "input")
            }
        span = call.span or self.invocation.begin_span("tool", call.use["name"])
        seconds = round((call.returned_at or now()) - span["start"], 4)
        self.invocation.end_span(span, result["status"], seconds=seconds, id=call.id)

    def _is_for_operators(self, error: BaseException | None) -> bool:
        """A served run's caller reads its tools' results, and must not read a hook's exception there."""
        served = self.invocation.host.conversations is not None
        return (
            served and FROM_A_HOOK in getattr(error, "__notes__", ()) and not isinstance(error, SennitError)
        )

    def _pause(self, call: _Call, reason: Interrupted | OutOfTime | SessionError) -> None:
        assert call.span
        assert call.tool
        self.invocation.end_span(call.span, "paused")
        if not isinstance(reason, SessionError):
            self.records[call.id] = {"status": "waiting", "version": _version(call.tool)}
            if call.tool is self.agent.toolbox.own.get(call.tool.tool_name):
                self.records[call.id] |= {"tool": call.tool.tool_name, "path": call.place.path}
        if isinstance(reason, Interrupted):
            self.interrupts += reason.interrupts
        else:
            self.fault = self.fault or reason

    def save(self, call: _Call) -> None:
        try:
            self.invocation.save(finished=call.place.path if self.is_finished(call) else None)
        except SessionError as error:
            self.fault = self.fault or error

    def is_finished(self, call: _Call) -> bool:
        return "result" in self.records.get(call.id, {})


def _version(tool: Tool) -> str:
    """Changes when the steps of a tool's function do."""
    code = getattr(inspect.unwrap(tool), "__code__", None)  # type: ignore[arg-type]
    if code is None:
        return ""
    constants = [repr(each) for each in code.co_consts if isinstance(each, str | int | float)]
    return digest_of(code.co_code.hex(), code.co_names, constants)[:8]


def run_tools(
    agent: "Agent", invocation: Invocation, tools: dict[str, Tool], uses: list[dict[str, Any]]
) -> Generator[Event, None, None]:
    batch = _Batch(agent, invocation, tools)
    calls = [_Call(invocation, position, use) for position, use in enumerate(uses)]
    running = [call for call in calls if not batch.is_finished(call) and batch.admit(call)]
    if timeouts := [call.tool.timeout for call in running if call.tool and call.tool.timeout]:
        invocation.need_time(max(timeouts))
    if running:
        batch.record_starts(running)
    for call in list(running):
        if invocation.halted():  # A host may learn of a cancellation from the write just made.
            running.remove(call)
            batch.finish(call, ToolError(NOT_RUN))
        else:
            batch.start(call)

    # Nothing is yielded while tools run: a slow or departed reader must not delay the record of a result.
    while running:
        call, outcome = batch.next_outcome(running)
        running.remove(call)
        batch.finish(call, outcome)
        if running:
            batch.save(call)
    if batch.fault:
        raise batch.fault
    if batch.interrupts:
        raise Interrupted(batch.interrupts)

    progress = invocation.progress
    results = [{"toolResult": from_json(progress.calls[call.id]["result"])} for call in calls]
    progress.calls, progress.interrupts = {}, []
    if progress.output:
        progress.stop_reason = "end_turn"
    event = invocation.add({"role": "user", "content": results})
    invocation.save(finished=invocation.path)
    yield event
