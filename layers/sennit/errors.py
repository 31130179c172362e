"""Everything that Sennit raises.

SennitError
├── ModelError                    the model gave no answer
│   ├── ModelUnavailableError     worth another try; the loop has made several
│   │   └── ModelThrottledError
│   └── ContextOverflowError      the request is too long, even after shrinking it
├── SessionError                  the store failed
│   └── SessionConflictError      another writer has the session
├── InterruptError                an answer without a question, or a question left unanswered
│   └── MissingAgentError         the agent or node that asked is not in the code any more
├── StructuredOutputError         no valid output after several tries
├── AgentStoppedError             an agent that a tool or hook called was stopped before its answer
├── ToolError                     raised by a tool, to give the model a plain reason
└── SecretError                   a key is not set
"""

from typing import Any


class SennitError(Exception):
    pass


class ModelError(SennitError):
    pass


class ModelUnavailableError(ModelError):
    retry_after = 0.0
    """The seconds that the provider asks to be left alone."""


class ModelThrottledError(ModelUnavailableError):
    pass


class ContextOverflowError(ModelError):
    pass


class SessionError(SennitError):
    pass


class SessionConflictError(SessionError):
    pass


class InterruptError(SennitError):
    pass


class MissingAgentError(InterruptError):
    """Nothing has changed, and the question is still open: code that has the agent again can go on."""


class AgentStoppedError(SennitError):
    """A nested agent gave no answer. Its `result` has the `stop_reason` and whatever it had written."""

    def __init__(self, name: str | None, result: Any) -> None:
        super().__init__(f"{name or 'The agent'} stopped early ({result.stop_reason}). {result}".strip())
        self.result = result


class StructuredOutputError(SennitError):
    pass


class ToolError(SennitError):
    pass


class SecretError(SennitError):
    pass
