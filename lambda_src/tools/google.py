"""Google's geocoding and weather answers, cut down to what a model needs. Any field may be absent."""

from datetime import datetime, timedelta, timezone
from typing import Any

from sennit import ToolError
from tools import google_http
from tools.fetch import Json, present, rounded

CREDIT = "Source: Includes weather data from Google"
MAX_PAGES = 20
MAX_PLACES: int | None = None
DAYS_NOTE = (
    "A date runs from 07:00 to 07:00 the next morning, and its night starts at 19:00. Wind is the highest."
)
UNITS = {
    "CELSIUS": "°C",
    "FAHRENHEIT": "°F",
    "MILLIMETERS": "mm",
    "INCHES": "in",
    "KILOMETERS_PER_HOUR": "km/h",
    "MILES_PER_HOUR": "mph",
}


def find_places(text: str) -> list[Json]:
    return [
        present(
            name=result.get("formatted_address"),
            latitude=_at(result, "geometry.location.lat"),
            longitude=_at(result, "geometry.location.lng"),
            partial_match=result.get("partial_match"),
        )
        for result in google_http.geocoding(text).get("results", [])
    ]


def current(latitude: float, longitude: float, units: str) -> Json:
    now = google_http.weather("currentConditions", _near(latitude, longitude, unitsSystem=units.upper()))
    found = present(
        temperature=_amount(now, "temperature", "degrees"),
        feels_like=_amount(now, "feelsLikeTemperature", "degrees"),
        **_sky(now),
        wind_from=_words(_at(now, "wind.direction.cardinal")),
        humidity=_percent(now.get("relativeHumidity")),
        uv_index=now.get("uvIndex"),
    )
    if not found:
        raise ToolError("Google has no current weather for this place.")
    return present(**found, time_zone=_at(now, "timeZone.id"), source=CREDIT)


def forecast(latitude: float, longitude: float, period: str, count: int, units: str) -> Json:
    key, shorten, page_size = (
        ("forecastHours", _hour, 24) if period == "hours" else ("forecastDays", _day, 10)
    )
    query = _near(latitude, longitude, unitsSystem=units.upper(), pageSize=page_size) | {period: count}
    pages = _pages(f"forecast/{period}", query)
    rows = [shorten(row) for page in pages for row in page.get(key, [])]
    if not rows:
        raise ToolError("Google has no forecast for this place.")
    note = DAYS_NOTE if period == "days" else None
    return present(forecast=rows, note=note, time_zone=_at(pages[0], "timeZone.id"), source=CREDIT)


def alerts(latitude: float, longitude: float) -> Json:
    pages = _pages("publicAlerts", _near(latitude, longitude))
    return {"alerts": [_alert(a) for page in pages for a in page.get("weatherAlerts", [])], "source": CREDIT}


def _near(latitude: float, longitude: float, **query: object) -> Json:
    return {"location.latitude": latitude, "location.longitude": longitude, **query}


def _pages(lookup: str, query: Json) -> list[Json]:
    pages = [google_http.weather(lookup, query)]
    while token := pages[-1].get("nextPageToken"):
        if len(pages) == MAX_PAGES:
            raise ToolError(f"Google's answer had not ended after {MAX_PAGES} pages.")
        pages.append(google_http.weather(lookup, query | {"pageToken": token}))
    return pages


def _hour(row: Json) -> Json:
    local = row.get("displayDateTime", {})
    date, clock = _date(local), f"{local.get('hours', 0):02}:{local.get('minutes', 0):02}"
    return present(
        time=f"{date} {clock}" if date else _at(row, "interval.startTime"),
        temperature=_amount(row, "temperature", "degrees"),
        feels_like=_amount(row, "feelsLikeTemperature", "degrees"),
        **_sky(row),
    )


def _day(row: Json) -> Json:
    return present(
        date=_date(row.get("displayDate", {})),
        low=_amount(row, "minTemperature", "degrees"),
        high=_amount(row, "maxTemperature", "degrees"),
        feels_like_low=_amount(row, "feelsLikeMinTemperature", "degrees"),
        feels_like_high=_amount(row, "feelsLikeMaxTemperature", "degrees"),
        day=_sky(row.get("daytimeForecast", {})) or None,
        night=_sky(row.get("nighttimeForecast", {})) or None,
    )


def _sky(row: Json) -> Json:
    chance = _at(row, "precipitation.probability.percent")
    rain = _amount(row, "precipitation.qpf", "quantity")
    amounts = {"precipitation": rain}
    if _at(row, "precipitation.snowQpf.quantity"):  # `qpf` leaves snow out, so it is then not the total.
        amounts = {"rain": rain, "snow_as_water": _amount(row, "precipitation.snowQpf", "quantity")}
    return present(
        conditions=_at(row, "weatherCondition.description.text") or _words(_at(row, "weatherCondition.type")),
        precipitation_chance=_percent(chance),
        precipitation_type=_words(_at(row, "precipitation.probability.type")) if chance else None,
        **amounts,
        ice=_amount(row, "iceThickness", "thickness") if _at(row, "iceThickness.thickness") else None,
        thunderstorm_chance=_percent(row.get("thunderstormProbability") or None),
        wind=_amount(row, "wind.speed", "value"),
        gusts=_amount(row, "wind.gust", "value"),
    )


def _alert(alert: Json) -> Json:
    advice = [
        " ".join(filter(None, (each.get("directive"), each.get("subtext"))))
        for each in alert.get("safetyRecommendations") or ()
    ]
    return present(
        title=_at(alert, "alertTitle.text") or _words(alert.get("eventType")),
        severity=_words(alert.get("severity")),
        urgency=_words(alert.get("urgency")),
        certainty=_words(alert.get("certainty")),
        area=alert.get("areaName"),
        starts=_local(alert.get("startTime"), alert.get("timezoneOffset")),
        ends=_local(alert.get("expirationTime"), alert.get("timezoneOffset")),
        description=alert.get("description"),
        instructions=list(dict.fromkeys(filter(None, [*(alert.get("instruction") or ()), *advice]))) or None,
        issued_by=_at(alert, "dataSource.name") or _at(alert, "dataSource.publisher"),
        link=_at(alert, "dataSource.authorityUri"),
    )


def _local(moment: str | None, offset: str | None) -> str | None:
    if not (moment and offset):
        return moment
    zone = timezone(timedelta(seconds=float(offset.removesuffix("s"))))
    return datetime.fromisoformat(moment).astimezone(zone).isoformat(timespec="minutes")


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = (value or {}).get(key)
    return value


def _amount(row: Json, path: str, field: str) -> str | None:
    number, unit = _at(row, f"{path}.{field}"), _at(row, f"{path}.unit")
    if number is None:
        return None
    return f"{rounded(number)} {UNITS.get(unit) or _words(unit) or '(unit not given)'}"


def _percent(number: int | None) -> str | None:
    return None if number is None else f"{number}%"


def _words(constant: str | None) -> str | None:
    return constant.lower().replace("_", " ") if constant and "UNSPECIFIED" not in constant else None


def _date(parts: Json) -> str | None:
    return (
        "{year}-{month:02}-{day:02}".format_map(parts) if parts.keys() >= {"year", "month", "day"} else None
    )
