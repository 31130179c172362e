"""Where Strands programs import this provider from."""

from sennit.models.providers.compatible import GeminiModel

__all__ = ["GeminiModel"]
