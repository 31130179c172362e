"""Stand-ins for the services that this project's tools call. They run on your machine and are never deployed."""

import os

from sennit_cli.standins.setup import LocalSetup

from .google import GoogleStandIn
from .weather import WEATHER

KEY = "GOOGLE_MAPS_API_KEY"


def set_up(local: LocalSetup) -> None:
    """The local stack calls this before it starts."""
    if local.offline:
        local.serve("google", GoogleStandIn(), variable="GOOGLE_MAPS_ENDPOINT")
        local.env["WEATHER_SOURCE"] = "google"
        local.secrets.setdefault(KEY, "made-up-key-for-the-google-stand-in")
        local.rules.append(WEATHER)
        return
    for name in {"GOOGLE_MAPS_ENDPOINT", "OPEN_METEO_ENDPOINT"} & set(os.environ) - set(local.settings.env):
        local.env[name] = os.environ[name]
    lacks_key = KEY in local.settings.secrets and KEY not in local.secrets
    if lacks_key and local.settings.env.get("WEATHER_SOURCE") != "open-meteo":
        local.env["WEATHER_SOURCE"] = "open-meteo"
        local.notices.append(
            f"There is no {KEY} in .env, so the weather comes from Open-Meteo: "
            "for non-commercial use only, and without alerts."
        )
