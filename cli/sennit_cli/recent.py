"""A record of what happened that cannot fill the memory of a stack that runs for days."""

from typing import TypeVar

T = TypeVar("T")


class Recent(list[T]):
    """A list of the last `most` items appended. Unlike a deque, it can be read while other threads append."""

    def __init__(self, most: int) -> None:
        self._most = most

    def append(self, item: T) -> None:
        """Adds an item, and drops the oldest if there are too many."""
        super().append(item)
        del self[: -self._most]
