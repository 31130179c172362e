"""Carries a run into the threads that its tools start, so that its approvals, limits and deadline hold there too.

Python gives a new thread, and a job in a thread pool, none of its starter's context variables. This wraps the two
public methods that start such work. They pass on Sennit's own variables and no others, and only inside a run.
"""

import threading
from collections.abc import Callable
from contextvars import Context, ContextVar
from functools import cache, partial
from typing import Any, TypeVar

from sennit.interrupt import Wait

T = TypeVar("T")
Values = dict[ContextVar[Any], Any]

_DEFAULTS: Values = {}


def inherited(name: str, default: T) -> ContextVar[T]:
    """A context variable that follows work into threads and thread pools."""
    variable = ContextVar(name, default=default)
    _DEFAULTS[variable] = default
    return variable


@cache
def follow_threads() -> None:
    """From now on, inherited variables follow work into threads."""
    from concurrent.futures import ThreadPoolExecutor

    start, submit = threading.Thread.start, ThreadPoolExecutor.submit

    def start_in_run(thread: threading.Thread) -> None:
        if values := _current():
            _adopt(thread, values)
        start(thread)

    def submit_in_run(pool: ThreadPoolExecutor, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if not (values := _current()):
            return submit(pool, job, *args, **kwargs)
        # The job belongs to this run. A thread that the pool starts for it goes on to serve other runs.
        return Context().run(submit, pool, partial(_call_with, values, job), *args, **kwargs)

    threading.Thread.start = start_in_run  # type: ignore[method-assign, assignment]
    ThreadPoolExecutor.submit = submit_in_run  # type: ignore[method-assign, assignment]


def _adopt(thread: threading.Thread, values: Values) -> None:
    """If the run pauses in the thread, so does whoever joins it, who would otherwise go on without its result."""
    run, join = thread.run, thread.join
    pauses: list[Wait] = []

    def run_in_run() -> None:
        try:
            _call_with(values, run)
        except Wait as pause:
            pauses.append(pause)

    def join_or_pause(timeout: float | None = None) -> None:
        join(timeout)
        if pauses and _current():
            raise pauses[0]

    thread.run, thread.join = run_in_run, join_or_pause  # type: ignore[method-assign]


def _current() -> Values:
    return {each: value for each, default in _DEFAULTS.copy().items() if (value := each.get()) != default}


def _call_with(values: Values, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    tokens = [variable.set(value) for variable, value in values.items()]
    try:
        return function(*args, **kwargs)
    finally:
        for token in tokens:
            token.var.reset(token)
