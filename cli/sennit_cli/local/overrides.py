"""How local settings differ from sennit.toml: its model, its operator and its secrets."""

from collections.abc import Iterable
from typing import Any

from sennit.errors import SennitError
from sennit.models.registry import BUILT_IN, OFFLINE_VARIABLE, check_model, split_model, url_variable_of
from sennit.service.settings import Settings
from sennit_cli.local.gateway import DEFAULT_CALLER


def with_model(settings: Settings, model: str | None) -> Settings:
    """Settings with the model of `--model`. Without one, the stand-in plays Bedrock, whatever is configured."""
    if model is None:
        return _changed(settings, model="bedrock", extra_models=settings.all_models)
    if "," in model:
        raise SennitError(
            "--model takes one model. Name the first of the chain in sennit.toml to use them all."
        )
    try:
        provider, _ = first = split_model(settings.chain[0])
        if model == provider or split_model(model) == first:
            return settings
        check_model(model, [*BUILT_IN, *settings.providers])
        return _changed(settings, model=":".join(split_model(model)))
    except ValueError as error:
        raise SennitError(str(error)) from None


def with_secrets(settings: Settings, names: Iterable[str]) -> Settings:
    """Settings under which tools may also read these secrets."""
    return _changed(settings, secrets=[*settings.secrets, *names])


def with_local_operator(settings: Settings) -> Settings:
    """Settings in which the local caller is an operator."""
    operators = [*settings.auth.operators, DEFAULT_CALLER]
    return _changed(settings, auth=settings.auth.model_dump() | {"operators": operators})


def offline_endpoints(settings: Settings, url: str) -> dict[str, str]:
    """Variables that aim every other provider at `url`, so that sample data never reaches a real model."""
    providers = {*BUILT_IN, *settings.providers} - {"bedrock"}
    return dict.fromkeys([OFFLINE_VARIABLE, *map(url_variable_of, providers)], url)


def _changed(settings: Settings, **changes: Any) -> Settings:
    return Settings.model_validate(settings.model_dump() | changes)  # So that a new model brings its key.
