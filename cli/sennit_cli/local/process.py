"""A child process that cannot outlive us, and whose own children cannot outlive it."""

import subprocess
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path

# The shell becomes the command, and leaves a watcher in their process group. When our end of stdin closes, as it
# does even if we are killed, the watcher kills the group. A thread could not do that for a frozen process.
# botocore puts AWS_EXECUTION_ENV in its User-Agent, which lets `AwsRequest.pid` name the sender.
_KILL_WITH_PARENT = """
exec 3<&0
{ read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 &
export AWS_EXECUTION_ENV="AWS_Lambda_local_pid-$$"
exec "$@" </dev/null 3<&-
"""


class Process:
    """A running command. `on_line` gets each line of its output, and `on_exit` its exit status."""

    def __init__(
        self,
        command: list[str],
        *,
        folder: Path,
        environment: dict[str, str],
        on_line: Callable[[str], None],
        on_exit: Callable[[int], None],
    ) -> None:
        self.last_lines: deque[str] = deque(maxlen=20)
        self._child = subprocess.Popen(
            ["/bin/sh", "-c", _KILL_WITH_PARENT, "sh", *command],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
        self.pid = self._child.pid
        self._reader = threading.Thread(target=self._read, args=[on_line], daemon=True)
        self._waiter = threading.Thread(target=self._wait, args=[on_exit], daemon=True)
        self._reader.start()
        self._waiter.start()

    def kill(self) -> None:
        """Kills the process, and with it those that it started."""
        self._child.kill()

    def join(self) -> None:
        """Waits until the process has ended and `on_exit` has returned."""
        self._waiter.join()

    def _read(self, on_line: Callable[[str], None]) -> None:
        assert self._child.stdout
        with self._child.stdout as output:
            for line in output:
                self.last_lines.append(line)
                on_line(line.removesuffix("\n"))

    def _wait(self, on_exit: Callable[[int], None]) -> None:
        assert self._child.stdin
        status = self._child.wait()
        self._child.stdin.close()
        self._reader.join(1)  # A grandchild that left the group may hold the output open.
        on_exit(status)
