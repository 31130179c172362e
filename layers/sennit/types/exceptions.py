"""Strands' names for the errors of `sennit.errors` that mean the same."""

from sennit.errors import ContextOverflowError as ContextWindowOverflowException
from sennit.errors import ModelThrottledError as ModelThrottledException
from sennit.errors import SessionError as SessionException
from sennit.errors import StructuredOutputError as StructuredOutputException

__all__ = [
    "ContextWindowOverflowException",
    "ModelThrottledException",
    "SessionException",
    "StructuredOutputException",
]
