"""Agents whose tools leave a trace outside their process: a line in the file that they are given."""

import time
from pathlib import Path

from sennit import Agent, tool
from sennit.multiagent import GraphBuilder, Swarm


def _note(file, line):
    with Path(file).open("a") as notes:
        notes.write(f"{line}\n")


@tool
def charge(file: str) -> str:
    _note(file, "charge")
    return "charged"


@tool(timeout=3)
def work(file: str, name: str = "work", seconds: float = 0) -> str:
    _note(file, name)
    time.sleep(seconds)
    return "worked"


@tool(context=True)
def checkout(file: str, tool_context):
    yield {"step": "charging"}
    yield tool_context.agent.tool.charge(file=file)["status"]


def shop():
    agent = Agent(tools=[charge, checkout])
    agent.trace_attributes = {"user.id": "ada"}  # Not a keyword, since 0.1 loads this file too.
    return agent


def clerk(name="clerk"):
    return Agent(name=name, tools=[charge, work])


def graph():
    builder = GraphBuilder()
    builder.add_edge(builder.add_node(clerk()), builder.add_node(Agent(name="writer")))
    return builder.build()


AGENTS = {"clerk": clerk, "graph": graph, "shop": shop, "swarm": lambda: Swarm([clerk(), clerk("other")])}
