import pytest
import requests

from standins.google import GoogleStandIn

HAARLEM = {"location.latitude": 52.39, "location.longitude": 4.65}


@pytest.fixture
def get():
    with GoogleStandIn() as google:
        yield lambda path, **query: requests.get(google.url + path, params=HAARLEM | query, timeout=10)


def test_a_request_without_a_key_is_refused(get):
    geocoded = get("/maps/api/geocode/json", address="Haarlem")
    assert (geocoded.status_code, geocoded.json()["status"]) == (200, "REQUEST_DENIED")
    assert get("/v1/currentConditions:lookup").status_code == 403


def test_days_come_five_to_a_page_unless_asked_otherwise(get):
    first = get("/v1/forecast/days:lookup", key="k", days=7).json()
    last = get("/v1/forecast/days:lookup", key="k", days=7, pageToken=first["nextPageToken"]).json()
    assert (len(first["forecastDays"]), len(last["forecastDays"])) == (5, 2)
    assert "nextPageToken" not in last


def test_a_page_holds_at_most_24_hours(get):
    assert len(get("/v1/forecast/hours:lookup", key="k", pageSize=100).json()["forecastHours"]) == 24


def test_a_range_that_google_refuses_is_refused(get):
    assert get("/v1/forecast/days:lookup", key="k", days=11).status_code == 400
