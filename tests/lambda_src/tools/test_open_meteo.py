import runpy
import sys

import pytest

from sennit import ToolError
from standins.google import GoogleStandIn
from tools.weather import geocode, get_alerts, get_forecast, get_weather

HAARLEM = {"name": "Haarlem", "admin1": "North Holland", "country": "Netherlands"}
AT = {"latitude": 52.38, "longitude": 4.64}


@pytest.fixture
def meteo(monkeypatch):
    with GoogleStandIn() as fake:  # With a script, it gives those bodies for any path.
        monkeypatch.setenv("OPEN_METEO_ENDPOINT", fake.url)
        monkeypatch.setenv("WEATHER_SOURCE", "open-meteo")
        yield fake


def test_a_place_is_found_without_a_key(meteo):
    meteo.script.append((200, {"results": [HAARLEM | AT]}))
    assert geocode("Haarlem") == {"places": [{"name": "Haarlem, North Holland, Netherlands", **AT}]}
    assert meteo.requests == [
        {"path": "/v1/search", "query": {"name": "Haarlem", "count": "100"}, "key": None}
    ]


def test_an_unknown_region_gives_partial_matches_and_an_unknown_name_none(meteo):
    meteo.script += [(200, {}), (200, {"results": [HAARLEM | AT] * 9}), (200, {})]
    found = geocode("Haarlem, Holland")
    assert [place["partial_match"] for place in found["places"]] == [True] * 5
    assert "only the first 5" in found["note"]
    assert meteo.requests[1]["query"]["name"] == "Haarlem"
    with pytest.raises(ToolError, match="No place matches"):
        geocode("Atlantis")


def test_the_weather_has_its_units_and_credit_and_keeps_zeroes(meteo):
    now = {"temperature_2m": 0, "weather_code": 0, "wind_speed_10m": 7.5, "precipitation": None}
    units = {"temperature_2m": "°F", "wind_speed_10m": "mp/h", "precipitation": "inch"}
    meteo.script.append((200, {"current": now, "current_units": units}))
    found = get_weather(**AT, units="imperial")
    assert "Open-Meteo.com" in found.pop("source")
    assert found == {"temperature": "0 °F", "conditions": "Clear", "wind": "7.5 mph"}
    assert meteo.requests[0]["query"]["temperature_unit"] == "fahrenheit"


@pytest.mark.parametrize(
    ("period", "section", "variable", "time", "row"),
    [
        ("hours", "hourly", "precipitation_probability", "2026-05-01T14:00", {"time": "2026-05-01 14:00"}),
        ("days", "daily", "precipitation_probability_max", "2026-05-01", {"date": "2026-05-01"}),
    ],
)
def test_parallel_series_become_rows(meteo, period, section, variable, time, row):
    series = {"time": [time, time], variable: [70, None], "weather_code": [61, None]}
    meteo.script.append((200, {section: series, f"{section}_units": {variable: "%"}}))
    rows = get_forecast(**AT, period=period, count=2)["forecast"]
    assert rows == [row | {"precipitation_chance": "70%", "conditions": "Light rain"}]
    query = meteo.requests[0]["query"]
    assert (query[f"forecast_{period}"], query["timezone"]) == ("2", "auto")
    assert variable in query[section].split(",")


def test_alerts_are_unknown_never_none(meteo):
    with pytest.raises(ToolError, match="unknown whether any are in force"):
        get_alerts(**AT)


@pytest.mark.parametrize("lookup", [get_weather, get_forecast])
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ((400, {"error": True, "reason": "Out of range"}), "Latitude runs"),
        ((429, {"error": True}), "allowance is spent"),
        ((200, b"<html>"), "usable answer"),
        ((200, {}), "has no "),
    ],
)
def test_failures_have_plain_reasons(meteo, lookup, reply, reason):
    meteo.script.append(reply)
    with pytest.raises(ToolError, match=reason):
        lookup(**AT)


def test_hours_follow_a_change_of_the_clocks_and_show_snow(meteo):
    series = {"time": ["2027-03-28T01:00", "2027-03-28T02:00"], "snowfall": [0, 2.1], "weather_code": [3, 4]}
    zone = {"timezone": "Europe/Amsterdam", "utc_offset_seconds": 3600}
    meteo.script.append((200, {"hourly": series, "hourly_units": {"snowfall": "cm"}, **zone}))
    found = get_forecast(**AT, period="hours", count=2)
    assert found["forecast"] == [
        {"time": "2027-03-28 01:00", "conditions": "Overcast"},
        {"time": "2027-03-28 03:00", "conditions": "WMO weather code 4", "snowfall": "2.1 cm"},
    ]
    assert "the hour that ends" in found["note"]


def test_current_precipitation_names_its_period(meteo):
    now = {"interval": 900, "precipitation": 2}
    meteo.script.append((200, {"current": now, "current_units": {"precipitation": "mm"}}))
    assert "last 15 minutes" in get_weather(**AT)["note"]


def test_a_misspelt_source_stops_the_tools_from_loading(monkeypatch):
    monkeypatch.setenv("WEATHER_SOURCE", "Open Meteo")
    with pytest.raises(ToolError, match='WEATHER_SOURCE is "Open Meteo"'):
        runpy.run_path(sys.modules["tools.weather"].__file__)


def test_every_recording_is_read(meteo, recordings):
    bodies = {path.stem: (200, path.read_bytes()) for path in (recordings / "open-meteo").iterdir()}
    meteo.script.append(bodies.pop("search_hollywood"))
    assert geocode("Hollywood")["places"][1]["name"] == "Hollywood, California, United States"
    meteo.script.append(bodies.pop("geocoding_missing_fields"))
    assert geocode("Antarctica")["places"][0]["name"] == "Antarctica"
    meteo.script += [bodies.pop("forecast_general")] * 2
    assert get_weather(52.52, 13.42)["conditions"] == "Overcast"
    assert get_forecast(52.52, 13.42, "hours")["forecast"][0]["time"] == "2023-11-13 00:00"
    meteo.script += [bodies.pop("forecast_16_days")] * 2
    days = get_forecast(52.28, 6.87, "days")["forecast"]
    assert days == [
        {"date": "2026-10-17", "high": "18.3 °C", "conditions": "Clear"}
    ]  # The last day is all nulls.
    with pytest.raises(ToolError, match="no forecast"):
        get_forecast(52.28, 6.87, "hours")
    assert not bodies
