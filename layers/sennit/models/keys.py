"""Where a provider's key comes from when the code gives none."""

import os
from collections.abc import Callable
from contextvars import ContextVar

from sennit.threads import inherited

KEY_SOURCE: ContextVar[Callable[[str], str | None] | None] = inherited("sennit_key_source", None)
"""The service sets this, to read keys from Secrets Manager."""


def find_key(name: str) -> str | None:
    """The key of that name: by default, the environment variable."""
    return (KEY_SOURCE.get() or os.environ.get)(name)
