"""One GET for JSON. No failure quotes an exception, since the URL in it can hold a key."""

from functools import cache
from typing import TYPE_CHECKING, Any

from sennit import ToolError

if TYPE_CHECKING:
    import requests

Json = dict[str, Any]
TIMEOUT_SECONDS = (3.05, 10)  # To connect, and to read.


def get_json(
    service: str, url: str, query: Json, headers: dict[str, str] | None = None, key_name: str = "The key"
) -> tuple[int, Json | None]:
    """The status, and the body if it is a JSON object."""
    import requests  # On first use, so that a run without weather does not pay for it at a cold start.

    for _ in range(2):  # A kept connection may have died while Lambda had the process frozen.
        try:
            # Following a redirect would hand the key to another host.
            response = _session().get(
                url, params=query, headers=headers, timeout=TIMEOUT_SECONDS, allow_redirects=False
            )
            body = response.json()
            return response.status_code, body if isinstance(body, dict) else None
        except requests.JSONDecodeError:
            return response.status_code, None
        except requests.Timeout:
            reason = f"{service} did not answer in time. Try again shortly."
        except (requests.exceptions.InvalidHeader, UnicodeEncodeError):
            reason = f"{key_name} holds characters that no key has. Set it again."
        except requests.RequestException:
            reason = f"{service} could not be reached. Try again shortly."
    raise ToolError(reason)  # Outside the except clauses, so that no traceback leads back to the URL.


def present(**fields: object) -> Json:
    """Leaves out what the answer did not have."""
    return {name: value for name, value in fields.items() if value is not None}


def rounded(number: float) -> str:
    """To two decimals, except that a trace of rain is not shown as none."""
    return f"{round(number, 2) or number or 0:g}"


@cache
def _session() -> "requests.Session":
    import requests

    return requests.Session()
