"""The tool with which a model thinks a question over, apart from the conversation."""

from typing import Annotated

from pydantic import Field

from sennit.tools.decorator import tool
from sennit.tools.tool import ToolContext

_METHOD = "Work through it step by step, look for mistakes and gaps, and end with your conclusion."


@tool(context=True, idempotent=True)
def think(
    thought: str,
    cycle_count: Annotated[int, Field(ge=1, le=10)],
    system_prompt: str,
    tool_context: ToolContext,
    thinking_system_prompt: str | None = None,
) -> str:
    """Think a hard question over in rounds, each of which builds on the last. The thinker has no tools.

    Args:
        thought: The question, with all that is needed to answer it.
        cycle_count: How many rounds. Each is a model call, and 1 to 3 are usually enough.
        system_prompt: Who the thinker is, such as an expert in some field.
        thinking_system_prompt: How it should think.
    """
    rounds: list[str] = []
    for number in range(1, cycle_count + 1):
        so_far = f"\n\nYour last round, to check and improve:\n{rounds[-1]}" if rounds else ""
        thinker = tool_context.agent._with_the_same_model("think", system_prompt or None)
        answer = thinker(f"{thinking_system_prompt or _METHOD}\n\nThink about this:\n{thought}{so_far}")
        rounds.append(f"Cycle {number}/{cycle_count}:\n{str(answer).strip()}")
    return "\n\n".join(rounds)
