"""`Agent`: a model, its tools, and a conversation."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from sennit.agent.as_tool import AgentTool
from sennit.agent.base import Events, Executor, Input, Options, missing_in
from sennit.agent.conversation import RunSetting
from sennit.agent.conversation_manager.managers import ConversationManager, SlidingWindowConversationManager
from sennit.agent.durable.progress import Ledger, Progress
from sennit.agent.environment import current_host
from sennit.agent.invocation import Invocation
from sennit.agent.loop import run_loop
from sennit.agent.printing import Printer
from sennit.agent.result import AgentResult
from sennit.errors import StructuredOutputError
from sennit.hooks import HookProvider
from sennit.messages import Message, blocks_of
from sennit.models.model import Model
from sennit.models.registry import load_model
from sennit.session.session_manager import SessionManager
from sennit.tools.output import OutputTool, SchemaOutputTool
from sennit.tools.tool import Tool
from sennit.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from pydantic import BaseModel

T = TypeVar("T", bound="BaseModel")

_PRINTS = Printer()


class Agent(Executor[AgentResult]):
    """Call it with a prompt. Calls from several threads take turns.

    Args:
        model: A model object, a Bedrock id or `provider:id`.
        tools: Functions (with or without `@tool`), agents and MCP clients.
        messages: The history to start from. A session that has one of its own keeps that.
        callback_handler: Gets each stream event as keywords. The default prints; None is silent.
        limits: Any of `turns` (50 by default), `total_tokens`, `output_tokens` and `seconds`.
    """

    model = RunSetting[Model]()
    system_prompt = RunSetting[str | None]()
    structured_output_model = RunSetting["type[BaseModel] | dict[str, Any] | None"]()

    def __init__(
        self,
        model: Model | str | None = None,
        tools: Iterable[Any] | None = None,
        system_prompt: str | None = None,
        messages: list[Message] | None = None,
        name: str | None = None,
        description: str | None = None,
        hooks: list[HookProvider] | None = None,
        session_manager: SessionManager | None = None,
        conversation_manager: ConversationManager | None = None,
        structured_output_model: "type[BaseModel] | dict[str, Any] | None" = None,
        callback_handler: Callable[..., Any] | None = _PRINTS,
        state: dict[str, Any] | None = None,
        limits: dict[str, float | None] | None = None,
    ) -> None:
        self.conversation_manager = conversation_manager or SlidingWindowConversationManager()
        super().__init__(
            name=name,
            description=description,
            hooks=hooks,
            session_manager=session_manager,
            callback_handler=callback_handler,
            limits=limits,
            messages=messages,
            state=state,
            keeps_all=self.conversation_manager.keeps_all,
        )
        self.model = (
            model if isinstance(model, Model) else load_model(model or current_host().model or "bedrock")
        )
        self.system_prompt = system_prompt
        self.toolbox = Toolbox(tools or ())
        self.extra_tools: list[Tool] = []
        self.structured_output_model = structured_output_model

    @property
    def tool_names(self) -> list[str]:
        return list(self.toolbox.load())

    @property
    def output_tool(self) -> OutputTool | None:
        if isinstance(form := self.structured_output_model, dict):
            return SchemaOutputTool(form)
        return OutputTool(form) if form else None

    def members(self) -> list[Executor[Any]]:
        return [tool.executor for tool in self.toolbox.own.values() if isinstance(tool, AgentTool)]

    def missing(self, progress: Progress, ledger: Ledger, path: str) -> str | None:
        for call in progress.calls.values():
            if "tool" not in call:
                continue
            tool = self.toolbox.own.get(call["tool"])
            if tool is None and not self.toolbox.sources:
                return f"the tool {call['tool']!r}"
            if isinstance(tool, AgentTool) and (part := missing_in(tool.executor, ledger, call["path"])):
                return part
        return None

    def structured_output(self, output_model: type[T], prompt: Input = None) -> T:
        if prompt is None and self._has_answered():
            prompt = "Give your answer in the form that is asked for."
        result = self(prompt, structured_output_model=output_model)
        if result.structured_output is None:
            raise StructuredOutputError(
                f"The turn stopped ({result.stop_reason}) before it gave a {output_model.__name__}."
            )
        return cast(T, result.structured_output)

    def _has_answered(self) -> bool:
        if not self.messages:
            return False
        last, progress = self.messages[-1], self.journal.progress
        gave_output = progress and progress.output and blocks_of(last, "toolResult")
        return bool(last["role"] == "assistant" or gave_output)

    def _steps(self, invocation: Invocation, options: Options) -> Events:
        output = self._output(invocation, options)
        tools = self.toolbox.load([*self.extra_tools, *([output] if output else [])])
        try:
            yield from run_loop(self, invocation, tools, output)
        except StructuredOutputError:
            invocation.conversation.open_output = None  # The caller may now ask the same in plain text.
            raise

    def _output(self, invocation: Invocation, options: Options) -> OutputTool | None:
        """A model that was given for one call holds for its whole turn, also after an interrupt."""
        turn_id, conversation = invocation.progress.id, invocation.conversation
        if given := options.get("structured_output_model"):
            conversation.open_output = (turn_id, OutputTool(given))
        if conversation.open_output and conversation.open_output[0] == turn_id:
            return conversation.open_output[1]
        return self.output_tool

    def _result(self, invocation: Invocation, options: Options) -> AgentResult:
        progress = invocation.progress
        replies = [
            message for message in self.journal.since(progress.start) if message["role"] == "assistant"
        ]
        if progress.note or not replies:
            replies = [{"role": "assistant", "content": [{"text": progress.note}] if progress.note else []}]
        result = AgentResult(
            replies[-1], progress.stop_reason or "interrupt", invocation.metrics(), invocation.interrupts
        )
        output = self._output(invocation, options)
        if output and progress.stop_reason:
            result.structured_output = output.read(progress.output)
        return result
