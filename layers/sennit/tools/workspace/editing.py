"""`file_write` and `editor`."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from sennit.errors import ToolError
from sennit.tools.workspace.folder import MAX_FILE_BYTES, working_in
from sennit.tools.workspace.modes import check_arguments, lines_of
from sennit.tools.workspace.reading import listing

_NEEDS = {
    "view": (),
    "create": ("file_text",),
    "str_replace": ("old_str", "new_str"),
    "insert": ("insert_line", "new_str"),
    "find_line": ("search_text",),
}


def file_write(top: Path | None, path: str, content: str) -> str:
    """Write a text file in your folder, replacing any that has its name. Missing folders are made.

    Args:
        path: Relative to your folder, such as "notes/today.md".
    """
    with working_in(top) as folder:
        folder.write(path, content)
    return f"Wrote {len(content):,} characters to {path}."


def editor(
    top: Path | None,
    command: Literal["view", "create", "str_replace", "insert", "find_line"],
    path: str,
    file_text: str | None = None,
    old_str: str | None = None,
    new_str: str | None = None,
    insert_line: int | str | None = None,
    search_text: str | None = None,
    view_range: Annotated[list[int], Field(min_length=2, max_length=2)] | None = None,
) -> str:
    """View, create or change a text file in your folder.

    Args:
        path: Relative to your folder.
        file_text: For create.
        old_str: For str_replace: the exact text. Every occurrence is replaced.
        new_str: For str_replace and insert.
        insert_line: For insert: the line after which new_str goes, by number or by text that it holds. 0 is the top.
        search_text: For find_line.
        view_range: For view: the first and last line, counted from 1. -1 is the end.
    """
    given = {"file_text": file_text, "old_str": old_str, "new_str": new_str, "insert_line": insert_line}
    others = {"search_text": search_text, "view_range": view_range}
    check_arguments(command, given | others, _NEEDS[command], ["view_range"] * (command == "view"))
    if file_text is not None:
        return file_write(top, path, file_text)
    with working_in(top) as folder:
        if command == "view" and not view_range and os.path.isdir(folder.find(path)):
            return listing(folder, path, recursive=True)
        try:
            text = folder.read(path).decode()
        except UnicodeDecodeError:
            raise ToolError(f"{path!r:.200} is not UTF-8 text.") from None
        lines = lines_of(text)
        if search_text is not None:
            number = _line_with(search_text, lines)
            return _numbered(lines, number, number)
        if new_str is None:
            return _numbered(lines, *view_range) if view_range else _numbered(lines, 1, -1)
        ending = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
        new = _ended_by(ending, new_str)
        if insert_line is not None:
            after = _position(insert_line, lines)
            before = "".join(lines[:after])
            before += ending * (before[-1:] not in ("", "\n", "\r"))
            folder.write(path, before + new.removesuffix(ending) + ending + "".join(lines[after:]))
            return f"Inserted after line {after} of {path}."
        old = _ended_by(ending, old_str or "")
        if not (old and (count := text.count(old))):
            raise ToolError(f"old_str is not in {path!r:.200}. View the file, and copy the text exactly.")
        if count * len(new) > MAX_FILE_BYTES:  # Before the text is built.
            raise ToolError(f"A file may have at most {MAX_FILE_BYTES:,} bytes.")
        folder.write(path, text.replace(old, new))
        return f"Replaced {count} {'occurrence' if count == 1 else 'occurrences'} in {path}."


def _ended_by(ending: str, text: str) -> str:
    return text if ending == "\n" else text.replace(ending, "\n").replace("\n", ending)


def _position(line: int | str, lines: list[str]) -> int:
    number = int(line) if isinstance(line, int) or line.isdecimal() else _line_with(line, lines)
    if not 0 <= number <= len(lines):
        raise ToolError(f"insert_line must be from 0 to {len(lines)}.")
    return number


def _line_with(text: str, lines: list[str]) -> int:
    for number, line in enumerate(lines, 1):
        if text in line:
            return number
    raise ToolError(f"No line holds {text!r:.200}.")


def _numbered(lines: list[str], first: int, last: int) -> str:
    first, last = (max(number + len(lines) + 1 if number < 0 else number, 1) for number in (first, last))
    shown = "".join(f"{number}\t{line}" for number, line in enumerate(lines[first - 1 : last], first))
    return shown or f"Nothing to show: the file has {len(lines)} lines."
