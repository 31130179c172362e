"""Keeps a project's `cdk` command new enough for the CDK library that Sennit is tested with."""

import json
import re
from typing import Any

from sennit.errors import SennitError
from sennit_cli.files import read_file
from sennit_cli.project import starter
from sennit_cli.scaffold import NPM_FILES
from sennit_cli.upgrade.changes import Changes

PACKAGE, LOCK = NPM_FILES
CDK = "aws-cdk"


def raise_cdk_version(changes: Changes) -> bool:
    """Raises an older `aws-cdk` in package.json and its lock to Sennit's version. Returns whether it did."""
    if not (changes.project / PACKAGE).is_file():
        return False
    ours = json.loads(read_file(starter(), LOCK))["packages"]
    wanted = ours[f"node_modules/{CDK}"]
    package = _parse(changes, PACKAGE)
    section = next((key for key in ("devDependencies", "dependencies") if CDK in package.get(key, {})), None)
    # A name such as "latest" has no numbers, and stays.
    if not section or not [] < _numbers(package[section][CDK]) < _numbers(wanted["version"]):
        return False
    package[section][CDK] = wanted["version"]
    files = {PACKAGE: package}
    if (changes.project / LOCK).is_file():
        files[LOCK] = _parse(changes, LOCK)
        locked = files[LOCK].setdefault("packages", {})
        locked.setdefault("", {}).setdefault(section, {})[CDK] = wanted["version"]
        locked.update({name: entry for name, entry in ours.items() if name})
    changes.write(
        {name: json.dumps(value, indent=2, ensure_ascii=False) + "\n" for name, value in files.items()}
    )
    return True


def _parse(changes: Changes, name: str) -> Any:
    try:
        return json.loads(changes.read(name))
    except ValueError as error:
        raise SennitError(f"{name} is not valid JSON: {error}. Nothing was changed.") from None


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
