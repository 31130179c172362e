"""Where the functions' logs and traces go, in place of CloudWatch and X-Ray."""

import json
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

LOG_FILE_LIMIT = 10_000_000


@contextmanager
def collect_logs(lines: list[str], file: Path | None) -> Iterator[Callable[[str], None]]:
    """Yields a function that adds a log line to `lines` and to `file`."""
    if file is None:
        yield lines.append
        return
    if file.exists() and file.stat().st_size > LOG_FILE_LIMIT:
        file.replace(file.with_suffix(".old.log"))
    with file.open("ab", buffering=0) as output:

        def log(line: str) -> None:
            with suppress(OSError, ValueError):  # A full disk or a late line must not stall a function.
                output.write(f"{line}\n".encode(errors="replace"))
            lines.append(line)

        yield log


@contextmanager
def collect_segments(segments: list[dict[str, Any]]) -> Iterator[str]:
    """Listens as the X-Ray daemon does, and yields its address."""
    with socket.socket(type=socket.SOCK_DGRAM) as daemon:
        daemon.bind(("127.0.0.1", 0))
        stopping = threading.Event()

        def receive() -> None:
            while (datagram := daemon.recv(65536)) or not stopping.is_set():
                with suppress(ValueError):
                    segments.append(json.loads(datagram.partition(b"\n")[2]))

        thread = threading.Thread(target=receive, daemon=True)
        thread.start()
        try:
            yield f"127.0.0.1:{daemon.getsockname()[1]}"
        finally:
            stopping.set()
            while thread.is_alive():
                daemon.sendto(b"", daemon.getsockname())
                thread.join(0.1)
