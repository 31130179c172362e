"""Words the error that a function reports to the Runtime API."""

import json
import re
from pathlib import Path


def describe(report: bytes) -> str:
    """The error as Python prints it: the traceback, then its type and text."""
    error = json.loads(report)
    return f"{''.join(error['stackTrace'])}{error['errorType']}: {error['errorMessage']}"


def headline(report: bytes, folders: list[Path]) -> str:
    """The line to mend, if it is in the developer's own `folders`, and what is wrong with it."""
    error = json.loads(report)
    kind, message = error["errorType"], error["errorMessage"]
    if kind in ("SyntaxError", "IndentationError", "TabError") and (
        found := re.fullmatch(r"(.*) \(([^<]+, line \d+)\)", message)
    ):
        return f"{found[2]}: {kind}: {found[1]}"  # A file that cannot be compiled has no frame.
    for file, line in reversed(re.findall(r'^  File "(.+)", line (\d+)', "".join(error["stackTrace"]), re.M)):
        for folder in filter(Path(file).is_relative_to, folders):
            name = Path(file).relative_to(folder)
            if not {"handlers", "site-packages"} & set(name.parts):
                return f"{name}, line {line}: {kind}: {message}"
    return f"{kind}: {message}"
