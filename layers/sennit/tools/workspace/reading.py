"""`file_read`."""

import mimetypes
import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Literal

from pydantic import NonNegativeInt

from sennit.errors import ToolError
from sennit.messages import Block
from sennit.tools.media import block_of
from sennit.tools.tool import ToolResult
from sennit.tools.workspace.folder import Folder, working_in
from sennit.tools.workspace.modes import check_arguments, lines_of

MAX_FOUND = 1000
MAX_READ = 50
MAX_BYTES_READ = 30_000_000
PREVIEW_LINES = 50
_TAKES = {"lines": ("start_line", "end_line"), "search": ("context_lines",)}


def file_read(
    top: Path | None,
    path: str,
    mode: Literal["view", "find", "lines", "search", "stats", "preview", "document"] = "view",
    start_line: NonNegativeInt | None = None,
    end_line: NonNegativeInt | None = None,
    search_pattern: str | None = None,
    context_lines: NonNegativeInt | None = None,
    recursive: bool = True,
) -> ToolResult:
    """Read, find or search files in your folder.

    Args:
        path: Relative to your folder: a file, a folder, a pattern such as "docs/*.md", or several with commas.
        mode: view or document gives all of a file, also a PDF or an image; find only names; preview the start.
        start_line: For lines: how many lines to skip.
        end_line: For lines: the number of the last one.
        search_pattern: For search: plain text, in any case.
        context_lines: For search: how many lines to show around each hit; 2 by default.
        recursive: Whether a folder or pattern includes subfolders.
    """
    given = {"start_line": start_line, "end_line": end_line}
    others = {"search_pattern": search_pattern, "context_lines": context_lines}
    check_arguments(mode, given | others, ["search_pattern"] * (mode == "search"), _TAKES.get(mode, ()))
    with working_in(top) as folder:
        if mode == "find":
            return ToolResult(listing(folder, path, recursive))
        most = MAX_FOUND if mode in ("search", "stats") else MAX_READ
        names = list(islice(_matches(folder, path, recursive), most + 1))
        if not 0 < len(names) <= most:
            raise ToolError(
                f"{f'More than {most} files match' if names else 'No file matches'} {path!r:.200}."
            )
        parts: list[str | Block] = []
        size = 0
        for name in names:
            try:
                data = folder.read(name)
            except ToolError as error:
                if len(names) == 1:
                    raise
                parts.append(str(error))
                continue
            if (size := size + len(data)) > MAX_BYTES_READ:
                raise ToolError(f"These files have more than {MAX_BYTES_READ:,} bytes together. Name fewer.")
            # Text is read as text, whatever its name's ending also stands for, as with .ts and .svg.
            block = block_of(data, mimetypes.guess_type(name)[0] if b"\0" in data else "text/plain", name)
            lines = lines_of(block["text"]) if "text" in block and b"\0" not in data else None
            if mode == "stats":
                parts.append(
                    {"json": {"path": name, "size_bytes": len(data), "line_count": len(lines or ())}}
                )
            elif mode in ("view", "document") and lines is None:
                parts += [f"Content of {name}:", block]
            elif lines is None:
                parts.append(f"{name} is not text.")
            elif search_pattern is not None:
                parts.append(
                    _hits(name, lines, search_pattern, 2 if context_lines is None else context_lines)
                )
            elif mode == "preview":
                parts.append(
                    f"Start of {name}, which has {len(lines)} lines:\n{''.join(lines[:PREVIEW_LINES])}"
                )
            elif mode == "lines":
                chosen = "".join(lines[start_line:end_line]) or f"No such lines: {name} has {len(lines)}."
                parts.append(chosen if len(names) == 1 else f"Lines of {name}:\n{chosen}")
            else:
                parts.append(f"Content of {name}:\n{''.join(lines)}")
    return ToolResult(*(filter(None, parts) if any(parts) else ["No line holds that text."]))


def listing(folder: Folder, path: str, recursive: bool) -> str:
    """The files that a path stands for, one a line."""
    names = list(islice(_matches(folder, path, recursive), MAX_FOUND + 1))
    more = [f"[Cut: there are more than {MAX_FOUND:,}.]"] * (len(names) > MAX_FOUND)
    return "\n".join([*names[:MAX_FOUND], *more]) or "No file matches."


def _matches(folder: Folder, paths: str, recursive: bool) -> Iterator[str]:
    is_one = "," not in paths or os.path.exists(folder.find(paths))
    for path in [paths] if is_one else filter(None, map(str.strip, paths.split(","))):
        real = folder.find(path)
        if os.path.isdir(real):
            yield from _below(folder, real, ["**", "*"] if recursive else ["*"])
        elif os.path.exists(real):
            yield folder.name_of(real)
        elif {"*", "?", "["} & set(path):
            *above, last = real.relative_to(folder.top).parts
            above += ["**"] * (recursive and "**" not in above)
            if above.count("**") > 1:
                raise ToolError("A pattern may hold ** only once.")
            yield from _below(folder, folder.top, [*above, last])
        elif not is_one:
            raise ToolError(f"There is no file {path!r:.200}.")


def _below(folder: Folder, real: Path, pattern: list[str]) -> Iterator[str]:
    """Follows no link and enters no hidden folder, so nothing outside is even listed."""
    step, *rest = pattern
    if step == "**" and rest:
        yield from _below(folder, real, rest)
    try:
        with os.scandir(real) as listed:
            entries = sorted(listed, key=lambda entry: entry.name)
    except PermissionError:
        return
    for entry in entries:
        if entry.name.startswith(".") or not fnmatchcase(entry.name, step):
            continue
        if rest and entry.is_dir(follow_symlinks=False):
            yield from _below(folder, Path(entry), pattern if step == "**" else rest)
        elif not rest and entry.is_file(follow_symlinks=False):
            yield folder.name_of(Path(entry))


def _hits(name: str, lines: list[str], text: str, around: int) -> str:
    shown: list[int] = []
    for index, line in enumerate(lines):
        if text.lower() in line.lower():
            first = max(index - around, shown[-1] + 1 if shown else 0)
            shown += range(first, min(index + around + 1, len(lines)))
    return "".join(f"{name}:{index + 1}: {lines[index].rstrip()}\n" for index in shown)
