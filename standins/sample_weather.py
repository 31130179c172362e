"""Made-up weather for a sample place, in the shapes of Google's Weather API."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from sennit_cli.standins.replies import Json

from .places import PLACES, Place

# Description, chance of rain in percent, rain in millimetres.
_SKIES = (("Light rain", 70, 1.2), ("Cloudy", 20, 0), ("Partly sunny", 10, 0), ("Clear", 0, 0))


class SampleWeather:
    def __init__(self, place: Place, imperial: bool) -> None:
        self.place = place
        self.imperial = imperial
        self.zone = ZoneInfo(place.time_zone)
        self.now = datetime.now(UTC)

    def current(self) -> Json:
        return self._sky(0) | {
            "currentTime": _stamp(self.now),
            "temperature": self._temperature(0),
            "feelsLikeTemperature": self._temperature(-1.5),
        }

    def hour(self, index: int) -> Json:
        local = self.now.astimezone(self.zone).replace(minute=0, second=0, microsecond=0)
        start = local.astimezone(UTC) + timedelta(hours=index)
        shown = start.astimezone(self.zone)
        return self._sky(index // 3) | {
            "interval": {"startTime": _stamp(start), "endTime": _stamp(start + timedelta(hours=1))},
            "displayDateTime": _date(shown) | ({"hours": shown.hour} if shown.hour else {}),
            "temperature": self._temperature(index % 4 / 2),
        }

    def day(self, index: int) -> Json:
        return {
            "displayDate": _date(self.now.astimezone(self.zone) + timedelta(days=index)),
            "maxTemperature": self._temperature(2 + index % 3),
            "minTemperature": self._temperature(-4 + index % 2),
            "daytimeForecast": self._sky(index),
            "nighttimeForecast": self._sky(index + 1),
        }

    def alerts(self) -> list[Json]:
        return [
            {
                "alertTitle": {"text": title},
                "areaName": self.place.address,
                "description": "A sample alert. Nothing is happening.",
                "severity": "SEVERE",
                "instruction": ["Keep away from low roads."],
                "startTime": _stamp(self.now),
                "expirationTime": _stamp(self.now + timedelta(hours=6)),
                "dataSource": {"name": "Sample data"},
            }
            for title in self.place.alerts or ()
        ]

    def _temperature(self, change: float) -> Json:
        celsius = (self.place.celsius or 0) + change
        if self.imperial:
            return {"degrees": round(celsius * 1.8 + 32, 1), "unit": "FAHRENHEIT"}
        return {"degrees": celsius, "unit": "CELSIUS"}

    def _sky(self, step: int) -> Json:
        text, chance, millimetres = _SKIES[(PLACES.index(self.place) + step) % len(_SKIES)]
        rain, speed = (
            {"quantity": millimetres, "unit": "MILLIMETERS"},
            {"value": 16, "unit": "KILOMETERS_PER_HOUR"},
        )
        if self.imperial:
            rain = {"quantity": round(millimetres / 25.4, 2), "unit": "INCHES"}
            speed = {"value": 10, "unit": "MILES_PER_HOUR"}
        return {
            "weatherCondition": {"description": {"text": text}},
            "relativeHumidity": 50 + chance // 2,
            "precipitation": {"probability": {"percent": chance, "type": "RAIN"}, "qpf": rain},
            "wind": {"direction": {"degrees": 225, "cardinal": "SOUTHWEST"}, "speed": speed},
        }


def _stamp(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def _date(moment: datetime) -> Json:
    return {"year": moment.year, "month": moment.month, "day": moment.day}
