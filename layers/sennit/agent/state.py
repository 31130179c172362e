"""`agent.state`: JSON values that tools and hooks share, stored with the session and never sent to the model."""

import json
import threading
from collections.abc import Callable, Iterable
from typing import Any

from sennit.messages import nested_deeper_than

MAX_NESTING = 200


class State:
    """An agent's values by name. They are copied on the way in and out, so change one with `set`."""

    def __init__(self, values: dict[str, Any] | None = None) -> None:
        self._values: dict[str, str | None] = {k: _checked(k, value) for k, value in (values or {}).items()}
        """As JSON. None hides a value of `_base`."""
        self._base: State | None = None
        self._changes: dict[str, str | None] = {}
        """Those that have not been stored yet."""
        self._lock = threading.Lock()
        self._on_change: Callable[[], None] = lambda: None

    def get(self, key: str | None = None) -> Any:
        """A copy of one value (None if it is not set), or of all of them."""
        if key is None:
            return {name: json.loads(text) for name, text in self._texts().items() if text is not None}
        return json.loads(self._texts().get(key) or "null")

    def set(self, key: str, value: Any) -> None:
        """Sets a JSON value."""
        self._change(key, _checked(key, value))

    def delete(self, key: str) -> None:
        """Removes a value, if it is set."""
        self._change(key, None)

    @property
    def _has_changes(self) -> bool:
        """Whether anything is still to be stored."""
        return bool(self._changes)

    def _fork(self) -> "State":
        """A state that shows this one's values, and keeps its own changes to itself."""
        fork = State()
        fork._base = self
        return fork

    def _restore(self, stored: dict[str, Any], deleted: Iterable[str] = (), *, alone: bool = False) -> None:
        """Takes stored values, and keeps the changes that are not stored yet. `alone` drops all other values."""
        with self._lock:
            if alone:
                self._base, self._values = None, {}
            texts = {key: json.dumps(value) for key, value in stored.items()}
            self._values = self._values | texts | dict.fromkeys(deleted) | self._changes

    def _store_all(self) -> None:
        """Counts every value as a change, for a session that has none of them."""
        with self._lock:
            self._changes = {key: text for key, text in self._texts().items() if text is not None}

    def _take_changes(self) -> tuple[dict[str, Any], list[str]]:
        """The values that have been set, and the keys that have been deleted, since this was last asked."""
        with self._lock:
            changes, self._changes = self._changes, {}
        values = {key: json.loads(text) for key, text in changes.items() if text is not None}
        return values, [key for key in changes if key not in values]

    def _change(self, key: str, text: str | None) -> None:
        with self._lock:
            if key not in self._values or self._values[key] != text or key in self._changes:
                self._values[key] = self._changes[key] = text
        self._on_change()

    def _texts(self) -> dict[str, str | None]:
        return (self._base._texts() if self._base else {}) | self._values


def _checked(key: str, value: Any) -> str:
    if not isinstance(key, str):
        raise TypeError(f"A state key must be a string, not {key!r}.")
    try:
        text = json.dumps(value, allow_nan=False)
        if not nested_deeper_than(value, MAX_NESTING):
            return text
    except (TypeError, ValueError) as error:
        raise ValueError(f"State {key!r} must be a JSON value: {error}") from None
    except RecursionError:
        pass
    raise ValueError(f"State {key!r} is nested deeper than {MAX_NESTING} levels.")
