"""How callers sign in, for the OpenAPI document. A stage takes one of the two ways."""

from typing import Any

from sennit.service.http.callers import USER_HEADER, USER_NAME

SCHEMES = {
    "sigv4": {
        "type": "apiKey",
        "in": "header",
        "name": "Authorization",
        "description": 'With `auth.mode = "iam"`: AWS Signature Version 4, for the service execute-api.',
        "x-amazon-apigateway-authtype": "awsSigv4",
    },
    "bearer": {
        "type": "http",
        "scheme": "bearer",
        "bearerFormat": "JWT",
        "description": 'With `auth.mode = "jwt"`: a token of the stage\'s issuer, for its audience.',
    },
}
_USER = {
    "name": USER_HEADER,
    "in": "header",
    "description": "Only for `auth.trusted_backends`: the end user for whom this request is made.",
    "schema": {"type": "string", "pattern": f"^{USER_NAME}$"},
}


def add_security(document: dict[str, Any]) -> None:
    """Adds the ways to sign in, and the header `Sennit-User`, to the document."""
    document["components"] |= {"securitySchemes": SCHEMES, "parameters": {"SennitUser": _USER}}
    document["security"] = [{name: []} for name in SCHEMES]
    user = {"$ref": "#/components/parameters/SennitUser"}
    for operations in document["paths"].values():
        for operation in operations.values():
            operation["parameters"] = [*operation.get("parameters", ()), user]
