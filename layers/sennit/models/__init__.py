"""The models that an agent can use, one class for each provider. To add one, subclass `Model`."""

from typing import TYPE_CHECKING

from sennit.lazy import exports
from sennit.models.model import Chunk, Model, Reasoning, Request, Stop, Text, ToolCall, Usage

if TYPE_CHECKING:
    from sennit.models.fallback import FallbackModel
    from sennit.models.providers.anthropic import AnthropicModel
    from sennit.models.providers.bedrock import BedrockModel
    from sennit.models.providers.ollama import OllamaModel
    from sennit.models.providers.openai import GroqModel, OpenAIModel

__all__ = [
    "AnthropicModel",
    "BedrockModel",
    "Chunk",
    "FallbackModel",
    "GroqModel",
    "Model",
    "OllamaModel",
    "OpenAIModel",
    "Reasoning",
    "Request",
    "Stop",
    "Text",
    "ToolCall",
    "Usage",
]
__getattr__ = exports(
    __name__,
    AnthropicModel="providers.anthropic",
    BedrockModel="providers.bedrock",
    FallbackModel="fallback",
    GroqModel="providers.openai",
    OllamaModel="providers.ollama",
    OpenAIModel="providers.openai",
)
