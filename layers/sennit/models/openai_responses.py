"""Where Strands programs import this provider from."""

from sennit.models.providers.openai_responses import OpenAIResponsesModel

__all__ = ["OpenAIResponsesModel"]
