"""`MCPClient`: when to connect, when to disconnect, and when a request may be sent again."""

import threading
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary, WeakSet

from sennit.errors import SennitError, ToolError
from sennit.tools.decorator import MAX_TIMEOUT
from sennit.tools.mcp.link import Link
from sennit.tools.results import failure
from sennit.tools.site import SERVED_LEG, SITE, AgentCall
from sennit.tools.tool import DEFAULT_TIMEOUT, Tool, ToolSource

if TYPE_CHECKING:
    from mcp.types import CallToolResult

    from sennit.tools.mcp.connection import Connection


@dataclass(eq=False)
class _Block:
    """One `with client:` that has not ended, or one `start()` that has not been stopped."""

    link: Link
    covers_threads: bool
    by_start: bool = False


_ENTERED: ContextVar[tuple[_Block, ...]] = ContextVar("sennit_mcp_blocks", default=())


class MCPClient(ToolSource):
    """The tools of an MCP server. Put the client in an agent's `tools`.

    Each call of an agent has its own connection, as has each `with client:`.

    Args:
        transport: Makes a transport of the `mcp` package, such as `lambda: stdio_client(parameters)`.
        url: Of a server that speaks streamable HTTP.
        headers: For `url`. A function is called for each new connection.
        auth: For `url`, an `httpx2.Auth`.
        prefix: Put before each tool's name, for servers whose names clash.
        timeout: Seconds for a tool call.
        startup_timeout: Seconds for connecting, and for listing the tools.
    """

    def __init__(
        self,
        transport: Callable[[], Any] | None = None,
        *,
        url: str | None = None,
        headers: Mapping[str, str] | Callable[[], Mapping[str, str]] | None = None,
        auth: Any = None,
        prefix: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        startup_timeout: float = 30,
    ) -> None:
        if not find_spec("mcp"):
            raise SennitError(
                "MCPClient needs the mcp package. Run `sennit add mcp` in a project, or `pip install mcp`."
            )
        if (url is None) == (transport is None) or not (transport is None or callable(transport)):
            raise TypeError("Give MCPClient either url=..., or a function that makes a transport.")
        if url is not None and urlsplit(url).scheme not in ("http", "https"):
            raise ValueError("The url of an MCP server starts with http:// or https://.")
        if transport and (headers or auth):
            raise TypeError("headers and auth go with url=. A transport brings its own.")
        if not (0 < timeout <= MAX_TIMEOUT and 0 < startup_timeout <= MAX_TIMEOUT):
            raise ValueError(f"An MCP timeout must be above 0 and at most {MAX_TIMEOUT} seconds.")
        self._transport, self._url, self._headers, self._auth = transport, url or "", headers, auth
        self._prefix, self._timeout, self._startup_timeout = prefix, timeout, startup_timeout
        self._server = f"MCP server at {urlsplit(url).netloc.rpartition('@')[2]}" if url else "MCP server"
        self._lock = threading.RLock()
        self._blocks: list[_Block] = []
        self._runs: WeakKeyDictionary[AgentCall, Link] = WeakKeyDictionary()
        self._invocations: WeakSet[AgentCall] = WeakSet()

    def __enter__(self) -> Self:
        self._begin()
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            block = self._block() or self._blocks[0]  # An ExitStack may be closed in another context.
        self._end(block)

    def start(self) -> Self:
        """Connects, and keeps the connection until `stop()`. In a served run, it also ends with the run."""
        if (outer := self._block()) and outer.by_start:
            raise SennitError("This MCP client has been started already. Call stop() first.")
        block = self._begin()
        block.by_start = True
        if leg := SERVED_LEG.get():  # The next caller must not find this one's connection.
            leg.callback(self._end, block)
        try:
            with block.link.connected():
                return self
        except BaseException:
            self._end(block)
            raise

    def stop(self, exc_type: object = None, exc_val: object = None, exc_tb: object = None) -> None:
        """Ends what `start()` began, if anything. The arguments are those of `__exit__`."""
        with self._lock:
            shared = [block for block in self._blocks if block.covers_threads]
            started = [b for b in (*shared, *_ENTERED.get()) if b.by_start and b in self._blocks]
            if not (started or SERVED_LEG.get()):  # It may have been started in another thread or task.
                started = [block for block in self._blocks if block.by_start][:1]
        if started:
            self._end(started[-1])

    def call_tool_sync(
        self,
        tool_use_id: str,
        name: str,
        arguments: dict[str, Any] | None = None,
        read_timeout_seconds: timedelta | None = None,
    ) -> dict[str, Any]:
        """Calls a tool by the server's name for it, without a model, hooks or approvals.

        Returns `toolUseId`, `status` and `content`, and `structuredContent` and `metadata` if the server sent them.
        """
        from sennit.tools.mcp.remote_tool import as_strands_result

        seconds = None if read_timeout_seconds is None else read_timeout_seconds.total_seconds()
        try:
            return as_strands_result(tool_use_id, self._call(name, arguments or {}, False, seconds))
        except ToolError as error:
            return failure(tool_use_id, error)

    def _begin(self) -> _Block:
        outer, in_a_run = self._block(), SITE.get() is not None
        link = self._link() if in_a_run else outer.link if outer else Link(self._connect)
        link.hold()
        # New threads do not inherit context variables, yet a block in the main program should cover them.
        # A block that a server opens for one caller must not, or other callers would use its connection.
        block = _Block(link, not (in_a_run or SERVED_LEG.get()) and _is_the_program_itself())
        with self._lock:
            self._blocks.append(block)
        _ENTERED.set((*_ENTERED.get(), block))
        return block

    def _end(self, block: _Block) -> None:
        with self._lock:
            if block not in self._blocks:
                return
            self._blocks.remove(block)
        _ENTERED.set(tuple(other for other in _ENTERED.get() if other is not block))
        block.link.release()

    def load_tools(self) -> list[Tool]:
        """The server's tools, for an agent that has this client in its `tools`."""
        return self.list_tools_sync()

    def list_tools_sync(self) -> list[Tool]:
        """Every tool of the server, from all pages of its list."""
        from sennit.tools.mcp.connection import reason_of
        from sennit.tools.mcp.remote_tool import RemoteTool

        with self._link().connected() as connection:
            try:
                listed = {tool.name: tool for tool in connection.list_tools()}
            except Exception as error:
                raise SennitError(f"The {self._server} did not list its tools: {reason_of(error)}.") from None
        return [RemoteTool(tool, self._prefix, self._timeout, self._call) for tool in listed.values()]

    def _call(
        self, name: str, arguments: dict[str, Any], repeatable: bool, seconds: float | None = None
    ) -> "CallToolResult":
        from sennit.tools.mcp.connection import reason_of, was_lost

        link, site = self._link(), SITE.get()
        # The request times out just before the agent stops waiting for it, so that its thread ends.
        ends = min(time.monotonic() + (seconds or self._timeout), site.ends if site else float("inf")) - 0.1
        again = False
        while True:
            with link.connected(suspect=again) as connection:
                if time.monotonic() >= ends:
                    raise ToolError(f"{name} timed out while connecting to the {self._server}.")
                try:
                    return connection.call(name, arguments, ends - time.monotonic())
                except Exception as error:
                    if again or not (repeatable and was_lost(error)):
                        advice = "" if repeatable else " Check whether it took effect before you repeat it."
                        raise ToolError(f"The call of {name} failed: {reason_of(error)}.{advice}") from None
            again = True

    def _connect(self) -> "Connection":
        from sennit.tools.mcp.connection import Connection, over_http, reason_of

        headers = dict((self._headers() if callable(self._headers) else self._headers) or {})
        for name, value in headers.items():  # The HTTP library's own complaint would quote the token.
            if not (isinstance(value, str) and value.isprintable() and value == value.strip()):
                raise SennitError(f"The header {name} must be one line of text, without spaces around it.")
        transport = self._transport or partial(over_http, self._url, headers, self._auth)
        try:
            return Connection(transport, self._startup_timeout)
        except Exception as error:
            raise SennitError(f"Could not connect to the {self._server}: {reason_of(error)}.") from None

    def _block(self) -> _Block | None:
        return next((block for block in reversed(_ENTERED.get()) if block in self._blocks), None)

    def _link(self) -> Link:
        site = SITE.get()
        with self._lock:
            block = self._block() or next((each for each in self._blocks if each.covers_threads), None)
            link = block.link if block else Link(self._connect)
            if not site:
                return link
            invocation = site.invocation
            link = self._runs.setdefault(invocation.root, link)
            first_use = invocation not in self._invocations
            self._invocations.add(invocation)
        if first_use:
            link.hold()  # Nobody closes an agent, so the connection ends with the call that needed it.
            invocation.at_end(link.release)
        return link


def _is_the_program_itself() -> bool:
    """Whether this is the main thread, outside any event loop. A web server handles its callers elsewhere."""
    import asyncio

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return threading.current_thread() is threading.main_thread()
    return False
