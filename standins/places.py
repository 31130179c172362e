"""The sample places. Their weather is made up."""

import re
from typing import NamedTuple


class Place(NamedTuple):
    """A city that the stand-ins know."""

    address: str
    latitude: float
    longitude: float
    time_zone: str
    celsius: float | None  # None where the Weather API has no coverage.
    alerts: tuple[str, ...] | None = ()  # None where it publishes no alerts.
    other_names: tuple[str, ...] = ()

    def is_named_in(self, text: str) -> bool:
        """Whether `text` holds one of the city's names."""
        names = "|".join((self.address.split(",")[0], *self.other_names))
        # Not \b: Chinese and Japanese put no spaces between words.
        return bool(re.search(f"(?<![a-z])({names})(?![a-z])", text, re.IGNORECASE))


PLACES = (
    Place("Haarlem, Netherlands", 52.3874, 4.6462, "Europe/Amsterdam", 11.5),
    Place("Amsterdam, Netherlands", 52.3676, 4.9041, "Europe/Amsterdam", 12),
    Place("London, UK", 51.5072, -0.1276, "Europe/London", 10),
    Place("Paris, France", 48.8566, 2.3522, "Europe/Paris", 14),
    Place("Berlin, Germany", 52.52, 13.405, "Europe/Berlin", 8),
    Place("Zürich, Switzerland", 47.3769, 8.5417, "Europe/Zurich", -2, other_names=("Zurich",)),
    Place("Athens, Greece", 37.9838, 23.7275, "Europe/Athens", 23, other_names=("Αθήνα",)),
    Place("Kyiv, Ukraine", 50.4501, 30.5234, "Europe/Kyiv", 5, None, ("Київ",)),
    Place("Cairo, Egypt", 30.0444, 31.2357, "Africa/Cairo", 31, None, ("القاهرة",)),
    Place("Mumbai, India", 19.076, 72.8777, "Asia/Kolkata", 30, None, ("मुंबई",)),
    Place("Taipei, Taiwan", 25.033, 121.5654, "Asia/Taipei", 26, other_names=("台北",)),
    Place("Beijing, China", 39.9042, 116.4074, "Asia/Shanghai", None, None, ("北京",)),
    Place("Tokyo, Japan", 35.6764, 139.65, "Asia/Tokyo", None, None, ("東京",)),
    Place("Sydney, Australia", -33.8688, 151.2093, "Australia/Sydney", 22),
    Place("São Paulo, Brazil", -23.5558, -46.6396, "America/Sao_Paulo", 25, other_names=("Sao Paulo",)),
    Place("New York, NY, USA", 40.7128, -74.006, "America/New_York", 9),
    Place("Seattle, WA, USA", 47.6061, -122.3328, "America/Los_Angeles", 7),
    Place("Miami, FL, USA", 25.7617, -80.1918, "America/New_York", 29, ("Flood Warning",)),
    Place("Springfield, IL, USA", 39.7817, -89.6501, "America/Chicago", 13),
    Place("Springfield, MA, USA", 42.1015, -72.5898, "America/New_York", 6),
)


def places_in(text: str) -> list[Place]:
    """The places that a text names. "Springfield, IL" leaves out the other Springfield."""
    named = [place for place in PLACES if place.is_named_in(text)]
    exact = [place for place in named if ", ".join(place.address.split(", ")[:2]).lower() in text.lower()]
    settled = {place.address.split(",")[0] for place in exact}
    return [place for place in named if place in exact or place.address.split(",")[0] not in settled]


def place_names(text: str) -> list[str]:
    """What to look up for a text: the sample places in it, or else the name after "in" or "for"."""
    places = places_in(text)
    cities = [place.address.split(",")[0] for place in places]
    names = [
        place.address if cities.count(city) == 1 and len(places_in(city)) > 1 else city
        for place, city in zip(places, cities, strict=True)
    ]
    return list(dict.fromkeys(names)) or re.findall(r"\b(?:in|for) ([A-Z]\w+(?: [A-Z]\w+)*)", text)[:1]
