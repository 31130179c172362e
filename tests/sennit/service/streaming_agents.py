"""The agents of the streaming tests."""

import os
import time

from sennit import Agent, tool
from sennit.hooks import BeforeModelCallEvent
from sennit.multiagent import GraphBuilder, Swarm
from sennit.service import secret
from sennit.service.protocols import sse

sse.KEEP_ALIVE_SECONDS = 0.3


@tool(timeout=1)
def echo(text: str) -> str:
    return text


@tool(timeout=1)
def charge() -> str:
    return "charged"


@tool(timeout=1)
def pid() -> int:
    return os.getpid()


@tool(timeout=0.1)
def hang() -> None:
    time.sleep(60)


@tool(timeout=1)
def leak() -> None:
    raise RuntimeError(f"bad key {secret('GOOGLE_MAPS_API_KEY')}")


def plain(name="plain"):
    return Agent(name=name, tools=[echo, charge, pid, hang, leak])


def broken():
    def fail(event):
        if len(event.agent.messages) > 1:
            raise RuntimeError(f"bad key {secret('GOOGLE_MAPS_API_KEY')}")

    agent = plain()
    agent.hooks.add_callback(BeforeModelCallEvent, fail)
    return agent


def graph():
    builder = GraphBuilder()
    builder.add_edge(builder.add_node(plain()), builder.add_node(plain("writer")))
    return builder.build()


AGENTS = {"plain": plain, "broken": broken, "graph": graph, "swarm": lambda: Swarm([plain(), plain("other")])}
