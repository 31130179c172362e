"""The same answers as `google.py`, from Open-Meteo. It needs no key, and is for non-commercial use only."""

import os
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from sennit import ToolError
from tools.fetch import Json, get_json, present, rounded

CREDIT = "Source: Weather data by Open-Meteo.com (CC BY 4.0, non-commercial use only)"
MAX_PLACES: int | None = 5
IMPERIAL = {"temperature_unit": "fahrenheit", "wind_speed_unit": "mph", "precipitation_unit": "inch"}
UNITS = {"%": "%", "mp/h": " mph", "inch": " in"}
# Our name for each of Open-Meteo's variables, by section of its answer.
NOW = {
    "temperature": "temperature_2m",
    "feels_like": "apparent_temperature",
    "conditions": "weather_code",
    "precipitation": "precipitation",
    "snowfall": "snowfall",
    "wind": "wind_speed_10m",
    "gusts": "wind_gusts_10m",
}
VARIABLES = {
    "current": {**NOW, "humidity": "relative_humidity_2m"},
    "hourly": {**NOW, "precipitation_chance": "precipitation_probability"},
    "daily": {
        "low": "temperature_2m_min",
        "high": "temperature_2m_max",
        "feels_like_low": "apparent_temperature_min",
        "feels_like_high": "apparent_temperature_max",
        "conditions": "weather_code",
        "precipitation_chance": "precipitation_probability_max",
        "precipitation": "precipitation_sum",
        "snowfall": "snowfall_sum",
        "wind": "wind_speed_10m_max",
        "gusts": "wind_gusts_10m_max",
    },
}
NOTES = {
    "hourly": "Precipitation, its chance, snowfall and gusts are for the hour that ends at each time.",
    "daily": "Conditions, wind and the chance of precipitation are those of the day's worst hour.",
}
WMO_CODES = {
    **{0: "Clear", 1: "Mostly clear", 2: "Partly cloudy", 3: "Overcast", 45: "Fog", 48: "Freezing fog"},
    **{51: "Light drizzle", 53: "Drizzle", 55: "Heavy drizzle"},
    **{56: "Light freezing drizzle", 57: "Heavy freezing drizzle"},
    **{61: "Light rain", 63: "Rain", 65: "Heavy rain", 66: "Light freezing rain", 67: "Heavy freezing rain"},
    **{71: "Light snow", 73: "Snow", 75: "Heavy snow", 77: "Snow grains"},
    **{80: "Light showers", 81: "Showers", 82: "Violent showers"},
    **{85: "Light snow showers", 86: "Heavy snow showers"},
    **{95: "Thunderstorm", 96: "Thunderstorm with hail", 99: "Thunderstorm with heavy hail"},
}
REASONS = {
    400: "Open-Meteo refused the request. Latitude runs from -90 to 90, and longitude from -180 to 180.",
    429: "Open-Meteo's free allowance is spent. Try later.",
}


def find_places(text: str) -> list[Json]:
    """Open-Meteo knows names, not addresses. If the whole text matches nothing, its first part may."""
    results, town = _search(text), text.partition(",")[0].strip()
    partial = not results and "," in text and bool(town)
    return [
        present(
            name=", ".join(dict.fromkeys(filter(None, map(result.get, ("name", "admin1", "country"))))),
            latitude=result.get("latitude"),
            longitude=result.get("longitude"),
            population=result.get("population"),
            partial_match=partial or None,
        )
        for result in (_search(town) if partial else results)
    ]


def current(latitude: float, longitude: float, units: str) -> Json:
    answer = _weather("current", latitude, longitude, units)
    if not (found := _shorten("current", answer.get("current", {}), answer)):
        raise ToolError("Open-Meteo has no current weather for this place.")
    seconds = answer["current"].get("interval")
    note = f"Precipitation and snowfall are for the last {seconds // 60} minutes." if seconds else None
    return present(**found, note=note, time_zone=answer.get("timezone"), source=CREDIT)


def forecast(latitude: float, longitude: float, period: str, count: int, units: str) -> Json:
    section, when = ("hourly", "time") if period == "hours" else ("daily", "date")
    answer = _weather(section, latitude, longitude, units, **{f"forecast_{period}": count})
    series = answer.get(section, {})
    rows = [
        {when: _local(row["time"], answer) if period == "hours" else row["time"], **found}
        for row in (dict(zip(series, values, strict=True)) for values in zip(*series.values(), strict=False))
        if (found := _shorten(section, row, answer))
    ]
    if not rows:
        raise ToolError("Open-Meteo has no forecast for this place.")
    return present(
        forecast=rows[:count], note=NOTES[section], time_zone=answer.get("timezone"), source=CREDIT
    )


def alerts(latitude: float, longitude: float) -> Json:
    raise ToolError("Open-Meteo publishes no alerts for any place. Check the national weather service.")


def _local(time: str, answer: Json) -> str:
    """Open-Meteo keeps today's offset from UTC for the whole forecast, even after the clocks change."""
    moment = datetime.fromisoformat(time)
    if "timezone" in answer and "utc_offset_seconds" in answer:
        today = timezone(timedelta(seconds=answer["utc_offset_seconds"]))
        moment = moment.replace(tzinfo=today).astimezone(ZoneInfo(answer["timezone"]))
    return f"{moment:%Y-%m-%d %H:%M}"


def _search(name: str) -> list[Json]:
    # A region after a comma filters only what `count` lets through, so ask for the most.
    answer = _get("https://geocoding-api.open-meteo.com", "/v1/search", {"name": name.strip(), "count": 100})
    return list(answer.get("results", []))


def _weather(section: str, latitude: float, longitude: float, units: str, **span: int) -> Json:
    query: Json = {"latitude": latitude, "longitude": longitude, "timezone": "auto", **span}
    query |= {section: ",".join(VARIABLES[section].values()), **(IMPERIAL if units == "imperial" else {})}
    return _get("https://api.open-meteo.com", "/v1/forecast", query)


def _get(host: str, path: str, query: Json) -> Json:
    url = (os.environ.get("OPEN_METEO_ENDPOINT") or host).rstrip("/") + path
    status, body = get_json("Open-Meteo", url, query)
    if status != 200 or body is None or body.get("error"):
        raise ToolError(REASONS.get(status, "Open-Meteo failed to give a usable answer. Try again shortly."))
    return body


def _shorten(section: str, values: Json, answer: Json) -> Json:
    found: Json = {}
    for name, variable in VARIABLES[section].items():
        value, unit = values.get(variable), answer.get(f"{section}_units", {}).get(variable)
        if variable == "weather_code" and value is not None:
            found[name] = WMO_CODES.get(value, f"WMO weather code {value}")
        elif value is not None and unit and (value or name != "snowfall"):
            found[name] = f"{rounded(value)}{UNITS.get(unit, ' ' + unit)}"
    return present(**found)
