"""Where Strands programs import this provider from."""

from sennit.models.providers.openai import GroqModel, OpenAIModel

__all__ = ["GroqModel", "OpenAIModel"]
