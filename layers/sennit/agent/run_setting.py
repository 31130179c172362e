"""Attributes of an agent that a served run can change for itself alone."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from sennit.agent.environment import served_conversation

T = TypeVar("T")


class RunSetting(Generic[T]):
    """An attribute whose change stays within a served run, as when a hook adds a caller's data to the prompt."""

    def __init__(self, copy: Callable[[T], T] | None = None) -> None:
        """A value that can be changed in place needs a way to `copy` it."""
        self._copy = copy

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, agent: object, owner: type | None = None) -> T:
        if agent is None:
            return self  # type: ignore[return-value]
        conversation = served_conversation(agent)
        changed = conversation.settings if conversation else None
        value: T = (changed or {}).get(self._name, vars(agent)[self._name])
        if self._copy and changed is not None and self._name not in changed:
            value = changed.setdefault(self._name, self._copy(value))
        return value

    def __set__(self, agent: Any, value: T) -> None:
        changed = agent._conversation.settings
        (vars(agent) if changed is None else changed)[self._name] = value
