"""The tool that calls web pages and APIs, with the argument names of Strands' `http_request`."""

import base64
import re
import time
import zlib
from collections.abc import Iterable
from http.client import HTTPException
from typing import Annotated, Any, Literal
from urllib.parse import urljoin

from pydantic import BaseModel, Field

from sennit.errors import ToolError
from sennit.tools.decorator import FunctionTool, tool
from sennit.tools.media import block_of
from sennit.tools.tool import ToolResult
from sennit.tools.web.exchange import Response, exchange, origin_of
from sennit.tools.web.guard import allowed_host

MAX_SECONDS = 120
MAX_CHARACTERS = 90_000
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_USUAL_HEADERS = {"user-agent": "sennit", "accept": "*/*"}
# With these, a request could be meant for another host than the one that was checked.
_RESERVED_HEADERS = ("host", "content-length", "transfer-encoding", "upgrade")
_SHOWN_HEADERS = ("Content-Type", "Content-Length", "Date", "Location", "Link", "Retry-After")
_TOKEN_HEADERS = {
    "Bearer": ("authorization", "Bearer "),
    "token": ("authorization", "token "),
    "api_key": ("x-api-key", ""),
}


class BasicAuth(BaseModel, extra="forbid"):
    """A user's name and password."""

    username: str
    password: str


def http_tool(*, allow: Iterable[str] = ()) -> FunctionTool[..., Any]:
    """Makes an `http_request` tool that may also reach some hosts that are not on the public internet.

    Args:
        allow: Each as URLs spell it, such as "wiki.internal" for all its ports, or "localhost:8080" for one.
    """
    if isinstance(allow, str):
        raise TypeError(f"allow takes a list, such as [{allow!r}].")
    allowed = {allowed_host(entry) for entry in allow}

    @tool(timeout=MAX_SECONDS + 10)
    def http_request(
        method: str,
        url: str,
        headers: dict[str, str] | None = None,
        body: str | None = None,
        auth_type: Literal["Bearer", "token", "api_key", "basic"] | None = None,
        auth_token: str | None = None,
        basic_auth: BasicAuth | None = None,
        allow_redirects: bool = True,
        max_redirects: Annotated[int, Field(ge=0, le=30)] = 10,
        timeout: Annotated[float, Field(gt=0, le=MAX_SECONDS)] = 30,
    ) -> ToolResult:
        """Send an HTTP request to a web page or an API, and get its status, main headers and body.

        Args:
            method: Such as GET or POST.
            url: Starts with https:// or http://.
            auth_type: How to send auth_token, or "basic" for basic_auth.
            timeout: Seconds for all of it.
        """
        if (method := method.upper()) not in _METHODS:
            raise ToolError(f"{method!r:.40} is not one of the methods {', '.join(_METHODS)}.")
        own = _checked({**(headers or {}), **_signed_in(auth_type, auth_token, basic_auth)})
        ends = time.monotonic() + timeout
        advice = "" if method in ("GET", "HEAD") else " Check whether it took effect before you repeat it."
        try:
            data = None if body is None else body.encode()
            for _ in range(max_redirects + 1):
                response = exchange(method, url, _USUAL_HEADERS | own, data, allowed, ends)
                location = response.headers["Location"]
                if not (allow_redirects and location and response.status in (301, 302, 303, 307, 308)):
                    return _result(response)
                previous, url = url, urljoin(url, location.encode("latin-1").decode(errors="replace"))
                if method != "HEAD" and (
                    response.status == 303 or (response.status < 303 and method == "POST")
                ):
                    method, data = "GET", None
                    own.pop("content-type", None)
                if origin_of(url) != origin_of(previous):  # Any other header may hold a key.
                    own = {
                        name: own[name] for name in ("accept", "content-type", "user-agent") if name in own
                    }
        except TimeoutError:
            raise ToolError(f"The request took more than {timeout:g} seconds.{advice}") from None
        except (OSError, HTTPException, ValueError, zlib.error) as error:
            raise ToolError(f"The request failed: {error!s:.300}.{advice}") from None
        raise ToolError(f"The request was redirected more than {max_redirects} times.{advice}")

    return http_request


def _signed_in(kind: str | None, token: str | None, basic: BasicAuth | None) -> dict[str, str]:
    if basic and kind in (None, "basic") and not token:
        pair = base64.b64encode(f"{basic.username}:{basic.password}".encode()).decode()
        return {"authorization": f"Basic {pair}"}
    if kind in _TOKEN_HEADERS and token and not basic:
        name, prefix = _TOKEN_HEADERS[kind]
        return {name: prefix + token}
    if kind or token or basic:
        raise ToolError(
            "Give either basic_auth, or an auth_token with the auth_type Bearer, token or api_key."
        )
    return {}


def _checked(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if name.lower() in _RESERVED_HEADERS or not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise ToolError(f"You cannot set the header {name!r:.80}.")
        if not (value.isascii() and value.isprintable()):
            raise ToolError(f"The header {name} must be one line of ASCII text.")
    # Without that one, `http.client` asks for a body that is not compressed.
    return {name.lower(): value for name, value in headers.items() if name.lower() != "accept-encoding"}


def _result(response: Response) -> ToolResult:
    shown = {name: response.headers[name][:1000] for name in _SHOWN_HEADERS if name in response.headers}
    block = block_of(response.body, response.headers["Content-Type"]) if response.body else {"text": ""}
    if "text" in block:
        note = f"\n[Cut: these are the first {MAX_CHARACTERS:,} characters.]"
        text = block["text"]
        block = {"text": f"Body: {text[:MAX_CHARACTERS]}{note if len(text) > MAX_CHARACTERS else ''}"}
    return ToolResult(f"Status Code: {response.status}", f"Headers: {shown}", block)


http_request = http_tool()
"""The tool that calls pages and APIs on the public internet, and refuses every other address."""
