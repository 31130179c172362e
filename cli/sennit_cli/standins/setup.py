"""Loads a project's `standins.py` or `standins/`, which adapts the local stack to the project's tools."""

import sys
import traceback
import uuid
from dataclasses import dataclass, field
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from sennit.errors import SennitError
from sennit.service.settings import Settings

from .rules import Rule
from .server import StandIn

FILES = ("standins/__init__.py", "standins.py")


@dataclass
class LocalSetup:
    """What a project's `set_up(local)` may read and change before the local stack starts.

    `offline` is false under `--model`. `secrets` holds those of `.env`, and tools can read one that is added.
    `env` is laid over `[env]`. `rules` are for the offline model. The command prints `notices`.
    """

    offline: bool
    settings: Settings
    secrets: dict[str, str]
    env: dict[str, str] = field(default_factory=dict)
    rules: list[Rule] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    stand_ins: dict[str, tuple[StandIn, str]] = field(default_factory=dict)

    def serve(self, name: str, stand_in: StandIn, *, variable: str) -> None:
        """Runs `stand_in` with the stack, as its attribute `name`. Tools find its URL in `variable`."""
        self.stand_ins[name] = stand_in, variable


def set_up(project: Path, local: LocalSetup) -> LocalSetup:
    """Passes `local` to the project's `set_up`, if it has stand-ins."""
    if not (file := next((project / name for name in FILES if (project / name).is_file()), None)):
        return local
    name = f"standins_{uuid.uuid4().hex}"  # One process may run the stacks of several projects.
    spec = spec_from_file_location(name, file)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
        if hasattr(module, "set_up"):
            module.set_up(local)
            return local
    except Exception as error:
        raise SennitError(f"{file} failed:\n{traceback.format_exc().strip()}") from error
    raise SennitError(f"{file} has no function set_up(local).")
