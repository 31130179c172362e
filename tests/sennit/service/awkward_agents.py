"""Agents that make results which are hard to show."""

import math

from pydantic import BaseModel

from sennit import Agent, tool
from sennit.service import secret


class Ratio(BaseModel):
    value: float


@tool(context=True)
def ask(tool_context, size: int = 0) -> None:
    tool_context.interrupt("sure", {"ratio": math.nan, "most": math.inf, "padding": '"' * size})


@tool
def echo(text: str) -> str:
    return text


@tool
def report() -> None:
    print("Signed in as", secret("LOGIN"), "to serve the administrator.")


AGENTS = {
    "plain": lambda: Agent(tools=[ask, echo, report]),
    "ratio": lambda: Agent(structured_output_model=Ratio),
}
