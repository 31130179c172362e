"""`file_read`, `file_write` and `editor`, with the argument names of Strands' tools, confined to one folder."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from sennit.tools.decorator import FunctionTool
from sennit.tools.workspace import editing, reading


def workspace_tools(root: str | os.PathLike[str]) -> list[FunctionTool[..., Any]]:
    """Makes `file_read`, `file_write` and `editor` for a folder other than the current one. Not for a service."""
    top = Path(root).resolve()
    if not top.is_dir():
        raise NotADirectoryError(f"workspace_tools needs a folder, and {top} is not one.")
    return [FunctionTool(partial(each, top)) for each in (_READ, _WRITE, _EDIT)]


_READ = FunctionTool(reading.file_read, idempotent=True, timeout=30)
_WRITE = FunctionTool(editing.file_write, idempotent=True, timeout=30)
_EDIT = FunctionTool(editing.editor, timeout=30)

file_read = FunctionTool(partial(_READ, None))
"""The tool that reads, finds and searches files in the current folder, or under a service in the run's own."""
file_write = FunctionTool(partial(_WRITE, None))
"""The tool that writes a text file in the same folder as `file_read`."""
editor = FunctionTool(partial(_EDIT, None))
"""The tool that views, creates and changes text files in the same folder as `file_read`."""
