"""A generator as a tool: each value that it yields is a progress event, and the last one is also its result."""

import time
from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing, closing
from typing import Any

from sennit.errors import ToolError
from sennit.tools.site import SITE


def run_generator(steps: Generator[Any, None, Any]) -> Any:
    """Returns what the generator returns or, if that is None, what it yielded last."""
    last = None
    with closing(steps):
        while True:
            try:
                last = next(steps)
            except StopIteration as stop:
                return last if stop.value is None else stop.value
            _report(last)


async def run_async_generator(steps: AsyncGenerator[Any, None]) -> Any:
    """Returns what the generator yielded last."""
    last = None
    async with aclosing(steps):
        async for last in steps:
            _report(last)
    return last


def _report(data: Any) -> None:
    if site := SITE.get():
        if time.monotonic() > site.ends:
            raise ToolError("The tool timed out, and was stopped part of the way.")
        site.report(data)
