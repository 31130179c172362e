"""`[env]` in sennit.toml: the variables that a function can be given and still start."""

import json
import re
from typing import Annotated

from pydantic import AfterValidator

from sennit.service.settings.types import Variable

MAX_BYTES = 3300
"""Lambda takes 4,096 bytes of variables, measured as JSON. Sennit's own need the rest."""

_STARTS_PYTHON = (
    r"PATH|LD_(LIBRARY_PATH|PRELOAD|AUDIT|TRACE_LOADED_OBJECTS)|PYTHON([A-Z].*|_GIL|_PRESITE|_FROZEN_MODULES)"
)
_HARMLESS = (
    "PYTHON(ASYNCIODEBUG|BREAKPOINT|DEVMODE|DONTWRITEBYTECODE|FAULTHANDLER|HASHSEED|INTMAXSTRDIGITS|IOENCODING"
    "|PROFILEIMPORTTIME|TRACEMALLOC|TZPATH|UNBUFFERED|UTF8|VERBOSE|WARNINGS)"
)


def _leaves_python_alone(name: str) -> str:
    if re.fullmatch(_STARTS_PYTHON, name) and not re.fullmatch(_HARMLESS, name):
        raise ValueError("is reserved, because it changes how the functions start or find their code")
    return name


def _without_nul(value: str) -> str:
    if "\0" in value:
        raise ValueError("a variable cannot hold the character NUL")
    return value


def _fits_lambda(env: dict[str, str]) -> dict[str, str]:
    size = len(json.dumps(env, ensure_ascii=False, separators=(",", ":")).encode())
    if size > MAX_BYTES:
        largest = max(env, key=lambda name: len(env[name].encode()))
        raise ValueError(
            f"takes {size:,} bytes, and {MAX_BYTES:,} of Lambda's 4 KB are free; "
            f"move long values, such as {largest}, to a file in lambda_src or to a secret"
        )
    return env


Env = Annotated[
    dict[
        Annotated[Variable, AfterValidator(_leaves_python_alone)],
        Annotated[str, AfterValidator(_without_nul)],
    ],
    AfterValidator(_fits_lambda),
]
