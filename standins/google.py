"""A stand-in for Google's Geocoding (v3) and Weather APIs, serving the sample places."""

from collections import deque
from collections.abc import Callable
from urllib.parse import parse_qsl, urlsplit

from sennit_cli.recent import Recent
from sennit_cli.standins.replies import Json
from sennit_cli.standins.server import KEPT_REQUESTS, Exchange, StandIn

from .places import PLACES, places_in
from .sample_weather import SampleWeather


class GoogleStandIn(StandIn):
    """A local server that answers as Google does. It takes any key, or only `key` if that is given.

    `requests` holds each request's `path`, `query` and `key`. `script` holds `(status, body)` replies that
    are served first; a body is bytes, or a value to send as JSON.
    """

    def __init__(self, key: str | None = None) -> None:
        self.key = key
        self.requests: list[Json] = Recent(KEPT_REQUESTS)
        self.script: deque[tuple[int, object]] = deque()

    def reset(self) -> None:
        """Forgets the script and the requests."""
        self.script.clear()
        self.requests.clear()

    def answer(self, exchange: Exchange) -> None:
        """Answers one request."""
        url = urlsplit(exchange.path)
        query = dict(parse_qsl(url.query))
        key = query.pop("key", None)
        geocoding = url.path == "/maps/api/geocode/json"
        if not geocoding:
            key = key or exchange.headers.get("X-Goog-Api-Key")
        self.requests.append({"path": url.path, "query": query, "key": key})
        accepted = bool(key) and self.key in (None, key)
        if self.script:
            exchange.send(*self.script.popleft())
        elif geocoding:
            exchange.send(200, _geocode(query) if accepted else {"status": "REQUEST_DENIED", "results": []})
        elif not key:
            exchange.send(*_error(403, "PERMISSION_DENIED", "The request has no API key."))
        elif not accepted:
            exchange.send(*_error(400, "INVALID_ARGUMENT", "The API key is wrong.", "API_KEY_INVALID"))
        else:
            try:
                exchange.send(*_weather(url.path, query))
            except (KeyError, ValueError) as error:
                exchange.send(*_error(400, "INVALID_ARGUMENT", f"Missing or invalid: {error}"))


def _error(code: int, status: str, message: str, reason: str | None = None) -> tuple[int, Json]:
    details = {"details": [{"reason": reason}]} if reason else {}
    return code, {"error": {"code": code, "status": status, "message": message, **details}}


def _geocode(query: dict[str, str]) -> Json:
    if not (address := query.get("address")):
        return {"status": "INVALID_REQUEST", "results": []}
    results = [
        {
            "formatted_address": place.address,
            "geometry": {"location": {"lat": place.latitude, "lng": place.longitude}},
            # Only cities are known, so a street address is matched in part.
            **({"partial_match": True} if any(map(str.isdigit, address)) else {}),
        }
        for place in places_in(address)
    ]
    return {"status": "OK" if results else "ZERO_RESULTS", "results": results}


def _weather(path: str, query: dict[str, str]) -> tuple[int, Json]:
    latitude, longitude = float(query["location.latitude"]), float(query["location.longitude"])
    place = min(PLACES, key=lambda p: abs(p.latitude - latitude) + abs(p.longitude - longitude))
    if place.celsius is not None and abs(place.latitude - latitude) + abs(place.longitude - longitude) < 1:
        sample = SampleWeather(place, imperial=query.get("unitsSystem") == "IMPERIAL")
        zone = {"timeZone": {"id": place.time_zone}}
        match path:
            case "/v1/currentConditions:lookup":
                return 200, zone | sample.current()
            case "/v1/forecast/hours:lookup":
                return 200, zone | _page("Hours", sample.hour, query, most=240, usual_size=24, max_size=24)
            case "/v1/forecast/days:lookup":
                return 200, zone | _page("Days", sample.day, query, most=10, usual_size=5, max_size=10)
            case "/v1/publicAlerts:lookup" if "unitsSystem" in query:
                raise ValueError("unitsSystem")
            case "/v1/publicAlerts:lookup" if place.alerts is not None:
                return 200, {"weatherAlerts": sample.alerts(), "nextPageToken": ""}
    return _error(404, "NOT_FOUND", "There is no data for this location.")


def _page(
    unit: str, row: Callable[[int], Json], query: dict[str, str], most: int, usual_size: int, max_size: int
) -> Json:
    total = int(query.get(unit.lower(), most))
    if not 1 <= total <= most:
        raise ValueError(unit.lower())
    start = int(query.get("pageToken", 0))
    end = min(total, start + min(int(query.get("pageSize", usual_size)), max_size))
    more = {"nextPageToken": str(end)} if end < total else {}
    return {f"forecast{unit}": [row(index) for index in range(start, end)], **more}
