"""Gives a project made by Sennit 0.1 today's layout. It changes only the lines that 0.1 wrote."""

import hashlib
import re
import tomllib
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from sennit.errors import SennitError
from sennit_cli.files import read_files
from sennit_cli.project import SETTINGS, starter
from sennit_cli.pyproject import PYPROJECT, as_sennit
from sennit_cli.upgrade.changes import Changes

INFRA_DIGEST = "3f1571f966efa65b0829ebe845674984b4f3cdbcd0ae5d1e6af370ba7492bfda"
"""Of the infra/ that 0.1 copied into a project."""

# In each table, a pattern and what replaces it.
APP = {
    r"^from infra\.(bundle import Target, build_bundle|nag import check_with_nag)\n": "",
    r"^from infra\.stack import SennitStack$": "from sennit_cdk import SennitStack",
    r"^try:\n(    settings = load_settings\(.*\n)    target = Target\(context\(\"python\"\) or Target\.python, "
    r"context\(\"platform\"\) or Target\.platform\)\n"
    r"    bundle = build_bundle\(PROJECT, settings, target\)\n": r"try:\n\1",
    r"settings=settings,\s*bundle=bundle": "project=PROJECT, stage=settings.stage",
    r"^if context\(\"nag\"\) in \(True, \"true\"\):\n    check_with_nag\(app, stack, settings\)\n(?! )": "",
}
APP_WITHOUT_SETTINGS = {
    r"^import sys\n": "",
    r"^from sennit\.errors import SennitError\n": "",
    r"^from sennit\.service\.settings import DEFAULT_STAGE, load_settings\n": "",
    r"^context = app\.node\.try_get_context\ntry:\n    settings = load_settings\(PROJECT / \"sennit\.toml\", "
    r"context\(\"stage\"\) or DEFAULT_STAGE\)\nexcept SennitError as error:\n    sys\.exit\(str\(error\)\)\n\n": "",
    r"stage=settings\.stage": 'stage=app.node.try_get_context("stage")',
}
HANDLERS = {
    r"^from sennit\.service\.(api|authorizer|stream|watch|worker) import": r"from sennit.service.functions.\1 import",
    r"^catalog\.describe\(\).*\n": "",
    r"^deployment\(\)\.connect\(\)\n\n?": "",
    # An import goes too, unless a line of the user's own needs it.
    r"^from sennit\.service\.deployment import deployment\n(?![\s\S]*\bdeployment\()": "",
    r"^from sennit\.service import catalog\n(?![\s\S]*\bcatalog\.)": "",
    r"^from sennit\.service\.deployment ": "from sennit.service.store.deployment ",
    r"^from sennit\.service import catalog$": "from sennit.service.agents import catalog",
}
DEPENDENCIES = {
    r"^# Keep a URL after each.*\n# To upgrade, change both.*\n": "",
    r"^# Only the function that checks.*\nauthorizer = \[\"pyjwt\[crypto\]>=2\.10\"\]\n": "",
    r"^# In the layer only if.*\nagent-tables = \[\"jsonschema>=4\.23\", \"mcp>=2\.4\"\]\n": "",
    r"^# Only in the zip.*\nagentcore = \[\"bedrock-agentcore>=1\.25\"\]\n": "",
    r"^# The first two build Sennit.*\ndev = \[\"editables\", \"hatchling\", ": "dev = [",
}


def applies_to(pyproject: dict[str, Any]) -> bool:
    """Whether a project is laid out as by 0.1, which named Sennit in extras."""
    extras = pyproject["project"].get("optional-dependencies", {})
    return any((found := as_sennit(line)) and found.url for lines in extras.values() for line in lines)


def migrate(changes: Changes) -> None:
    """Plans the changes, or raises where the user's own must first be carried over by hand."""
    _remove_infra(changes)
    _app(changes)
    handlers = read_files(changes.project, "lambda_src/handlers/*.py")
    changes.write({name: _replace(text, HANDLERS) for name, text in handlers.items()})
    _dependencies(changes)
    _weather_settings(changes)
    _weather_tools(changes)
    for name, text in read_files(changes.project, "README.md").items():
        changes.write({name: text.replace("| The stack | `infra/` |\n", "")})


def _remove_infra(changes: Changes) -> None:
    """A resource that was added there would be deleted by the next deploy, so a changed infra/ stops the upgrade."""
    if not (files := read_files(changes.project, "infra/**/*.py")):
        return
    if hashlib.sha256("\0".join(files.values()).encode()).hexdigest() != INFRA_DIGEST:
        raise SennitError(
            "infra/ differs from what Sennit 0.1 wrote, and the stack now comes from Sennit itself. Rename the folder, "
            "upgrade again, and carry your changes over to app.py and sennit.toml. Check `npx cdk diff` before you "
            "deploy: a resource that is left out gets deleted. Nothing was changed."
        )
    changes.remove("infra")


def _app(changes: Changes) -> None:
    app = _replace(changes.read("app.py"), APP)
    if left := re.search(
        r"(?m)^(from|import) infra\b.*|^[^#\n]*\b(build_bundle|check_with_nag|bundle[.,)]).*", app
    ):
        raise SennitError(
            f"app.py has a line that cannot be carried over: {left[0].strip()}\n"
            "It now needs only `from sennit_cdk import SennitStack` and `stack = SennitStack(app, project=PROJECT)`, "
            "without infra or a bundle. Change it to that and upgrade again. Nothing was changed."
        )
    short = _replace(app, APP_WITHOUT_SETTINGS)
    uses_settings = re.search(r"\b(settings|load_settings|context|sys|SennitError|DEFAULT_STAGE)\b", short)
    changes.write({"app.py": app if uses_settings else short})


def _dependencies(changes: Changes) -> None:
    document: Any = tomlkit.parse(_replace(changes.read(PYPROJECT), DEPENDENCIES))
    project = document["project"]
    extras = project["optional-dependencies"]
    wanted: set[str] = set()
    for name, lines in list(extras.items()):
        for line in list(lines):
            if found := as_sennit(line):
                lines.remove(line)
                wanted |= found.extras - {"service", "cli", "cdk"}
        if not lines:
            del extras[name]
    if not extras:
        del project["optional-dependencies"]
    if wanted:
        project.setdefault("dependencies", []).append(f"sennit[{','.join(wanted)}]")
    changes.write({PYPROJECT: tomlkit.dumps(document)})


def _weather_settings(changes: Changes) -> None:
    """0.1 had a setting and a default secret for the sample app. The project now states both itself."""
    text = changes.read(SETTINGS)
    try:
        wanted = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SennitError(f"{SETTINGS} is not valid TOML: {error}") from None
    # tomlkit keeps the comments, but can garble a table whose parts are spread over the file. So it is checked.
    with suppress(tomllib.TOMLDecodeError, TOMLKitError, TypeError, AttributeError):
        edited = tomlkit.dumps(_move_weather(tomlkit.parse(text)))
        if tomllib.loads(edited) == _move_weather(wanted):
            return changes.write({SETTINGS: edited})
    raise SennitError(
        f"{SETTINGS} could not be edited. Replace each `weather = ...` with `WEATHER_SOURCE = ...` in the `env` table "
        "beside it, list your `secrets`, and upgrade again. Nothing was changed."
    )


def _move_weather(settings: Any) -> Any:
    for table in (settings, *settings.get("stages", {}).values()):
        if "weather" in table:
            source = str(table.pop("weather"))
            if "env" not in table:
                table["env"] = tomlkit.inline_table()
            table["env"]["WEATHER_SOURCE"] = source
    settings.setdefault("secrets", ["GOOGLE_MAPS_API_KEY"])
    return settings


def _weather_tools(changes: Changes) -> None:
    code = read_files(changes.project, "lambda_src/**/*.py") | read_files(changes.project, "tests/**/*.py")
    for name in code:
        changes.write({name: changes.read(name).replace("SENNIT_WEATHER", "WEATHER_SOURCE")})
    uses_google = any("GOOGLE_MAPS_ENDPOINT" in text for text in code.values())
    if uses_google and not any(changes.project.glob("standins*")):
        changes.write(read_files(starter(), "standins/*.py"))


def _replace(text: str, table: dict[str, str]) -> str:
    for pattern, replacement in table.items():
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text
