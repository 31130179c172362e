"""Where Strands programs import this provider from."""

from sennit.models.providers.compatible import LlamaCppModel

__all__ = ["LlamaCppModel"]
