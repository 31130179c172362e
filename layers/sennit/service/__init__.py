"""The service that runs agents on Lambda. A tool needs one name from it: `secret`."""

from sennit.service.agents.secrets import secret

__all__ = ["secret"]
