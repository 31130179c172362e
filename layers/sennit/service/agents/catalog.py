"""The user's `AGENTS` and those in sennit.toml: functions that each build a fresh agent, graph or swarm."""

import importlib
import os
import re
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from functools import cache, partial
from pathlib import Path
from typing import Any

from sennit.agent.agent import Agent
from sennit.agent.base import Executor
from sennit.agent.durable.progress import Ledger, Progress
from sennit.agent.environment import Host
from sennit.agent.opening import check_can_go_on
from sennit.errors import MissingAgentError, SennitError
from sennit.service.agents.secrets import withheld
from sennit.service.settings.agents import AgentTable
from sennit.service.store.deployment import deployment
from sennit.tools.decorator import FunctionTool


def outside_any_run() -> AbstractContextManager[None]:
    """For importing the user's modules: what they build belongs to no run, and still gets the stage's model."""
    return Host(model=deployment().settings.model).active()


@cache
def factories() -> dict[str, Callable[[], Executor[Any]]]:
    """The first is the default."""
    module = "agents"
    if chosen := os.environ.get("SENNIT_AGENTS"):
        sys.path.insert(0, str(Path(chosen).parent))
        module = Path(chosen).stem
    with outside_any_run():
        agents = getattr(importlib.import_module(module), "AGENTS", None)
    tables = deployment().settings.agents
    if not isinstance(agents, dict) or not (agents or tables):
        raise SennitError(
            f"{module}.py needs AGENTS: a dict from each name to a function that builds an agent."
        )
    for name, factory in agents.items():
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
            raise SennitError(f"AGENTS: {name!r} is not a name. Use up to 64 letters, digits, _ and -.")
        if isinstance(factory, Executor) or not callable(factory):
            raise SennitError(
                f"AGENTS[{name!r}] must be a function that builds the agent, so callers share nothing."
            )
    return agents | _from_tables(tables, agents) if tables else agents


def _from_tables(
    tables: dict[str, AgentTable], in_code: Collection[str]
) -> dict[str, Callable[[], Executor[Any]]]:
    from sennit.service.agents.table_agents import build_from_table

    known = [*in_code, *tables]
    for name, table in tables.items():
        if name in in_code:
            raise SennitError(f"sennit.toml: agents.{name}: AGENTS already has an agent of that name.")
        if unknown := [other for other in table.agents if other not in known]:
            raise SennitError(
                f"sennit.toml: agents.{name}: there is no agent {unknown[0]!r}. The agents: {', '.join(known)}."
            )
    return {name: partial(build_from_table, name, table, build) for name, table in tables.items()}


def names() -> list[str]:
    return list(factories())


def build(name: str) -> Executor[Any]:
    if name not in factories():
        raise MissingAgentError(f"The agent {name!r} is no longer deployed.")
    built = factories()[name]()
    if not isinstance(built, Executor):
        raise SennitError(f"AGENTS[{name!r}] returned {type(built).__name__}, not an Agent, Graph or Swarm.")
    built.name = built.name or name
    for each in _tree(built):
        if each.session_manager:
            each.refuse_session()
    return built


def check_can_resume(name: str, turn: tuple[Progress, Ledger] | None) -> None:
    """Raises MissingAgentError unless today's code has the agents and nodes that a paused run needs."""
    factories()
    with withheld(), Host(model=deployment().settings.model, conversations={}).active():
        executor = build(name)
        if turn:
            check_can_go_on(executor, *turn)


@cache
def describe() -> list[dict[str, Any]]:
    """Connects to nothing, so tools behind an MCP client are not listed."""
    described, all_known = [], True
    tools: set[str] = set()
    with withheld(), outside_any_run():
        for name in factories():
            executor = build(name)
            agents = [each for each in _tree(executor) if isinstance(each, Agent)]
            for agent in agents:
                all_known = all_known and not agent.toolbox.sources
                tools |= agent.toolbox.own.keys()
                for tool in agent.toolbox.own.values():
                    tool.tool_spec  # noqa: B018  A signature that has no schema fails here, not in a run.
            callers = [executor] if isinstance(executor, Agent) else agents
            described.append(
                {
                    "name": name,
                    "description": executor.description or "",
                    "tools": list(dict.fromkeys(tool for agent in callers for tool in agent.toolbox.own)),
                    "models": sorted({f"{agent.model.provider}:{agent.model.model_id}" for agent in agents}),
                    "bedrock": [_bedrock_use(a.model) for a in agents if a.model.provider == "bedrock"],
                }
            )
    # A misspelt name would let the tool run unasked.
    unknown = set(deployment().settings.require_approval) - tools - FunctionTool.declared
    if unknown and all_known:
        raise SennitError(
            f"require_approval: no tool is named {min(unknown)!r}. The tools: {', '.join(sorted(tools))}."
        )
    return described


def _bedrock_use(model: Any) -> dict[str, str | None]:
    """What the stack must grant for it. The region is None unless the code names one."""
    return {
        "model_id": model.model_id,
        "region": getattr(model, "requested_region", None),
        "guardrail": getattr(model, "guardrail_id", None),
    }


def _tree(executor: Executor[Any]) -> Iterator[Executor[Any]]:
    yield executor
    for member in executor.members():
        yield from _tree(member)
