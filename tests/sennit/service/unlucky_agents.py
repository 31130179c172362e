"""Agents for runs that meet outages and failures. A charge leaves a line in the file that it is given."""

import os
from pathlib import Path

from sennit import Agent, tool
from sennit.multiagent import Swarm
from sennit.service import secret


@tool
def charge(file: str, size: int = 0) -> str:
    with Path(file).open("a") as notes:
        notes.write("charge\n")
    return "receipt-17".ljust(size, ".")


@tool
def refund() -> str:
    return "refunded"


@tool(context=True)
def note(text: str, tool_context) -> list:
    state = tool_context.agent.state
    state.set("notes", [*state.get("notes"), text])
    return state.get("notes")


def clerk(name="clerk"):
    return Agent(name=name, tools=[charge, refund, note], state={"notes": []})


SHARED = clerk()


def with_a_key():
    if Path(os.environ["READS_A_KEY"]).exists():
        secret("GOOGLE_MAPS_API_KEY")
    return clerk()


AGENTS = {
    "clerk": clerk,
    "boss": lambda: Agent(tools=[clerk(), refund]),
    "calling": lambda: Agent(tools=[tool(name="clerk")(lambda input: str(SHARED(input))), refund]),
    "swarm": lambda: Swarm([clerk(), clerk("other")]),
    "keyed": with_a_key,
}
