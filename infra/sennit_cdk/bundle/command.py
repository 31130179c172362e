"""Runs one step of the build, and shows its own words when it fails."""

import subprocess
from pathlib import Path

from sennit.errors import SennitError


class BuildError(SennitError):
    """The project cannot be deployed as it is."""


def run(
    command: list[str], *, failure: str, cwd: Path | None = None, env: dict[str, str] | None = None
) -> str:
    """Runs a command and returns its output. If it fails, the error says `failure` and then that output."""
    step = subprocess.run(
        command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if step.returncode != 0:
        raise BuildError(f"{failure}:\n\n{(step.stdout + step.stderr).strip()}")
    return step.stdout
