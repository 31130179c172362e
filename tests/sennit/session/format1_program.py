"""Agents that run on both releases: `FUNCTION CLASS ARGUMENTS...` leaves a session, and prints JSON."""

import json
import os
import sys
import time

import sennit.session
from sennit import Agent, tool
from sennit.agent.conversation_manager import SlidingWindowConversationManager
from sennit.multiagent import GraphBuilder
from sennit.testing import ScriptedModel, call

RAN = []
HISTORY = [{"role": ("user", "assistant")[n % 2], "content": [{"text": str(n)}]} for n in range(44)]


@tool
def charge():
    RAN.append("charge")
    return "receipt-17"


@tool(context=True)
def pay(tool_context):
    if tool_context.agent.state.get("sum") is None:
        tool_context.agent.state.set("sum", 0 if __name__ == "today" else 7)
    tool_context.interrupt("approve", {"sum": tool_context.agent.state.get("sum")})
    RAN.append(f"pay {tool_context.agent.state.get('sum')}")


@tool
def ship():
    while "receipt-17" not in opened().read_head().body:
        time.sleep(0.02)
    leave()


def leave():
    print("null", flush=True)
    os._exit(0)


def opened():
    session = getattr(sennit.session, sys.argv[2])(*sys.argv[3:])
    session.claim_seconds = 0.2
    return session


def chatter(session, replies):
    window = SlidingWindowConversationManager(window_size=8)
    options = {"conversation_manager": window, "state": {"name": "Zoë", "count": 0}, "callback_handler": None}
    return Agent(ScriptedModel(replies), [charge], session_manager=session, **options)


def team(session, first, second):
    builder = GraphBuilder()
    builder.add_node(Agent(ScriptedModel(first)), "first")
    builder.add_node(Agent(ScriptedModel(second), [charge, pay]), "second")
    return builder.add_edge("first", "second").build(session_manager=session, callback_handler=None)


def shipper(session, replies):
    return Agent(ScriptedModel(replies), [charge, ship], session_manager=session, callback_handler=None)


def chat():
    agent = chatter(opened(), [call("charge"), "Charged."] * 4)
    agent([{"text": "x" * 150_000}, {"image": {"format": "png", "source": {"bytes": b"\x89PNG\xff"}}}])
    for _ in range(3):
        agent("Again.")
    return opened().transcript()


def ask():
    return team(opened(), ["Looked."], [[call("charge"), call("pay")]])("Go.").interrupts[0].id


def die():
    shipper(opened(), [[call("charge"), call("ship")]])("Order.")


def die_seeding():
    session = opened()
    session.write = lambda *given, write=session.write: write(*given) or leave()
    Agent(ScriptedModel([]), messages=HISTORY, session_manager=session)("Hi.")


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](), default=bytes.hex))
