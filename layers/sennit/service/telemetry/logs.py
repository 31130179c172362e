"""The service's JSON log."""

import os
import sys
import traceback
from typing import Any

from aws_lambda_powertools import Logger

from sennit.errors import SessionError
from sennit.redaction import redact_error
from sennit.service.telemetry.metrics import count
from sennit.service.telemetry.output import own_lines, redact_output

if "LAMBDA_TASK_ROOT" in os.environ:
    redact_output()

logger = Logger(stream=own_lines(sys.stdout))


def log_exception(message: str, error: BaseException) -> None:
    """An error's text may quote a prompt or a result, so it is logged only for AWS's errors and broken imports."""
    frames = [
        f"{frame.filename}:{frame.lineno} in {frame.name}"
        for frame in traceback.extract_tb(error.__traceback__)
    ]
    details: dict[str, Any] = {"error_type": type(error).__name__, "frames": frames[-12:]}
    if isinstance(error, SessionError | ImportError | SyntaxError) or type(error).__module__.startswith(
        "botocore"
    ):
        details["error"] = redact_error(str(error))[:1000]
    logger.error(message, extra=details)
    count("ErrorsLogged")  # The handlers catch their errors, so Lambda's own count misses them.
