"""Where Strands programs import this provider from."""

from sennit.models.providers.anthropic import AnthropicModel

__all__ = ["AnthropicModel"]
