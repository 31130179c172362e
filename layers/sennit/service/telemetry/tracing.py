"""X-Ray subsegments through Powertools' tracer.

No library is patched: the `requests` patch records errors, and these quote URLs with their keys.
"""

import os
import re
from contextvars import ContextVar
from functools import cache
from typing import Any

from sennit.redaction import redact
from sennit.threads import inherited

OPEN: ContextVar[tuple[Any, ...]] = inherited("sennit_subsegments", ())
"""The open subsegments, innermost last. X-Ray keeps them by thread, which would cut tools off from their cycle."""


def trace_id() -> str | None:
    """Of the X-Ray trace that this invocation belongs to."""
    found = re.search(r"Root=([^;]+)", os.environ.get("_X_AMZN_TRACE_ID", ""))
    return found[1] if found else None


@cache
def recorder() -> Any:
    """X-Ray's recorder, made to follow a run across threads and to redact what it sends."""
    from aws_lambda_powertools import Tracer
    from aws_xray_sdk.core.emitters.udp_emitter import UDPEmitter
    from aws_xray_sdk.core.lambda_launcher import LambdaContext

    class Emitter(UDPEmitter):  # type: ignore[misc]
        def _send_data(self, data: str) -> None:
            super()._send_data(redact(data))

    class Context(LambdaContext):  # type: ignore[misc]
        """A tool's own `@tracer.capture_method` goes through this too, and so lands beneath the tool."""

        def get_trace_entity(self) -> Any:
            return OPEN.get()[-1] if OPEN.get() else super().get_trace_entity()

        def put_subsegment(self, subsegment: Any) -> None:
            subsegment.parent_id = self.get_trace_entity().id
            OPEN.set((*OPEN.get(), subsegment))

        def end_subsegment(self, end_time: float | None = None) -> bool:
            if OPEN.get():
                close(OPEN.get()[-1])
                OPEN.set(OPEN.get()[:-1])
            return False  # It has been sent; the recorder has nothing left to do.

    provider: Any = Tracer(auto_patch=False).provider
    provider.configure(context=Context(), emitter=Emitter())
    return provider


def close(subsegment: Any) -> None:
    """Ends a subsegment and sends it, unless that has been done."""
    if subsegment.in_progress:
        subsegment.close()
        if subsegment.sampled:
            recorder().emitter.send_entity(subsegment)
