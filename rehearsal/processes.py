"""Child processes that leave no descendant behind."""

import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any


@contextmanager
def process(command: Sequence[str | Path], **options: Any) -> Iterator["subprocess.Popen[str]"]:
    """A child process that does not outlive the block."""
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True, **options
    ) as child:
        try:
            yield child
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
