"""What the trip briefing's scouts ask offline. Each takes one of the prompt's places."""

import re

from sennit_cli.standins.rules import Prompt

from .places import place_names, places_in
from .questions import Question

_SCOUT = re.compile(r"only the (first|second) place")


def scout_questions(prompt: Prompt) -> list[Question] | None:
    """The forecast and alerts for a scout's place, or None if the system prompt is not a scout's."""
    if not (role := _SCOUT.search(prompt.system)):
        return None
    names = sorted(place_names(prompt.text), key=lambda name: _position(name, prompt.text))
    return [
        Question(tool, input, name)
        for name in (names[:1] if role[1] == "first" else names[1:2])
        for tool, input in (("get_forecast", {"period": "days", "count": 3}), ("get_alerts", {}))
    ]


def _position(name: str, prompt: str) -> int:
    spellings = [name.split(",")[0], *(other for place in places_in(name) for other in place.other_names)]
    found = re.search("|".join(map(re.escape, spellings)), prompt, re.IGNORECASE)
    return found.start() if found else len(prompt)
