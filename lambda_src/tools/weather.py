"""The weather tools. They only read, so they are idempotent: a call that a crash cut off may run again."""

import os
from typing import Any, Literal, Protocol

from sennit import ToolError, tool
from tools import google, open_meteo
from tools.fetch import Json

Units = Literal["metric", "imperial"]


class Source(Protocol):
    """A module that answers for one weather service."""

    MAX_PLACES: int | None

    def find_places(self, text: str) -> list[Json]: ...
    def current(self, latitude: float, longitude: float, units: str) -> Json: ...
    def forecast(self, latitude: float, longitude: float, period: str, count: int, units: str) -> Json: ...
    def alerts(self, latitude: float, longitude: float) -> Json: ...


def _source() -> Source:
    """The service that WEATHER_SOURCE names, under [env] in sennit.toml."""
    name = os.environ.get("WEATHER_SOURCE", "google")
    if name not in ("google", "open-meteo"):
        raise ToolError(f'WEATHER_SOURCE is "{name}". It must be "google" or "open-meteo".')
    return open_meteo if name == "open-meteo" else google


_source()  # So that a misspelt source stops the deploy, not each lookup.


@tool(idempotent=True)
def geocode(place: str) -> dict[str, Any]:
    """Find the coordinates of a place. Several results mean that the name is ambiguous.

    Args:
        place: A town, address or postcode, with its region or country if known.
    """
    if not place.strip():
        raise ToolError("place is blank. Give a town, address or postcode.")
    places = _source().find_places(place)
    if not places:
        raise ToolError(f'No place matches "{place}". Check the spelling, or add a region or country.')
    notes = []
    if len(places) > 1:
        notes.append("Several places match. Ask which one is meant, unless that is clear.")
    if len(shown := places[: _source().MAX_PLACES]) < len(places):
        notes.append(f"These are only the first {len(shown)}. Add a region or country to find another.")
    if any(found.get("partial_match") for found in places):
        notes.append("A partial match may not be the place that was meant. Say which place you use.")
    return {"places": shown, "note": " ".join(notes)} if notes else {"places": shown}


@tool(idempotent=True)
def get_weather(latitude: float, longitude: float, units: Units = "metric") -> dict[str, Any]:
    """Get the weather right now: temperature, precipitation, wind and humidity.

    Args:
        latitude: From geocode.
        longitude: From geocode.
        units: metric for °C, mm and km/h; imperial for °F, inches and mph.
    """
    return _source().current(latitude, longitude, units)


@tool(idempotent=True)
def get_forecast(
    latitude: float,
    longitude: float,
    period: Literal["hours", "days"] = "days",
    count: int = 3,
    units: Units = "metric",
) -> dict[str, Any]:
    """Get the forecast by the hour or by the day, with precipitation. Dates and times are local.

    Args:
        latitude: From geocode.
        longitude: From geocode.
        period: hours starts with this hour; days starts with today.
        count: How many hours (at most 240) or days (at most 10).
        units: metric for °C, mm and km/h; imperial for °F, inches and mph.
    """
    most = 240 if period == "hours" else 10
    if not 1 <= count <= most:
        raise ToolError(f"A forecast covers 1 to {most} {period}, not {count}.")
    return _source().forecast(latitude, longitude, period, count, units)


@tool(idempotent=True)
def get_alerts(latitude: float, longitude: float) -> dict[str, Any]:
    """Get the official weather alerts in force. An error means unknown, not that there are none.

    Args:
        latitude: From geocode.
        longitude: From geocode.
    """
    try:
        return _source().alerts(latitude, longitude)
    except ToolError as error:
        raise ToolError(
            f"Alerts are unavailable, so it is unknown whether any are in force. {error}"
        ) from None
