"""What an offline rule is made of. A rule reads a prompt and picks tool calls, in place of a model."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

_BREAK = re.compile(
    r"[?？;\n]|(?<=\w{3})[.!]\s|,? (?:and|also|then) (?=what|how|is |will|are |count|tell)", re.I
)


@dataclass(frozen=True)
class Prompt:
    """What the offline model was asked: the last prompt, those before it, and the system prompt."""

    text: str
    earlier: Sequence[str] = ()
    system: str = ""


@dataclass(frozen=True)
class Result:
    """What a tool gave: its text, or the reason why it failed."""

    text: str
    failed: bool = False

    @property
    def value(self) -> Any:
        """The text read as JSON, or None if it is not JSON."""
        try:
            return json.loads(self.text)
        except ValueError:
            return None


@dataclass(frozen=True)
class Step:
    """One tool call. `then` turns its result into a sentence of the answer, or into the next call."""

    tool: str
    input: dict[str, Any]
    then: "Callable[[Result], Step | str] | None" = None


@dataclass(frozen=True)
class Rule:
    """A subject that the offline model knows. `steps` gives a prompt's calls and sentences, or none.

    `sample_tools` are the tools that return made-up data offline. An answer that used one says "with sample
    `name`", and a real model never goes on from it. `example` is offered when no rule fits a prompt.
    """

    name: str
    steps: Callable[[Prompt], Iterable[Step | str]]
    sample_tools: Collection[str] = ()
    example: str = ""


def clauses(text: str) -> list[str]:
    """The separate questions in a prompt."""
    return _BREAK.split(text[:10_000])  # Keeps a huge paste from tying up the patterns.
