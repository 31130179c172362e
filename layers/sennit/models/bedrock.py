"""Where Strands programs import this provider from."""

from sennit.models.providers.bedrock import BedrockModel

__all__ = ["BedrockModel"]
