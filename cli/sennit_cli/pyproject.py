"""Reads and changes the line of a project's pyproject.toml that says where Sennit comes from."""

import tomllib
from typing import Any

import tomlkit
from packaging.requirements import InvalidRequirement, Requirement

from sennit.errors import SennitError
from sennit_cli.origin import Origin

PYPROJECT = "pyproject.toml"


def parse_pyproject(text: str) -> dict[str, Any]:
    """The tables of a pyproject.toml, among which is `project`."""
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SennitError(f"{PYPROJECT} is not valid TOML: {error}") from None
    if "project" not in document:
        raise SennitError(f"{PYPROJECT} has no [project].")
    return document


def as_sennit(line: str) -> Requirement | None:
    """The requirement on this line, if it is for Sennit."""
    try:
        requirement = Requirement(line)
    except InvalidRequirement as error:
        raise SennitError(f"{PYPROJECT} has a requirement that cannot be read: {error}") from None
    return requirement if requirement.name.lower() == "sennit" else None


def depend_on(text: str, origin: Origin) -> str:
    """A pyproject.toml that takes Sennit from `origin`. All else stays, comments too."""
    document: Any = tomlkit.parse(text)
    lines = document["project"].setdefault("dependencies", [])
    if not any(map(as_sennit, lines)):
        lines.append("sennit")
    for index, line in enumerate(lines):
        if requirement := as_sennit(line):
            extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
            lines[index] = f"sennit{extras} @ {origin.url}"

    document.get("tool", {}).get("uv", {}).get("sources", {}).pop("sennit", None)
    if origin.editable:
        source = tomlkit.inline_table()
        source.update(path=str(origin.editable), editable=True)
        uv = document.setdefault("tool", {}).setdefault("uv", {})
        uv.setdefault("sources", {})["sennit"] = source
    return tomlkit.dumps(document)
