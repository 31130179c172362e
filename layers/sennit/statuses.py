"""Where a served run stands. The service, the client and the command all read it here."""

from enum import StrEnum


class RunStatus(StrEnum):
    """The `status` of a run."""

    QUEUED = "queued"
    RUNNING = "running"
    """Also while it sits out an outage, and between two processes."""
    INTERRUPTED = "interrupted"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


LIVE = (RunStatus.QUEUED, RunStatus.RUNNING)
"""A run with one of these goes on without anybody's help."""
OPEN = (*LIVE, RunStatus.INTERRUPTED)
"""A run with one of these has not ended."""
