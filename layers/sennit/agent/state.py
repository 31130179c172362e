"""`agent.state`: JSON values that tools and hooks share, stored with the session and never sent to the model."""

import json
from collections.abc import Callable
from typing import Any

from sennit.messages import nested_deeper_than

MAX_NESTING = 200


class State:
    def __init__(self, values: dict[str, Any] | None = None) -> None:
        self._values: dict[str, str | None] = {k: _checked(k, value) for k, value in (values or {}).items()}
        """As JSON. None hides a value of `_base`."""
        self._base: State | None = None
        self.changes: dict[str, str | None] = {}
        self.on_change: Callable[[], None] = lambda: None

    def get(self, key: str | None = None) -> Any:
        """A copy of one value (None if it is not set), or of all of them."""
        if key is None:
            return {name: json.loads(text) for name, text in self._texts().items() if text is not None}
        return json.loads(self._texts().get(key) or "null")

    def set(self, key: str, value: Any) -> None:
        self._values[key] = self.changes[key] = _checked(key, value)
        self.on_change()

    def delete(self, key: str) -> None:
        self._values[key] = self.changes[key] = None
        self.on_change()

    def fork(self) -> "State":
        """A state that shows this one's values, and keeps its own changes to itself."""
        fork = State()
        fork._base = self
        return fork

    def restore(self, stored: dict[str, Any]) -> None:
        """Takes the stored values, and keeps the changes that have not been stored yet."""
        self._base = None
        self._values = {key: json.dumps(value) for key, value in stored.items()} | self.changes

    def snapshot(self) -> dict[str, Any]:
        self.changes = {}
        return dict(self.get())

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
