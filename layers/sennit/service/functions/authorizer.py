"""The authorizer function: checks bearer tokens. It is deployed only with `auth.mode = "jwt"`."""

from sennit.service.http.authorizer.tokens import handler

__all__ = ["handler"]
