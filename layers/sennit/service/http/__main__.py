"""Prints the OpenAPI document."""

import json

from sennit.service.http.resolver import openapi

print(json.dumps(openapi(), indent=1))
