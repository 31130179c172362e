"""One connection to an MCP server. The official client is asynchronous, so it gets a loop in its own thread."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from typing import Any, TypeVar

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CONNECTION_CLOSED, CallToolResult, Tool

from sennit.redaction import redact_error

T = TypeVar("T")

MAX_PAGES = 1000
MAX_EVENT_BYTES = 32_000_000  # The package's own 1 MB is less than a screenshot.


class Connection:
    """An open connection to an MCP server, with blocking methods. `seconds` bounds connecting and listing."""

    def __init__(self, transport: Callable[[], Any], seconds: float) -> None:
        self.calls: set[object] = set()
        """Tool calls that are waiting for their answer."""
        self._seconds = seconds
        with ExitStack() as stack:
            self._portal = stack.enter_context(start_blocking_portal(name="sennit-mcp"))
            self._client = stack.enter_context(self._portal.wrap_async_context_manager(self._open(transport)))
            self._stack = stack.pop_all()

    def list_tools(self) -> list[Tool]:
        """The server's tools, from all pages of its list."""

        async def every_page() -> list[Tool]:
            tools, cursor = [], None
            for _ in range(MAX_PAGES):
                page = await self._client.list_tools(cursor=cursor)
                tools += page.tools
                if not (cursor := page.next_cursor):
                    return tools
            raise ValueError(f"its list of tools has more than {MAX_PAGES} pages")

        return self._run(every_page, self._seconds)

    def answers(self) -> bool:
        """Whether the connection still works. It asks for tools, since not every MCP version has a ping."""
        try:
            self._run(self._client.list_tools, self._seconds)
        except Exception as error:
            logging.getLogger(__name__).warning(
                "An MCP connection is replaced, and the server may forget its state: %s", reason_of(error)
            )
            return False
        return True

    def call(self, name: str, arguments: dict[str, Any], seconds: float) -> CallToolResult:
        """Calls one of the server's tools, and waits at most `seconds` for the result."""
        return self._run(lambda: self._client.call_tool(name, arguments), seconds)

    def close(self) -> None:
        """Ends the connection and its thread. It does not raise."""
        try:
            self._stack.close()
        except Exception as error:  # A broken transport raises its fault again here.
            logging.getLogger(__name__).debug("An MCP connection ended badly: %s", reason_of(error))

    def _run(self, request: Callable[[], Awaitable[T]], seconds: float) -> T:
        async def bounded() -> T:
            async with asyncio.timeout(seconds):
                return await request()

        return self._portal.call(bounded)

    @asynccontextmanager
    async def _open(self, transport: Callable[[], Any]) -> AsyncIterator[Client]:
        # A result that misses its schema is still the result of a call that took effect.
        client = Client(transport(), cache=None, validate_tool_results=False)
        async with asyncio.timeout(self._seconds) as limit, client:
            limit.reschedule(None)
            yield client
            limit.reschedule(asyncio.get_running_loop().time() + max(self._seconds, 10))


@asynccontextmanager
async def over_http(url: str, headers: dict[str, str], auth: Any) -> AsyncIterator[Any]:
    """Opens the streamable HTTP transport. Its errors name the HTTP status that the server refused with."""
    refusals = []

    async def note(response: httpx2.Response) -> None:
        if response.is_error:
            refusals.append(response.status_code)

    try:
        async with AsyncExitStack() as stack:
            http = httpx2.AsyncClient(
                headers=headers, auth=auth, timeout=None, event_hooks={"response": [note]}
            )
            await stack.enter_async_context(http)
            yield await stack.enter_async_context(
                streamable_http_client(
                    url, http_client=http, max_sse_event_size=MAX_EVENT_BYTES, keep_open_on_network_error=True
                )
            )
    except Exception as error:
        if refusals:  # The package leaves out the status, which is what tells a wrong token from a wrong URL.
            raise ConnectionError(f"HTTP {refusals[-1]}, {reason_of(error)}") from None
        raise


def was_lost(error: Exception) -> bool:
    """Whether an error means that the connection closed before the answer came."""
    return isinstance(error, MCPError) and error.code == CONNECTION_CLOSED


def reason_of(error: BaseException) -> str:
    """An error's cause as a short phrase without secrets, to put in a message."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return "it timed out"
    return redact_error(str(error) or type(error).__name__).rstrip(".")
