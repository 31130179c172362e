"""The offline model's own rules: arithmetic, counting a letter, and the time."""

import re
from collections.abc import Iterator
from functools import cache
from zoneinfo import available_timezones

from .rules import Result, Step

_OPERATORS = {
    "plus": "+",
    "minus": "-",
    "times|multiplied by|×|x(?= ?\\d)": "*",
    "divided by|÷": "/",
    "to the power of|\\^": "**",
    "% of|percent of": "/ 100 *",
}
_EXPRESSION = re.compile(
    r"(?:\b[a-z]\w{1,9}\(|\bpi\b|\de\d|(?<=\d),(?=\d)|,(?=[^()]{1,40}\))|[-+*/%()\d. ])+"
)
_GROUPED_OR_BRACKET = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)|[a-z]\d*\(|[()]", re.I)
_LETTERS = re.compile(
    r"(?:how many|count|number of|how often)(?: times| does| do| is| the| letters?)* "
    r"""["'‘“]?(\w)["'’”]?(?:['’]?s)? (?:[a-z]+ ){0,3}?in (?:the word )?["'‘“]?([^\s"'’”,.!]+)""",
    re.I,
)
_TIME = re.compile(
    r"\bwhat time|\b(the|current|local) (time|date)\b|\btime (is it|in)\b|what day|'s date", re.I
)


def steps_for(clause: str) -> list[Step]:
    """The calls that one question of a prompt needs."""
    return [*_arithmetic(clause), *_letters(clause), *time_steps(clause)]


def time_steps(clause: str) -> list[Step]:
    """The calls for a question about the time, in each time zone that it names in full or by its city."""
    if not _TIME.search(clause):
        return []
    zones = re.findall(r"\b[A-Z][a-z]+/[\w/]+", clause) or [
        zone for city, zone in _cities().items() if re.search(rf"\b{city}\b", clause, re.I)
    ]
    return [_step("current_time", f"The time in {zone} is ", ".", timezone=zone) for zone in zones] or [
        _step("current_time", "The time is ", ".")
    ]


def _arithmetic(clause: str) -> Iterator[Step]:
    clause = _without_thousands_commas(re.sub(r"\d{4}-\d\d-\d\d", "", clause))  # A date is no subtraction.
    clause = re.sub(r"square root of ([\d.,]*\d)", r"sqrt(\1)", clause, flags=re.I)
    for words, symbol in _OPERATORS.items():
        clause = re.sub(rf"(?<=[\d)]) ?(?:{words}) ?", f" {symbol} ", clause, flags=re.I)
    for text in _EXPRESSION.findall(clause):
        if re.search(r"[\di)] *[-+*/%]+ *[-\w(.]|[a-z]\d*\(-?\d", text):
            expression = text.strip().rstrip(". ")
            yield _step("calculator", f"{expression} = ", "", expression=expression)


def _without_thousands_commas(clause: str) -> str:
    """Turns 1,000 into 1000, except inside a call, where a comma may part two arguments."""
    open_brackets: list[str] = []

    def replace(found: re.Match[str]) -> str:
        text = found[0]
        if text.endswith("("):
            open_brackets.append(text)
        elif text == ")":
            del open_brackets[-1:]
        elif set(open_brackets) <= {"("}:
            return text.replace(",", "")
        return text

    return _GROUPED_OR_BRACKET.sub(replace, clause)


def _letters(clause: str) -> Iterator[Step]:
    for letter, word in _LETTERS.findall(clause):
        yield _step(
            "letter_counter", f'"{word}" has ', f' of the letter "{letter}".', word=word, letter=letter
        )


def _step(tool: str, before: str, after: str, **input: str) -> Step:
    def sentence(result: Result) -> str:
        return f"{tool} failed: {result.text}" if result.failed else f"{before}{result.text}{after}"

    return Step(tool, input, sentence)


@cache
def _cities() -> dict[str, str]:
    continents = ("Africa/", "America/", "Asia/", "Australia/", "Europe/", "Pacific/")
    zones = sorted(zone for zone in available_timezones() if zone.startswith(continents))
    return {zone.rpartition("/")[2].replace("_", " "): zone for zone in zones}
