"""CDK constructs that deploy a Sennit project: `SennitStack`, or `AgentService` in a stack of your own."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sennit_cdk.service import AgentService
    from sennit_cdk.stack import SennitStack

__all__ = ["AgentService", "SennitStack"]

_MODULES = {"AgentService": "service", "SennitStack": "stack"}


def __getattr__(name: str) -> Any:
    # Importing the CDK starts Node.js, which `sennit_cdk.bundle` does without.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
