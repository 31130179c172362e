"""Thin adapters between asyncio and the one synchronous loop."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Generator
from concurrent import futures
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any

from sennit.errors import ToolError
from sennit.interrupt import Interrupted
from sennit.messages import Event

GRACE_SECONDS = 0.5
CANCELLED = "This call was cancelled, and its outcome is unknown."

Outcome = tuple[Any, BaseException | None]


@dataclass
class _Caller:
    loop: asyncio.AbstractEventLoop
    tools: set["asyncio.Task[Any]"] = field(default_factory=set)
    hooks: set["asyncio.Task[Any]"] = field(default_factory=set)
    gone: bool = False


_CALLER: ContextVar[_Caller | None] = ContextVar("sennit_caller", default=None)
_NESTED: ContextVar[set["asyncio.Task[Any]"]] = ContextVar("sennit_nested")
"""The tasks that have awaited an agent inside this coroutine tool or hook."""


async def iterate(stream: Callable[[], Generator[Event, None, None]]) -> AsyncIterator[Event]:
    """An agent's events for `async for`. The agent itself works in a thread of its own."""
    caller = _Caller(asyncio.get_running_loop())
    if task := asyncio.current_task():
        _NESTED.get(set()).add(task)
    context = copy_context()
    context.run(_CALLER.set, caller)
    events = context.run(stream)
    thread = futures.ThreadPoolExecutor(1)  # Its own, so that waiting agents cannot use up the loop's pool.
    try:
        while (event := await caller.loop.run_in_executor(thread, next, events, None)) is not None:
            yield event
    finally:
        closed = thread.submit(events.close)  # After the step in hand, whose results are still recorded.
        thread.shutdown(wait=False)
        for task in caller.tools:
            task.cancel()
        try:  # After-hooks still need this loop, but a cancellation cannot wait for a slow step.
            await asyncio.wait([asyncio.wrap_future(closed)], timeout=GRACE_SECONDS)
        finally:
            caller.gone = True
            for task in caller.tools | caller.hooks:
                task.cancel()


def wait_for(awaitable: Awaitable[Any], ends: float = math.inf) -> Any:
    """Runs a coroutine tool or hook: on the caller's loop if it has one, since its clients belong to that loop.

    Only a tool has a time at which it `ends`.
    """
    caller = _CALLER.get()
    if caller and not caller.gone and caller.loop.is_running():
        tasks = caller.hooks if ends == math.inf else caller.tools
        future = asyncio.run_coroutine_threadsafe(_outcome(awaitable, ends, tasks), caller.loop)
        while not futures.wait([future], timeout=GRACE_SECONDS).done:
            if future.cancelled() or caller.loop.is_closed():
                raise ToolError(CANCELLED)
        value, error = future.result()
    else:
        value, error = _on_a_new_loop(_outcome(awaitable, ends, set()))
    if error:
        raise error
    return value


async def _outcome(awaitable: Awaitable[Any], ends: float, tasks: set["asyncio.Task[Any]"]) -> Outcome:
    _CALLER.set(None)  # A blocking call to an agent from in here could not wait for this same loop.
    task = asyncio.current_task()
    assert task
    tasks.add(task)
    try:
        # A moment after the loop has given up on it, so that there is one account of the timeout.
        async with asyncio.timeout(None if ends == math.inf else ends - time.monotonic() + 0.05):
            return await _pausing_together(awaitable), None
    except asyncio.CancelledError:
        return None, ToolError(CANCELLED)
    except BaseException as error:  # Pauses and SystemExit are not for asyncio to act on.
        return None, error
    finally:
        tasks.discard(task)


async def _pausing_together(awaitable: Awaitable[Any]) -> Any:
    """Agents that run side by side pause as one. Any that was left running would run twice on resume."""
    nested: set[asyncio.Task[Any]] = set()
    _NESTED.set(nested)
    try:
        return await awaitable
    except (Interrupted, BaseExceptionGroup) as error:  # A task group wraps what its tasks raise.
        siblings = [task for task in nested if task is not asyncio.current_task()]
        others = await asyncio.gather(*siblings, return_exceptions=True)
        pauses = [outcome for outcome in (error, *others) if isinstance(outcome, Interrupted)]
        if not pauses:
            raise
        raise Interrupted(list({i.id: i for pause in pauses for i in pause.interrupts}.values())) from None


def _on_a_new_loop(work: Coroutine[Any, Any, Outcome]) -> Outcome:
    def run() -> Outcome:
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            return runner.run(work)

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # A notebook: this thread's own loop is waiting for us.
        with futures.ThreadPoolExecutor(1) as thread:
            return thread.submit(copy_context().run, run).result()
    return run()
