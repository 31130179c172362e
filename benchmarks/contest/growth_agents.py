"""The agents whose runs benchmarks/growth.py prices."""

from sennit import Agent, tool


@tool
def fetch(number: int, size: int) -> str:
    """Gives a result of that many bytes, which starts with a mark of its own."""
    return f"<result {number}>".ljust(size, ".")


AGENTS = {
    "plain": lambda: Agent(tools=[fetch]),
    "stateful": lambda: Agent(tools=[fetch], state={"notes": "." * 90_000}),
}
