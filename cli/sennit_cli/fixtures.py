"""For your own tests. Load it with `pytest_plugins = ["sennit_cli.fixtures"]`."""

from collections.abc import Iterator
from typing import Any

import pytest

from sennit_cli.local import LocalStack
from sennit_cli.project import find_project


@pytest.fixture(scope="session")
def sennit_options() -> dict[str, Any]:
    """Keywords for `LocalStack`. Override this fixture to give `secrets`, `env`, `agents` or `model`."""
    return {}


@pytest.fixture(scope="session")
def sennit_session_stack(sennit_options: dict[str, Any]) -> Iterator[LocalStack]:
    with LocalStack(find_project(), **sennit_options) as stack:
        yield stack


@pytest.fixture
def sennit_stack(sennit_session_stack: LocalStack) -> LocalStack:
    """The project's service, with its agents and the secrets of .env. All tests share it and its stored data."""
    stack = sennit_session_stack
    for stand_in in stack.stand_ins:
        stand_in.reset()
    return stack
