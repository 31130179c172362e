"""One request to AWS as it came over the wire, and the errors that AWS can answer it with."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Any

from sennit_cli.local.loopback import Reply


@dataclass(frozen=True)
class AwsRequest:
    """One HTTP request to an AWS service, as `LocalAws.intercept` is given it."""

    service: str
    """As in the signature: dynamodb, s3, sqs, sns, events or secretsmanager."""
    method: str
    url: str
    headers: dict[str, str]
    """Names are in lower case."""
    body: bytes

    @cached_property
    def operation(self) -> str:
        """The operation's name, such as `TransactWriteItems` or `PutObject`."""
        if target := self.headers.get("x-amz-target"):
            return target.rpartition(".")[2]
        return str(self._route[0].name)

    @cached_property
    def params(self) -> dict[str, Any]:
        """The parsed body. For S3, `Bucket` and `Key`."""
        if "x-amz-target" in self.headers:
            return dict(json.loads(self.body))
        operation, in_path = self._route
        if self.service == "s3":
            return dict(in_path)
        from moto.core.parse import PROTOCOL_PARSERS
        from moto.core.request import determine_request_protocol

        request = self.for_moto()
        parser = PROTOCOL_PARSERS[determine_request_protocol(operation.service_model, request)](operation)
        parts: Any = {"values": request.values, "headers": request.headers, "body": self.body}
        return dict(parser.parse(parts))

    @property
    def pid(self) -> int | None:
        """The process that sent it, if that is one of a local stack's functions."""
        found = re.search(r"exec-env/\S*pid-(\d+)", self.headers.get("user-agent", ""))
        return int(found[1]) if found else None

    def error(self, code: str, status: int = 400, message: str = "", **fields: Any) -> Reply:
        """An error in this service's format. `fields`, such as CancellationReasons, join a JSON one."""
        if self.service in ("s3", "sns"):
            xml = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
            xml = xml if self.service == "s3" else f"<ErrorResponse>{xml}</ErrorResponse>"
            return Reply(status, [("Content-Type", "text/xml")], xml.encode())
        document = json.dumps({"__type": code, "message": message, **fields})
        return Reply(status, [("Content-Type", "application/x-amz-json-1.0")], document.encode())

    def for_moto(self) -> Any:
        """The same request as moto's handlers take it."""
        from moto.core.request import Request

        return Request.from_primitives(self.method, self.url, self.headers, self.body)

    @cached_property
    def _route(self) -> tuple[Any, dict[str, Any]]:
        from moto.core.routing import get_service_router

        return get_service_router(self.service).match(self.for_moto())
