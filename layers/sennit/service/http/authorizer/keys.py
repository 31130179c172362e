"""An issuer's public keys, found by OpenID discovery."""

import math
import re
import time
from typing import Any

import jwt
import requests

from sennit.errors import SennitError
from sennit.service.settings.auth import SECURE_URL
from sennit.service.telemetry.logs import logger

FRESH_SECONDS = 300
USABLE_SECONDS = 3600
"""While the issuer cannot be reached."""
PAUSE_SECONDS = 10
"""Between two fetches. PyJWT's own client does not pause after one that failed."""
_TIMEOUT_SECONDS = 2


class IssuerError(SennitError):
    """There are no keys to judge a token by, which is not the caller's fault."""


class Keys:
    """One issuer's signing keys, fetched when needed and kept for a while."""

    def __init__(self, issuer: str) -> None:
        self._issuer = issuer
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched_at = self._tried_at = -math.inf

    def find(self, key_id: str | None) -> jwt.PyJWK | None:
        """The key with that id, or None if the issuer has none."""
        now = time.time()  # A monotonic clock need not run while a function is frozen.
        is_due = key_id not in self._keys or now - self._fetched_at > FRESH_SECONDS
        if is_due and now - self._tried_at >= PAUSE_SECONDS:
            self._tried_at = now
            try:
                self._keys, self._fetched_at = self._fetch(), now
            except (IssuerError, requests.RequestException, jwt.PyJWTError) as error:
                logger.error("cannot fetch the issuer's keys", extra={"error": str(error)[:1000]})
        if now - self._fetched_at > USABLE_SECONDS:
            raise IssuerError(f"The keys of {self._issuer} cannot be fetched. The log says why.")
        return self._keys.get(key_id)

    def _fetch(self) -> dict[str | None, jwt.PyJWK]:
        found = _get(f"{self._issuer.rstrip('/')}/.well-known/openid-configuration")
        if found.get("issuer") != self._issuer:
            raise IssuerError(f"The issuer calls itself {found.get('issuer')!r}. Set auth.issuer to that.")
        url = str(found.get("jwks_uri"))
        if not re.fullmatch(SECURE_URL, url):
            raise IssuerError(f"The issuer's jwks_uri is {url!r}, which is not an https:// URL.")
        keys = jwt.PyJWKSet.from_dict(_get(url)).keys
        return {key.key_id: key for key in keys if key.public_key_use in ("sig", None)}


def _get(url: str) -> dict[str, Any]:
    reply = requests.get(url, timeout=_TIMEOUT_SECONDS, allow_redirects=False)
    if reply.status_code != 200 or not isinstance(document := reply.json(), dict):
        raise IssuerError(f"{url} answered {reply.status_code}, not 200 with a JSON object.")
    return document
