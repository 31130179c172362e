"""A session as a folder of objects, for stores that can swap only one object at a time.

The head object also holds the latest messages, so one swap commits a step. When they grow large they are copied
to a segment, which never changes and is named by the index at which it ends.
"""

import hashlib
import json
import os
import re
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from sennit.errors import SessionError
from sennit.session.session_manager import Head, SessionManager

HEAD = "head.jsonl"
_LAYOUT = 1
_TAIL_CHARACTERS = 64_000


@dataclass(frozen=True)
class _Stored:
    head: Head
    tail: list[str]
    generation: str
    """Tells this session's segments from those of a deleted one with the same id."""
    version: Any = None

    @property
    def sealed(self) -> int:
        return self.head.count - len(self.tail)

    def segment(self, end: int) -> str:
        return f"{self.generation}-{end:010}.jsonl"


class SegmentedSessionManager(SessionManager):
    """The base of the stores that keep a session as a folder of objects."""

    def __init__(self, session_id: str) -> None:
        super().__init__(session_id)
        # File systems fold case, forbid characters and reserve names. The digest keeps ids apart on all of them.
        readable = re.sub(r"[^a-z0-9_-]", "_", session_id.lower())[:40]
        self._folder = f"session_{readable}_{hashlib.sha256(session_id.encode()).hexdigest()[:32]}"
        self._seen: _Stored | None = None

    @abstractmethod
    def _get(self, name: str) -> tuple[bytes, Any] | None:
        """An object and its version. None only if it is known not to exist."""

    @abstractmethod
    def _swap(self, name: str, data: bytes, version: Any) -> Any:
        """Replaces that version, or with None creates the object. Returns the new version, or None if it lost."""

    @abstractmethod
    def _names(self) -> list[str]: ...

    @abstractmethod
    def _remove(self, names: list[str]) -> None: ...

    def read_head(self) -> Head | None:
        stored = self._seen = self._read()
        return stored.head if stored else None

    def read_messages(self, start: int, stop: int) -> list[str]:
        stored = self._seen
        if not stored or stored.head.count < stop:
            stored = self._read()
        if not stored or start >= stop:
            return []
        parts, first = [stored.tail], stored.sealed
        while first > start:
            name = stored.segment(first)
            if not (found := self._get(name)):
                raise SessionError(f"Session {self.session_id} lacks {name}. Is it being deleted?")
            parts.append(self._parse(name, found[0])[1])
            first -= len(parts[-1])
        return [text for part in reversed(parts) for text in part][start - first : stop - first]

    def write(self, head: Head, messages: list[str]) -> None:
        before = self._seen
        if head.revision == 1:
            before = _Stored(Head(0, 0, ""), [], os.urandom(8).hex())
        elif not before or before.head.revision != head.revision - 1:
            before = self._read()
        if not before or before.head.revision != head.revision - 1:
            raise self.conflict()

        tail = before.tail
        if seals := sum(map(len, tail)) > _TAIL_CHARACTERS:
            # Only committed messages are sealed, so whoever made this segment first gave it the same content.
            self._swap(before.segment(before.head.count), _encode({}, tail), None)
            tail = []
        tail = tail + messages
        marks = {"generation": before.generation, "revision": head.revision, "count": head.count}
        version = self._swap(HEAD, _encode(marks, [head.body, *tail]), before.version)
        if version is None:
            if seals:
                self._sweep()
            raise self.conflict()
        self._seen = _Stored(head, tail, before.generation, version)

    def delete(self) -> None:
        self._remove([HEAD])
        self._seen = None
        self._sweep()

    def _sweep(self) -> None:
        """Removes what deleted sessions left, and nothing of one that has taken the id since."""
        names = self._names()
        living = self._read()
        kept = (HEAD, living.generation) if living else (HEAD,)
        self._remove([name for name in names if not name.startswith(kept)])

    def _read(self) -> _Stored | None:
        if not (found := self._get(HEAD)):
            return None
        marks, (body, *tail) = self._parse(HEAD, found[0])
        return _Stored(Head(marks["revision"], marks["count"], body), tail, marks["generation"], found[1])

    def _parse(self, name: str, data: bytes) -> tuple[dict[str, Any], list[str]]:
        try:
            first, *lines, _ = data.decode().split("\n")
            marks = json.loads(first)
            if marks["layout"] > _LAYOUT:
                raise SessionError(f"Session {self.session_id} was written by a newer Sennit. Upgrade.")
            if not lines or len(lines) != marks["lines"]:
                raise ValueError("it is not whole")
        except (ValueError, KeyError, TypeError) as error:
            raise SessionError(f"{self._folder}/{name} is damaged: {error}") from error
        return marks, lines


def _encode(marks: dict[str, Any], lines: list[str]) -> bytes:
    if any("\n" in line for line in lines):
        raise ValueError("A head's body and each message must be JSON on one line.")
    return "\n".join([json.dumps({"layout": _LAYOUT, **marks, "lines": len(lines)}), *lines, ""]).encode()
