"""How the offline model says what it is."""

import re
from collections.abc import Iterable, Sequence

from .rules import Rule

SAMPLE_MARK = ", with sample "
SIGNATURE = re.compile(rf"^\(From an offline stand-in(?:{SAMPLE_MARK}(.+?))?\. Pass .*\)$", re.MULTILINE)


def sign(lines: list[str], samples: Iterable[str]) -> str:
    """The whole answer, which says where it came from, and which of its subjects are made up."""
    made_up = " and ".join(dict.fromkeys(filter(None, samples)))
    mark = f"{SAMPLE_MARK}{made_up}" if made_up else ""
    return "\n".join([*lines, "", f"(From an offline stand-in{mark}. Pass --model for a real model.)"])


def no_rule(rules: Sequence[Rule]) -> str:
    """The answer to a prompt that no rule fits."""
    examples = "".join(f'Try "{rule.example}" ' for rule in rules if rule.example)
    return (
        "I am an offline stand-in, not a model. I can use this agent's tools for arithmetic, the time and "
        f"counting a letter in a word, and /tool NAME {{json}} calls any tool. {examples}"
        "For a real answer, pass --model, as in --model bedrock."
    )
