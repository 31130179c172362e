"""Where this Sennit was installed from, as its installer recorded it in direct_url.json."""

import json
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from urllib.request import url2pathname

from sennit.errors import SennitError

REINSTALL = 'Install it with pip install "sennit[cli] @ URL", where URL names a wheel or a git repository.'


@dataclass(frozen=True)
class Origin:
    """The place that Sennit was installed from. `editable` is the checkout, if it is used in place."""

    url: str
    """What follows the @ in a requirement. It holds no credentials."""
    editable: Path | None = None


def find_origin() -> Origin:
    """Where the running Sennit came from."""
    return parse_origin(distribution("sennit").read_text("direct_url.json"))


def parse_origin(recorded: str | None) -> Origin:
    """The origin in the text of a direct_url.json."""
    if recorded is None:
        raise SennitError(f"There is no record of where this Sennit came from. {REINSTALL}")
    record = json.loads(recorded)
    parts = urlsplit(record["url"])
    path = Path(url2pathname(parts.path))
    if parts.scheme == "file" and not path.exists():
        raise SennitError(f"This Sennit came from {path}, which is gone. {REINSTALL}")
    # Over HTTP a token may stand as the user or in the query. Over SSH the user only names the account.
    user = f"{parts.username}@" if parts.scheme == "ssh" and parts.username else ""
    url = f"{parts.scheme}://{user}{parts.netloc.rpartition('@')[2]}{parts.path}"
    if vcs := record.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    fragment = {
        "sha256": parts.scheme != "file" and record.get("archive_info", {}).get("hashes", {}).get("sha256"),
        "subdirectory": record.get("subdirectory"),
    }
    if given := {key: value for key, value in fragment.items() if value}:
        url += f"#{urlencode(given, safe='/')}"
    return Origin(url, path if record.get("dir_info", {}).get("editable") else None)
