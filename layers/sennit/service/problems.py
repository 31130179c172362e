"""Errors as RFC 9457 problem documents."""

from http import HTTPStatus
from typing import Any

from sennit.service.telemetry.logs import log_exception

MEDIA_TYPE = "application/problem+json"


class Problem(Exception):
    """An error that a route raises to answer with that HTTP status, and with `detail` for the caller to read."""

    def __init__(
        self, status: int, detail: str, *, headers: dict[str, str] | None = None, **members: Any
    ) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail
        self.headers = headers or {}
        self.members = members

    def document(self) -> dict[str, Any]:
        """The body of the reply."""
        standard = {"type": "about:blank", "title": HTTPStatus(self.status).phrase, "status": self.status}
        return {**standard, "detail": self.detail, **self.members}


def not_found(kind: str) -> Problem:
    """A 404. It is also the answer for what belongs to someone else, so that ids cannot be probed."""
    return Problem(404, f"You have no such {kind}.")


def no_such_route() -> Problem:
    """The answer to a method and path that nothing serves."""
    return Problem(404, "There is no such route. GET /v1/openapi.json lists them.")


def as_problem(error: Exception) -> Problem:
    """The problem to answer an error with. Anything unforeseen is logged, and the caller learns only its type."""
    if isinstance(error, Problem):
        return error
    log_exception("request failed", error)
    return Problem(500, f"The service failed with {type(error).__name__}. Its log has the details.")
