"""What a stage's settings mean for an agent, wherever it is served."""

from typing import Any

from sennit.agent.environment import Host
from sennit.hooks import HookProvider, HookRegistry
from sennit.service.agents.approvals import Approvals
from sennit.service.agents.secrets import secret
from sennit.service.store.deployment import deployment


def stage_host(*hooks: HookProvider, **of_the_run: Any) -> Host:
    """`of_the_run` are further fields of `Host`."""
    settings = deployment().settings
    return Host(
        model=settings.model,
        hooks=HookRegistry([Approvals(settings.require_approval), *hooks]),
        limits=settings.limits.of_a_run(),
        silent=True,
        api_key=secret,
        conversations={},
        **of_the_run,
    )
