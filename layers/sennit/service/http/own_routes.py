"""Serves the project's own routes. Run as a program, it checks them for the CDK app."""

import importlib
import sys
from typing import Any

from aws_lambda_powertools.event_handler import APIGatewayRestResolver, Response
from aws_lambda_powertools.event_handler.middlewares import NextMiddleware
from aws_lambda_powertools.event_handler.router import APIGatewayRouter

from sennit.errors import SennitError
from sennit.service.agents.secrets import withheld
from sennit.service.http.resolver import OWN_ROUTES, app, openapi
from sennit.service.store.deployment import deployment


def add_own_routes() -> None:
    """Adds the `router` of the module that the setting `api.routes` names."""
    name = str(deployment().settings.api.routes)
    try:
        router = getattr(importlib.import_module(name), "router", None)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise SennitError(f"sennit.toml: api.routes: there is no module {name} in lambda_src.") from None
    if not isinstance(router, APIGatewayRouter):
        raise SennitError(f"The module {name} needs `router = Router()`, from sennit.service.routes.")
    app.use([_uncached])
    app.include_router(router, prefix=OWN_ROUTES)


def _uncached(app: APIGatewayRestResolver, then: NextMiddleware) -> Response[Any]:
    response = then(app)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


if __name__ == "__main__":
    try:
        with withheld():
            add_own_routes()
        openapi()  # A signature that has no schema fails here.
    except SennitError as mistake:
        sys.exit(str(mistake))
