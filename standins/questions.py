"""Reads the weather questions in a prompt."""

import re
from typing import Any, NamedTuple

from sennit_cli.standins.questions import steps_for
from sennit_cli.standins.rules import Prompt, clauses

from .places import place_names, places_in

_ALERTS = re.compile(r"alert|warning", re.I)
_LATER = re.compile(r"forecast|tomorrow|tonight|week|\bdays\b|hour|\bwill it|later", re.I)
_NOW = re.compile(
    r"weather|temperature|\b(rain|snow|wind|sunny|hot|cold|warm|umbrella|weer|wetter)|天[气気氣]", re.I
)


class Question(NamedTuple):
    """A call of a weather tool, which still lacks the coordinates of `place`."""

    tool: str
    input: dict[str, Any]
    place: str


def questions_in(prompt: Prompt) -> list[Question]:
    """What the prompt asks. The earlier prompts supply the place or subject of a follow-up."""
    latest: list[Question] = []
    found: list[Question] = []
    for text in (*prompt.earlier, prompt.text):
        found = []
        for clause in clauses(text):
            asked = _questions(clause, latest)
            latest = asked or latest
            found += asked
    return found


def _questions(clause: str, earlier: list[Question]) -> list[Question]:
    subjects: list[tuple[str, dict[str, Any]]] = []
    if _LATER.search(clause):
        subjects.append(("get_forecast", _forecast_range(clause.lower())))
    elif _NOW.search(re.sub(r"(?i)weather (alert|warning)", "", clause)):
        subjects.append(("get_weather", {}))
    if _ALERTS.search(clause):
        subjects.append(("get_alerts", {}))
    # "What about Paris?", but not "Time in Paris?"
    if not subjects and len(clause.split()) <= 4 and places_in(clause) and not steps_for(clause):
        subjects = [(q.tool, q.input) for q in earlier if q.place == earlier[0].place] or [
            ("get_weather", {})
        ]
    places = place_names(clause) or list(dict.fromkeys(q.place for q in earlier))
    return [Question(tool, input, place) for place in places for tool, input in subjects]


def _forecast_range(clause: str) -> dict[str, Any]:
    if given := re.search(r"\b(\d{1,4})[ -](hour|day)", clause):
        return {"period": f"{given[2]}s", "count": int(given[1])}
    if re.search("hour|tonight|later", clause):
        return {"period": "hours", "count": 6}
    return {"period": "days", "count": 7 if "week" in clause else 2 if "tomorrow" in clause else 3}
