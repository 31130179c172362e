"""The watch function: recovers runs whose process died, and announces their end."""

from sennit.service.runs.watch import handler
from sennit.service.store.deployment import deployment

deployment().connect()

__all__ = ["handler"]
