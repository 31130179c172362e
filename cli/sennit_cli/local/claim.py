"""One stack at a time in a data folder."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sennit.errors import SennitError
from sennit_cli.local.aws import local_client


class StackRunning(SennitError):
    """Raised when another stack has the data folder. `model` and `agents` are what that was started with.

    Its queues, "dead-letters" among them, exist once `url` has answered a request.
    """

    def __init__(
        self, url: str, model: str | None, agents: str | None, aws_url: str, queue_urls: dict[str, str]
    ) -> None:
        super().__init__(f"This project's local stack already runs at {url}.")
        self.url, self.model = url, model
        self.agents = Path(agents) if agents else None
        self.aws_url, self.queue_urls = aws_url, queue_urls

    def client(self, service: str) -> Any:
        """A botocore client of that stack's AWS."""
        return local_client(service, self.aws_url)


@contextmanager
def claim(
    data: Path, listen: Callable[[], dict[str, Any]], model: str | None, agents: Path | None
) -> Iterator[None]:
    """Locks a data folder for one stack, or raises StackRunning. It leaves `listen`'s URLs there for other commands."""
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    notice = data / "running.json"
    with ExitStack() as held:
        # Under this second lock, nobody can read the notice of a dead stack while a new one holds the first.
        with FileLock(data / "claiming.lock"):
            try:
                held.enter_context(FileLock(data / "running.lock", blocking=False, thread_local=False))
            except Timeout:
                raise StackRunning(**json.loads(notice.read_text())) from None
            notice.unlink(missing_ok=True)
            notice.touch(mode=0o600)  # It holds the token of the local AWS.
            notice.write_text(json.dumps({**listen(), "model": model, "agents": agents}, default=str))
        yield
