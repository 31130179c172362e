"""Where Strands programs import this provider from."""

from sennit.models.providers.ollama import OllamaModel

__all__ = ["OllamaModel"]
