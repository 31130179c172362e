"""Writes a new project from Sennit's own app files and the few in template/."""

import json
import re
import shutil
import tempfile
import tomllib
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from sennit.errors import SennitError
from sennit.service.settings.types import Name
from sennit_cli.origin import Origin, find_origin
from sennit_cli.pins import PINS, PYPROJECT, pin
from sennit_cli.project import SETTINGS, starter

TEMPLATE = Path(__file__).with_name("template")
FOLDERS = ("lambda_src", "standins")
FILES = (
    *(".env.example", ".gitattributes", ".gitignore", "app.py", "cdk.json"),
    *("package.json", "package-lock.json", "scripts/sennit", "scripts/setup", *PINS),
)


def write_project(folder: Path) -> None:
    """Nothing reaches `folder` until the whole project stands, pins included."""
    try:
        _require_empty(folder)
        name, origin = _name(folder), find_origin()
        with tempfile.TemporaryDirectory() as temporary:
            draft = Path(temporary, name)
            _copy_app(draft, name)
            _fill_template(draft, name, origin)
            pin(draft, cwd=draft)
            _require_empty(folder)
            folder.mkdir(parents=True, exist_ok=True)
            for entry in draft.iterdir():
                shutil.move(entry, folder)
    except OSError as error:
        raise SennitError(f"{folder} cannot be written: {error}") from None


def _require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SennitError(f"{folder} exists and is not an empty folder. Choose another name.")


def _name(folder: Path) -> str:
    try:
        return TypeAdapter[str](Name).validate_python(folder.resolve().name)
    except ValidationError as error:
        reason = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise SennitError(f"The folder's name becomes that of the stack, and {reason}.") from None


def _copy_app(draft: Path, name: str) -> None:
    source = starter()
    for folder in FOLDERS:
        shutil.copytree(source / folder, draft / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for file in FILES:
        _write(draft / file, (source / file).read_text(encoding="utf-8"))
    settings = (source / SETTINGS).read_text(encoding="utf-8-sig").replace(" docs/", " Sennit's docs/")
    _write(draft / SETTINGS, re.sub(r"(?m)^name = .*", f'name = "{name}"', settings, count=1))


def _fill_template(draft: Path, name: str, origin: Origin) -> None:
    groups = tomllib.loads((starter() / PYPROJECT).read_text(encoding="utf-8"))["dependency-groups"]
    values = {"name": name, "url": _toml(origin.url)[1:-1], "tools": _toml(groups["tools"]), "sources": ""}
    if origin.editable:
        path = _toml(str(origin.editable))
        values["sources"] = f"\n[tool.uv.sources]\nsennit = {{ path = {path}, editable = true }}\n"
    for file in TEMPLATE.rglob("*.in"):
        text = re.sub(r"<<(\w+)>>", lambda slot: values[slot[1]], file.read_text(encoding="utf-8"))
        _write(draft / file.relative_to(TEMPLATE).with_suffix(""), text)


def _toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
    if text.startswith("#!"):
        path.chmod(0o755)
