"""Errors as RFC 9457 problem documents."""

from http import HTTPStatus
from typing import Any

from sennit.service.telemetry.logs import log_exception

MEDIA_TYPE = "application/problem+json"


class Problem(Exception):
    def __init__(
        self, status: int, detail: str, *, headers: dict[str, str] | None = None, **members: Any
    ) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail
        self.headers = headers or {}
        self.members = members

    def document(self) -> dict[str, Any]:
        standard = {"type": "about:blank", "title": HTTPStatus(self.status).phrase, "status": self.status}
        return {**standard, "detail": self.detail, **self.members}


def not_found(kind: str) -> Problem:
    """Also for what belongs to someone else, so that ids cannot be probed."""
    return Problem(404, f"You have no such {kind}.")


def no_such_route() -> Problem:
    """The answer to a method and path that nothing serves."""
    return Problem(404, "There is no such route. GET /v1/openapi.json lists them.")


def as_problem(error: Exception) -> Problem:
    """Anything unforeseen is logged, and the caller learns only its type."""
    if isinstance(error, Problem):
        return error
    log_exception("request failed", error)
    return Problem(500, f"The service failed with {type(error).__name__}. Its log has the details.")
