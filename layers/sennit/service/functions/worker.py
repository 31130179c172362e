"""The worker function: runs agents from the work queue."""

from sennit.service.jobs.work_queue import handler
from sennit.service.store.deployment import deployment

deployment().connect()

__all__ = ["handler"]
