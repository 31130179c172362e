"""The stream function: the SSE routes. It runs the agent itself, so no queue lies before the first token."""

from sennit.service.http.routes.streams import handler
from sennit.service.store.deployment import deployment

deployment().connect()

__all__ = ["handler"]
