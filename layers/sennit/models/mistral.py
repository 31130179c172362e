"""Where Strands programs import this provider from."""

from sennit.models.providers.compatible import MistralModel

__all__ = ["MistralModel"]
