"""The wire between the functions and AWS, on which operations lay outages and traps."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from sennit_cli.local.aws_request import AwsRequest
from sennit_cli.local.loopback import Reply

Proceed = Callable[[], Reply]


class Trap(NamedTuple):
    """What happens, once, in place of the next request that it fits."""

    name: str
    fits: Callable[[AwsRequest], bool]
    spring: Callable[[AwsRequest, Proceed], Reply | None]


class Wire:
    """The local stack's `intercept`. `struck` counts the traps that have sprung and the calls that outages failed."""

    def __init__(self) -> None:
        self.outages: dict[str, float] = {}
        """For a service, until which `time.monotonic()` it fails."""
        self.struck: Counter[str] = Counter()
        self._traps: list[Trap] = []
        self._lock = threading.Lock()

    def lay(self, trap: Trap) -> None:
        with self._lock:
            self._traps.append(trap)

    def mend(self) -> None:
        """Ends the outages, and takes away the traps that have not sprung."""
        with self._lock:
            self._traps.clear()
            self.outages.clear()

    def __call__(self, request: AwsRequest, proceed: Proceed) -> Reply | None:
        with self._lock:
            if time.monotonic() < self.outages.get(request.service, 0):
                self.struck[f"failed {request.service} calls"] += 1
                return request.error("ServiceUnavailable", 503)
            if trap := next((trap for trap in self._traps if trap.fits(request)), None):
                self._traps.remove(trap)
                self.struck[trap.name] += 1
        return trap.spring(request, proceed) if trap else proceed()
