"""The models that an agent can use, one class for each provider. To add one, subclass `Model`."""

from typing import TYPE_CHECKING

from sennit.lazy import exports
from sennit.models.model import Chunk, Model, Reasoning, Request, Stop, Text, ToolCall, Usage
from sennit.models.quirks import Quirks
from sennit.models.registry import register_provider

if TYPE_CHECKING:
    from sennit.models.fallback import FallbackModel
    from sennit.models.providers.anthropic import AnthropicModel
    from sennit.models.providers.bedrock import BedrockModel
    from sennit.models.providers.compatible import GeminiModel, LlamaCppModel, MistralModel
    from sennit.models.providers.ollama import OllamaModel
    from sennit.models.providers.openai import GroqModel, OpenAIModel
    from sennit.models.providers.openai_responses import OpenAIResponsesModel

__all__ = [
    "AnthropicModel",
    "BedrockModel",
    "Chunk",
    "FallbackModel",
    "GeminiModel",
    "GroqModel",
    "LlamaCppModel",
    "MistralModel",
    "Model",
    "OllamaModel",
    "OpenAIModel",
    "OpenAIResponsesModel",
    "Quirks",
    "Reasoning",
    "Request",
    "Stop",
    "Text",
    "ToolCall",
    "Usage",
    "register_provider",
]
__getattr__ = exports(
    __name__,
    AnthropicModel="providers.anthropic",
    BedrockModel="providers.bedrock",
    FallbackModel="fallback",
    GeminiModel="providers.compatible",
    GroqModel="providers.openai",
    LlamaCppModel="providers.compatible",
    MistralModel="providers.compatible",
    OllamaModel="providers.ollama",
    OpenAIModel="providers.openai",
    OpenAIResponsesModel="providers.openai_responses",
)
