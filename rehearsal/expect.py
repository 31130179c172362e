"""How a check fails. Not with `assert`, which `python -O` would skip."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class Failed(Exception):
    """A check did not hold."""

    pass


def expect(actual: object, wanted: object, what: str) -> None:
    """Fails unless the two are equal."""
    if actual != wanted:
        raise Failed(f"{what}: expected {wanted!r:.500}, got {actual!r:.500}")


def expect_in(part: str, text: str) -> None:
    """Fails unless the text holds the part."""
    if part not in text:
        raise Failed(f"Expected {part!r} in {text!r:.1000}")


def eventually(look: Callable[[], T | None], what: str, seconds: float = 90) -> T:
    """Calls `look` until it finds something, and returns that."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise Failed(f"Waited {seconds} s in vain for {what}.")
        time.sleep(0.3)
    return found
