"""Redaction of whatever the process prints or logs: all of it goes to CloudWatch."""

import logging
import sys
import traceback
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from sennit.redaction import redact, redact_log


class _Redacting:
    def __init__(self, stream: Any, clean: Callable[[str], str] = redact_log) -> None:
        self.stream = stream
        self._clean = clean

    @property
    def buffer(self) -> "_Redacting":
        return _Redacting(self.stream.buffer, self._clean)

    def write(self, data: str | bytes) -> int:
        if isinstance(data, str):
            self.stream.write(self._clean(data))
        else:
            self.stream.write(
                self._clean(str(data, errors="surrogateescape")).encode(errors="surrogateescape")
            )
        return len(data)

    def writelines(self, lines: Iterable[str | bytes]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


def own_lines(stream: Any) -> Any:
    """The stream for the service's own JSON, where a count that equals a plain secret must stay a number."""
    return _Redacting(stream.stream if isinstance(stream, _Redacting) else stream, redact)


@cache
def redact_output() -> None:
    """From now on, nothing that `secret()` has returned reaches the process's output."""
    sys.stdout, sys.stderr = _Redacting(sys.stdout), _Redacting(sys.stderr)
    make = logging.getLogRecordFactory()

    def redacted(*args: Any, **kwargs: Any) -> logging.LogRecord:
        """Lambda's own log handler writes past `sys.stdout`."""
        record = make(*args, **kwargs)
        try:
            text = record.getMessage()
        except (TypeError, ValueError):  # The handler reports a wrong format string; logging never raises.
            return record
        if record.exc_info and record.exc_info[1]:
            text += "\n" + "".join(traceback.format_exception(record.exc_info[1]))
        if (safe := redact_log(text)) != text:
            record.msg, record.args, record.exc_info = safe, (), None
        return record

    logging.setLogRecordFactory(redacted)
