"""The offline model's rule for the weather: find the place, call a weather tool, and word its result."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from sennit_cli.standins.questions import time_steps
from sennit_cli.standins.rules import Prompt, Result, Rule, Step, clauses

from .places import places_in
from .questions import Question, questions_in
from .trip import scout_questions

_PHRASES = {
    "temperature": "{}",
    "low": "low {}",
    "high": "high {}",
    "conditions": "{}",
    "precipitation_chance": "{} chance of precipitation",
    "wind": "wind {}",
}


def _steps(prompt: Prompt) -> Iterator[Step | str]:
    scouting = scout_questions(prompt)
    if scouting == []:
        yield "A trip briefing needs two places, as in: Haarlem and Paris."
    for question in questions_in(prompt) if scouting is None else scouting:
        yield Step("geocode", {"place": question.place}, partial(_with_the_place, question))
    for clause in clauses(
        prompt.text
    ):  # Sennit's own rule knows only cities that have a zone named after them.
        yield from time_steps(" ".join([clause, *(place.time_zone for place in places_in(clause))]))


def _with_the_place(question: Question, found: Result) -> Step | str:
    match found.value:
        case {"places": [{"name": place, "latitude": latitude, "longitude": longitude}]}:
            input = {"latitude": latitude, "longitude": longitude} | question.input
            return Step(question.tool, input, partial(_sentence, question.tool, place))
        case {"places": [*candidates]}:
            return f"Which {question.place} do you mean: {' or '.join(c['name'] for c in candidates)}?"
    return f"I could not look up {question.place}: {found.text}"


def _sentence(tool: str, place: str, result: Result) -> str:
    if result.failed:
        return f"{tool} failed for {place}: {result.text}"
    match tool, result.value:
        case "get_weather", dict() as now:
            return f"Now in {place}: {_conditions(now)}."
        case "get_forecast", {"forecast": [*rows]}:
            lines = [f"- {r.get('date') or r.get('time')}: {_conditions(r | r.get('day', {}))}" for r in rows]
            return "\n".join([f"The forecast for {place}:", *lines])
        case "get_alerts", {"alerts": []}:
            return f"There are no weather alerts for {place}."
        case "get_alerts", {"alerts": [*alerts]}:
            return f"Weather alerts for {place}: {'; '.join(a.get('title', 'untitled') for a in alerts)}."
    return f"{tool} returned: {result.text}"


def _conditions(values: dict[str, Any]) -> str:
    return ", ".join(
        phrase.format(values[key].lower() if key == "conditions" else values[key])
        for key, phrase in _PHRASES.items()
        if key in values
    )


WEATHER = Rule(
    "weather",
    _steps,
    sample_tools={"geocode", "get_weather", "get_forecast", "get_alerts"},
    example="What's the weather in Haarlem?",
)
