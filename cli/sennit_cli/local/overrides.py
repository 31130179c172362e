"""How local settings differ from sennit.toml: its model, its operator, and the source of the weather."""

from typing import Any

from sennit.errors import SennitError
from sennit.models.registry import PROVIDERS, split_model
from sennit.service.settings import Settings
from sennit_cli.local.gateway import DEFAULT_CALLER

GOOGLE_KEY = "GOOGLE_MAPS_API_KEY"
KEYLESS_WEATHER = (
    f"There is no {GOOGLE_KEY} in .env, so the weather comes from Open-Meteo: "
    "for non-commercial use only, and without alerts."
)


def with_model(settings: Settings, model: str | None) -> Settings:
    """Without a model, the stand-ins play Bedrock and Google, whatever is configured."""
    if model is None:
        key = [] if settings.weather == "google" else [GOOGLE_KEY]
        named = [settings.model, *settings.extra_models]
        secrets = [*settings.secrets, *key]
        return _changed(settings, model="bedrock", extra_models=named, weather="google", secrets=secrets)
    if model == split_model(settings.model)[0]:  # A provider's name alone means the configured model.
        return settings
    try:
        return _changed(settings, model=":".join(split_model(model)))
    except ValueError as error:
        raise SennitError(str(error)) from None


def with_keyless_weather(settings: Settings, secrets: dict[str, str]) -> Settings:
    lacks_key = GOOGLE_KEY in settings.secrets and GOOGLE_KEY not in secrets
    return _changed(settings, weather="open-meteo") if lacks_key else settings


def with_local_operator(settings: Settings) -> Settings:
    operators = [*settings.auth.operators, DEFAULT_CALLER]
    return _changed(settings, auth=settings.auth.model_dump() | {"operators": operators})


def offline_endpoints(url: str) -> dict[str, str]:
    """Keeps agents that name another provider in code from taking sample weather to a real model."""
    providers = set(PROVIDERS) - {"bedrock"}
    return {"OLLAMA_HOST" if name == "ollama" else f"{name.upper()}_BASE_URL": url for name in providers}


def _changed(settings: Settings, **changes: Any) -> Settings:
    return Settings.model_validate(settings.model_dump() | changes)  # So that a new model brings its key.
