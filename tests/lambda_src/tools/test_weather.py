import socket
import traceback
from functools import partial

import pytest

from sennit import ToolError
from sennit.errors import SecretError
from tools import fetch
from tools.weather import geocode, get_alerts, get_forecast, get_weather

HAARLEM, MIAMI, CAIRO, TOKYO = (52.39, 4.65), (25.76, -80.19), (30.04, 31.24), (35.68, 139.65)
CREDIT = "Source: Includes weather data from Google"
LOOKUPS = [
    partial(geocode, "Haarlem"),
    *(partial(t, *HAARLEM) for t in (get_weather, get_forecast, get_alerts)),
]
GEOCODING = {
    "address": [("Google Building 40, 1600 Amphitheatre Pkwy, Mountain View, CA 94043, USA", 37.422388)],
    "partial_match": [("2123 W Mineral Ave #61, Littleton, CO 80120, USA", 39.5751588)],
    "postcode_localities": [("Oakland, CA 94608, USA", 37.837959)],
    "toledo": [("Toledo, OH, USA", 41.6528052), ("Toledo, Spain", 39.8628316)],
    "winnetka": [("Winnetka, IL, USA", 42.10808340000001)],
    "invalid_request": "could not read that as a place",
    "request_denied": "refused the key",
    "zero_results": "No place matches",
}


def reason(lookup, *arguments):
    """The failure's text, once it is seen that nothing in its traceback gives the key or URL away."""
    with pytest.raises(ToolError) as caught:
        lookup(*arguments)
    whole = "".join(traceback.format_exception(caught.value))
    assert not [leak for leak in ("planted-google-key", "127.0.0.1", "key=") if leak in whole]
    return str(caught.value)


def test_every_recording_has_a_test(recordings):
    assert {path.stem for path in recordings.glob("google-*/*")} == {*GEOCODING, "current_conditions"}


@pytest.mark.parametrize(("name", "expected"), GEOCODING.items())
def test_recorded_geocoding(google, recordings, name, expected):
    google.script.append((200, (recordings / "google-geocoding" / f"{name}.json").read_bytes()))
    if isinstance(expected, str):
        assert expected in reason(geocode, "somewhere")
        return
    found = geocode("somewhere")
    assert [(place["name"], place["latitude"]) for place in found["places"]] == expected
    assert ("Several" in found.get("note", "")) == (name == "toledo")
    assert ("partial match" in found.get("note", "")) == (name == "partial_match")


def test_recorded_current_conditions(google, recordings):
    google.script.append((200, (recordings / "google-weather" / "current_conditions.json").read_bytes()))
    assert get_weather(37.4, -122.1) == {
        "temperature": "13.7 °C",
        "feels_like": "13.1 °C",
        "conditions": "Sunny",
        "precipitation_chance": "0%",
        "precipitation": "0 mm",
        "wind": "8 km/h",
        "wind_from": "north northwest",
        "gusts": "18 km/h",
        "humidity": "42%",
        "uv_index": 1,
        "time_zone": "America/Los_Angeles",
        "source": CREDIT,
    }


def test_a_place_stays_text_in_the_query(google):
    assert geocode("القاهرة &key=x#")["places"][0]["name"] == "Cairo, Egypt"
    assert google.requests[0]["query"] == {"address": "القاهرة &key=x#"}


def test_imperial_units(google):
    now = get_weather(*HAARLEM, units="imperial")
    assert (now["temperature"], now["precipitation"], now["wind"]) == ("52.7 °F", "0.05 in", "10 mph")


def test_an_hourly_forecast_is_read_across_pages(google):
    rows = get_forecast(*CAIRO, "hours", 50)["forecast"]
    assert (len(rows), len(google.requests)) == (50, 3)
    assert [row["time"] for row in rows] == sorted(row["time"] for row in rows)
    assert any(row["time"].endswith(" 00:00") for row in rows)


def test_ten_days_take_one_request_and_show_precipitation(google):
    result = get_forecast(*HAARLEM, "days", 10)
    today = result["forecast"][0]
    assert (len(result["forecast"]), len(google.requests), result["source"]) == (10, 1, CREDIT)
    assert (today["low"], today["high"]) == ("7.5 °C", "13.5 °C")
    assert (today["day"]["precipitation"], today["night"]["precipitation_chance"]) == ("1.2 mm", "20%")


@pytest.mark.parametrize(("period", "count"), [("days", 11), ("days", 0), ("hours", 241)])
def test_a_forecast_out_of_range_is_refused_without_a_request(google, period, count):
    assert f"not {count}" in reason(get_forecast, *HAARLEM, period, count)
    assert not google.requests


def test_absent_fields_are_left_out_and_zero_is_kept(google):
    google.script.append((200, {"temperature": {"degrees": 0, "unit": "CELSIUS"}, "wind": {"speed": {}}}))
    assert get_weather(*HAARLEM) == {"temperature": "0 °C", "source": CREDIT}
    google.script.extend([(200, {})] * 2)
    assert "no current weather" in reason(get_weather, *HAARLEM)
    assert "no forecast" in reason(get_forecast, *HAARLEM)


def test_alerts_are_listed_empty_or_unknown(google):
    [alert] = get_alerts(*MIAMI)["alerts"]
    assert (alert["title"], alert["severity"]) == ("Flood Warning", "severe")
    assert get_alerts(*HAARLEM)["alerts"] == []
    assert "unknown whether" in reason(get_alerts, *CAIRO)


def test_alerts_are_unknown_if_a_later_page_fails(google):
    google.script.extend([(200, {"nextPageToken": "more"}), (503, b"")])
    assert "unknown whether" in reason(get_alerts, *HAARLEM)


def test_endless_pages_are_given_up(google):
    google.script.extend([(200, {"nextPageToken": "more"})] * 30)
    assert "had not ended" in reason(get_alerts, *HAARLEM)


@pytest.mark.parametrize("lookup", [get_weather, get_forecast, get_alerts])
def test_an_uncovered_country(google, lookup):
    assert "does not cover" in reason(lookup, *TOKYO)


@pytest.mark.parametrize("status", ["OVER_QUERY_LIMIT", "OVER_DAILY_LIMIT"])
def test_a_spent_geocoding_quota_comes_with_http_200(google, status):
    google.script.append((200, {"status": status, "results": []}))
    assert "quota" in reason(geocode, "Haarlem")


@pytest.mark.parametrize("lookup", LOOKUPS)
class TestEveryLookup:
    def test_a_wrong_key(self, google, lookup):
        google.key = "another"
        assert "refused the key" in reason(lookup)

    def test_an_unset_key_names_the_fix(self, google, lookup, monkeypatch):
        monkeypatch.delenv("GOOGLE_MAPS_API_KEY")
        with pytest.raises(SecretError, match="GOOGLE_MAPS_API_KEY") as caught:
            lookup()
        assert "environment" in str(caught.value)
        assert not google.requests

    @pytest.mark.parametrize(
        ("status", "expected"), [(403, "refused the key"), (429, "quota"), (500, "failed")]
    )
    def test_an_http_error_that_quotes_the_key(self, google, lookup, status, expected):
        google.script.append((status, {"error": {"code": status, "message": f"About {google.key}"}}))
        assert expected in reason(lookup)

    @pytest.mark.parametrize("body", [b"<html>A proxy's page</html>", b"[]", b""])
    def test_an_answer_that_is_not_googles(self, google, lookup, body):
        google.script.append((200, body))
        assert "usable answer" in reason(lookup)

    @pytest.mark.parametrize("listening", [False, True])
    def test_google_is_unreachable_or_silent(self, google, lookup, monkeypatch, listening):
        monkeypatch.setattr(fetch, "TIMEOUT_SECONDS", (1, 0.02))
        with socket.socket() as silent:
            silent.bind(("127.0.0.1", 0))
            if listening:
                silent.listen()
            monkeypatch.setenv("GOOGLE_MAPS_ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}")
            assert ("in time" if listening else "Try again") in reason(lookup)


def millimetres(quantity):
    return {"quantity": quantity, "unit": "MILLIMETERS"}


def test_snow_ice_thunder_and_gusts_are_in_every_kind_of_answer(google):
    sky = {
        "weatherCondition": {"type": "HEAVY_SNOW"},
        "precipitation": {"qpf": millimetres(0), "snowQpf": millimetres(23.5)},
        "iceThickness": {"thickness": 0.004, "unit": "INCHES"},
        "thunderstormProbability": 40,
        "wind": {"gust": {"value": 90, "unit": "KNOTS"}},
    }
    hour = sky | {"displayDateTime": {"year": 2027, "month": 1, "day": 2, "hours": 9, "minutes": 30}}
    google.script += [(200, sky), (200, {"forecastHours": [hour]})]
    google.script.append((200, {"forecastDays": [{"nighttimeForecast": sky}]}))
    expected = {
        "conditions": "heavy snow",
        "rain": "0 mm",
        "snow_as_water": "23.5 mm",
        "ice": "0.004 in",
        "thunderstorm_chance": "40%",
        "gusts": "90 knots",
    }
    assert get_weather(*HAARLEM) == expected | {"source": CREDIT}
    assert get_forecast(*HAARLEM, "hours", 1)["forecast"] == [expected | {"time": "2027-01-02 09:30"}]
    days = get_forecast(*HAARLEM, "days", 1)
    assert days["forecast"] == [{"night": expected}]
    assert "07:00" in days["note"]


@pytest.mark.parametrize("instructions", [[], ["Stay in."]])
def test_an_alert_has_its_advice_urgency_and_local_times(google, instructions):
    alert = {
        "eventType": "FLASH_FLOOD",
        "urgency": "PAST",
        "certainty": "VERY_LIKELY",
        "instruction": instructions,
        "safetyRecommendations": [{"directive": "Go uphill.", "subtext": "Walk."}, {"directive": "Listen."}],
        "timezoneOffset": "-14400s",
        "startTime": "2026-08-19T02:30:00.123456789Z",
        "expirationTime": None,
    }
    google.script.append((200, {"weatherAlerts": [alert]}))
    assert get_alerts(*MIAMI)["alerts"] == [
        {
            "title": "flash flood",
            "urgency": "past",
            "certainty": "very likely",
            "starts": "2026-08-18T22:30-04:00",
            "instructions": [*instructions, "Go uphill. Walk.", "Listen."],
        }
    ]


@pytest.mark.parametrize(
    ("name", "period", "expected"),
    [
        ("daily", "days", ("2025-02-10", "Partly sunny", "6 km/h")),
        ("hourly", "hours", ("2025-02-05 15:00", "12.7 °C")),
    ],
)
def test_recorded_forecasts(google, recordings, name, period, expected):
    google.script.append((200, (recordings / "quirks" / f"google-{name}_forecast.json").read_bytes()))
    [first] = get_forecast(37.4, -122.1, period, 1)["forecast"]
    assert [value for value in expected if value not in str(first)] == []
