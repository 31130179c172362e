"""Sends a JWT with each request."""

import re
from collections.abc import Callable

from requests import PreparedRequest

from sennit.errors import SennitError


class Bearer:
    """Signs a request in with a JWT: a fixed one, or what a function returns at that moment."""

    advice = "The token must be current, and have the issuer and audience that [auth] in sennit.toml names."

    def __init__(self, token: str | Callable[[], str]) -> None:
        self._token = token

    def __call__(self, request: PreparedRequest) -> PreparedRequest:
        token = (self._token() if callable(self._token) else self._token).strip()
        if not re.fullmatch(r"[!-~]+", token):  # The HTTP library's own refusal would quote it.
            raise SennitError("The token is empty, or holds more than the JWT itself.")
        request.headers["Authorization"] = f"Bearer {token}"
        return request
