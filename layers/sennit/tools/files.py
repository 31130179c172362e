"""Reading files, confined to one folder."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sennit.errors import ToolError
from sennit.tools.confinement import confined, explained
from sennit.tools.decorator import FunctionTool, tool

MAX_BYTES = 50_000
MAX_ENTRIES = 1000
# How a name that cannot be printed is listed: as Python spells it, in quotes and with at least one escape.
_SPELLED = re.compile(r"""(?=.*\\)(['"])((?:[ -\[\]-~]|\\[\\'nrtxuU])+)\1""")


def file_tools(root: str | os.PathLike[str], *, hidden: bool = False) -> list[FunctionTool[..., Any]]:
    """Makes the tools `read_file` and `list_files`, which cannot leave one folder.

    Args:
        root: The folder.
        hidden: Also give access to names that start with a dot. Keys live in those, such as `.env`.
    """
    top = Path(root).resolve()
    if not top.is_dir():
        raise NotADirectoryError(f"file_tools needs a folder, and {top} is not one.")

    @contextmanager
    def inside(path: str) -> Iterator[Path]:
        with explained(path, "read"):
            yield confined(top, "/".join(map(_real_name, path.split("/"))), "read", hidden, shown=path)

    @tool(idempotent=True, timeout=30)
    def read_file(path: str, offset: int = 0) -> str:
        """Read a text file. A long one comes in parts.

        Args:
            path: Relative to the top folder, such as "notes/today.md".
            offset: The byte to start at.
        """
        with inside(path) as real:
            if real.exists() and not real.is_file():  # Opening a pipe would wait for a writer.
                raise ToolError(f"{path!r} is not a regular file. For a folder, use list_files.")
            with real.open("rb") as file:
                file.seek(offset)
                data, more = file.read(MAX_BYTES), bool(file.read(1))
        if b"\0" in data:
            raise ToolError(f"{path!r} is not UTF-8 text.")
        text, used = codecs.utf_8_decode(data, "backslashreplace", not more)
        return f"{text}\n[There is more. Go on with offset={offset + used}.]" if more else text

    @tool(idempotent=True, timeout=30)
    def list_files(path: str = ".", offset: int = 0) -> str:
        """List a folder, one name a line. Names of folders end in a slash.

        Args:
            path: Relative to the top folder.
            offset: How many names to skip.
        """
        if offset < 0:
            raise ToolError("offset cannot be negative.")
        with inside(path) as real:
            shown = sorted(name for name in os.listdir(real) if hidden or not name.startswith("."))
            end = offset + MAX_ENTRIES
            names = [_listed_name(name) + "/" * os.path.isdir(real / name) for name in shown[offset:end]]
        if shown and not names:
            raise ToolError(f"The folder has only {len(shown):,} entries.")
        if end < len(shown):
            names.append(f"[Cut: the folder has {len(shown):,} entries. Go on with offset={end}.]")
        return "\n".join(names) or "(The folder is empty.)"

    return [read_file, list_files]


def _listed_name(name: str) -> str:
    return name if name.isprintable() and not _SPELLED.fullmatch(name) else ascii(name)


def _real_name(listed: str) -> str:
    spelled = _SPELLED.fullmatch(listed)
    return spelled[2].encode().decode("unicode_escape") if spelled else listed
