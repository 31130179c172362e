"""What the contract's other processes do: `programs.py FUNCTION ARGUMENT CLASS ARGUMENTS...`."""

import os
import sys
import time

import sennit.session
from sennit import Agent, tool
from sennit.errors import InterruptError, SessionConflictError
from sennit.models.model import Model, Stop, Text, ToolCall
from sennit.session import Head


class Echo(Model):
    """Calls the tools that it is given, and otherwise repeats the prompt."""

    def __init__(self, *tools):
        self.tools = tools

    def stream(self, request):
        yield from (ToolCall(name, name, "{}", index=name) for name in self.tools)
        if not self.tools:
            yield Text(request.messages[-1]["content"][0].get("text", "Done."))
        yield Stop("tool_use" if self.tools else "end_turn")


def talk(session, name):
    agent = Agent(Echo(), session_manager=session, callback_handler=None)
    for turn in range(3):
        agent(f"{name}{turn}")


def append(session, name):
    """Without a claim, so that only the store's own condition keeps the writers apart."""
    done = 0
    while done < 10:
        head = session.read_head() or Head(0, 0, "")
        try:
            session.write(
                Head(head.revision + 1, head.count + 1, f'"{name}"'), [f'"{name}{done}{" " * 20_000}"']
            )
            done += 1
        except SessionConflictError:
            pass


def approve(session, interrupt_id):
    @tool(context=True)
    def pay(tool_context):
        tool_context.interrupt("approval", "Pay?")
        print("paid")

    agent = Agent(Echo(), [pay], session_manager=session, callback_handler=None)
    try:
        agent([{"interruptResponse": {"interruptId": interrupt_id, "response": "yes"}}])
    except InterruptError:
        print("too late")


def die_shipping(session, idempotent):
    def charge():
        return "receipt 17"

    @tool(idempotent=idempotent == "True")
    def ship():
        while "receipt 17" not in "".join(reopen().read_messages(0, reopen().read_head().count)):
            time.sleep(0.02)
        os._exit(9)

    session.claim_seconds = 0.2
    Agent(Echo("charge", "ship"), [charge, ship], session_manager=session, callback_handler=None)("Order.")


def die_seeding(session, count):
    def write_and_die(head, messages, write=session.write):
        write(head, messages)
        if messages:
            os._exit(9)

    session.claim_seconds, session.write = 0.2, write_and_die
    history = [
        {"role": ("user", "assistant")[n % 2], "content": [{"text": str(n)}]} for n in range(int(count))
    ]
    Agent(Echo(), messages=history, session_manager=session, callback_handler=None)("Hi.")


def reopen():
    return getattr(sennit.session, sys.argv[3])(*sys.argv[4:])


if __name__ == "__main__":
    opened = reopen()
    opened.read_head()
    print("ready", flush=True)
    sys.stdin.read()
    globals()[sys.argv[1]](opened, sys.argv[2])
