"""Model names such as `bedrock:ID`, and the classes behind them."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sennit.models.model import Model

DEFAULT_BEDROCK_MODEL = "global.anthropic.claude-sonnet-4-6"
API_KEYS = {"openai": "OPENAI_API_KEY", "groq": "GROQ_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
"""For each provider that needs a key: the name of its variable, or of its secret in a deployment."""
_CLASSES = {
    "bedrock": "BedrockModel",
    "openai": "OpenAIModel",
    "groq": "GroqModel",
    "anthropic": "AnthropicModel",
    "ollama": "OllamaModel",
}
PROVIDERS = tuple(_CLASSES)


def split_model(name: str) -> tuple[str, str]:
    """The provider and the model's id. Bedrock's ids may hold colons, and need no `bedrock:` before them."""
    provider, colon, model_id = name.partition(":")
    if name == "bedrock":
        return name, DEFAULT_BEDROCK_MODEL
    if provider in PROVIDERS and model_id.strip():
        return provider, model_id
    if "." in provider or (provider == "arn" and colon):
        return "bedrock", name
    raise ValueError(
        f"{name!r} is not a model; use a Bedrock id, or PROVIDER:ID with one of {', '.join(PROVIDERS)}"
    )


def load_model(name: str) -> "Model":
    """Makes the model that a name such as `openai:gpt-5` stands for."""
    provider, model_id = split_model(name)
    model: Model = getattr(import_module("sennit.models"), _CLASSES[provider])(model_id=model_id)
    return model
