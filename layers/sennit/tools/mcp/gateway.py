"""A Bedrock AgentCore Gateway is an MCP server that wants a SigV4 signature or a bearer token."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from sennit.errors import SennitError
from sennit.redaction import remember
from sennit.tools.mcp.client import MCPClient

if TYPE_CHECKING:
    from httpx2 import Request


class AgentCoreGateway(MCPClient):
    """The tools of a Bedrock AgentCore Gateway. Your AWS credentials sign each request, or else give a `token`.

    Args:
        url: The gateway's address, ending in `/mcp`.
        token: A JWT, or a function that returns the current one for each request.
        region: Only for an address that does not name it.
        boto_session: Whose credentials sign. By default, those that boto3 finds.
        options: `prefix`, `timeout` and `startup_timeout`, as for `MCPClient`.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str | Callable[[], str] | None = None,
        region: str | None = None,
        boto_session: Any = None,
        **options: Any,
    ) -> None:
        parts = urlsplit(url)
        if parts.scheme != "https" and parts.hostname not in ("127.0.0.1", "localhost", "::1"):
            raise ValueError("The url of a gateway starts with https://.")
        in_host = re.search(r"\.bedrock-agentcore\.([a-z0-9-]+)\.", parts.hostname or "")
        self.region = region or (in_host[1] if in_host else None)
        if token is None and not self.region:
            raise ValueError(f"The name {parts.hostname} does not tell the gateway's region. Give region=.")
        if token is not None and boto_session:
            raise TypeError("Give AgentCoreGateway either token= or boto_session=.")
        self._token, self._session = token, boto_session
        super().__init__(url=url, auth=self._sign if token is None else self._bear, **options)

    def _sign(self, request: "Request") -> "Request":
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        from sennit.credentials import current_credentials, default_session

        self._session = self._session or default_session()
        # The other headers stay unsigned, since a proxy may change some of them.
        signed = AWSRequest(request.method, str(request.url), data=request.content)
        SigV4Auth(current_credentials(self._session), "bedrock-agentcore", self.region).add_auth(signed)
        request.headers.update(dict(signed.headers))
        return request

    def _bear(self, request: "Request") -> "Request":
        token = ((self._token() if callable(self._token) else self._token) or "").strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise SennitError("The gateway's token is empty, or holds more than the JWT itself.")
        remember(token)
        request.headers["Authorization"] = f"Bearer {token}"
        return request
