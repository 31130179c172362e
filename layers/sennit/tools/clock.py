"""The tool that tells a model the date and time."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from sennit.errors import ToolError
from sennit.tools.decorator import tool


@tool(idempotent=True)
def current_time(timezone: str | None = None) -> str:
    """Get the current date and time.

    Args:
        timezone: An IANA time zone, such as "Europe/Amsterdam". Without one, UTC.

    Returns:
        ISO 8601 text, with the offset from UTC.
    """
    try:
        zone = ZoneInfo(timezone) if timezone else UTC
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ToolError(
            f"{timezone!r:.80} is not a time zone. Use an IANA name, such as Europe/Amsterdam or UTC."
        ) from None
    return datetime.now(zone).isoformat(timespec="seconds")
