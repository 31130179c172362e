"""pytest fixtures for your own tests. Load them with `pytest_plugins = ["sennit_cli.fixtures"]`."""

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
    """The local stack that all tests share. Tests ask for `sennit_stack`, which also resets the stand-ins."""
    """The one local stack of a pytest session. Tests use `sennit_stack`, which also resets its stand-ins."""
    with LocalStack(find_project(), **sennit_options) as stack:
        yield stack


@pytest.fixture
def sennit_stack(sennit_session_stack: LocalStack) -> LocalStack:
    """The project's service, with its agents and the secrets of .env. All tests share it and its stored data."""
    stack = sennit_session_stack
    for stand_in in stack.stand_ins:
        stand_in.reset()
    return stack
