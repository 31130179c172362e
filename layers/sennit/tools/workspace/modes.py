"""What `file_read` and `editor` share: each mode has its own arguments, and both count lines alike."""

import io
from collections.abc import Collection
from typing import Any

from sennit.errors import ToolError


def check_arguments(
    mode: str, given: dict[str, Any], needs: Collection[str], takes: Collection[str] = ()
) -> None:
    """Raises `ToolError` for an argument that the mode lacks, or would not use."""
    for name, value in given.items():
        if value is None and name in needs:
            raise ToolError(f"{mode} needs {name}.")
        if value is not None and name not in (*needs, *takes):
            raise ToolError(f"{mode} does not take {name}. Leave it out.")


def lines_of(text: str) -> list[str]:
    """With their endings. `splitlines` would also split at form feeds and the like, which editors do not."""
    return io.StringIO(text, newline="").readlines()
