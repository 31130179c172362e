import pytest

from standins.google import GoogleStandIn


@pytest.fixture
def google(monkeypatch):
    with GoogleStandIn(key="planted-google-key") as stand_in:
        monkeypatch.setenv("GOOGLE_MAPS_ENDPOINT", stand_in.url)
        monkeypatch.setenv("GOOGLE_MAPS_API_KEY", stand_in.key)
        yield stand_in
