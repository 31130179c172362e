"""Fallback chains: when one model is throttled or down, the next takes the call."""

import time
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, Self

from sennit.errors import ModelError, ModelUnavailableError
from sennit.messages import Message
from sennit.models.attachments import check_prompt
from sennit.models.model import Chunk, Model, Request
from sennit.models.registry import load_model

_LONGEST_ASKED_SKIP = 300
# Of the process, not of a chain: the service builds each run's agent anew.
_skipped_until: dict[Hashable, float] = {}


class FallbackModel(Model):
    """Models in order of preference. When one is throttled or down, the next takes the call.

    A list for `Agent(model=)` makes one. A model's refusal of a request is raised, not passed to the next.

    Args:
        models: Model objects or names.
        skip_seconds: For how long a model that has failed is asked only after the others.
    """

    provider = "fallback"

    def __init__(self, models: Sequence[Model | str], *, skip_seconds: float = 30) -> None:
        if isinstance(models, str) or not models or not all(isinstance(m, Model | str) for m in models):
            raise ValueError(f"A fallback chain is a list of one or more models or names, not {models!r}.")
        loaded = (load_model(model) if isinstance(model, str) else model for model in models)
        self._models = [member for model in loaded for member in model.chain]
        self._skip_seconds = skip_seconds
        first = self._models[0]
        self.model_id, self.quirks = first.model_id, first.quirks
        self.max_attempts, self.retry_seconds = first.max_attempts, first.retry_seconds

    @property
    def chain(self) -> list[Model]:
        """Its models, in order of preference."""
        return list(self._models)

    def candidates(self, prompt: Message | None) -> list[Model]:
        """The models to ask now, in order. Those that have just failed come last."""
        first, *others = self._models
        able = [first, *(model for model in others if _reads(model, prompt))]
        return sorted(able, key=lambda model: _skipped_until.get(self._key(model), 0) > time.monotonic())

    def note_attempt(self, model: Model, outage: ModelUnavailableError | None) -> None:
        """Skips a model for a while after an outage, and no longer once it has answered."""
        if outage:
            seconds = max(self._skip_seconds, min(outage.retry_after, _LONGEST_ASKED_SKIP))
            _skipped_until[self._key(model)] = time.monotonic() + seconds
        else:
            _skipped_until.pop(self._key(model), None)

    def with_quirks(self, like: str | None = None, **quirks: Any) -> Self:
        """Raises: quirks belong to one model."""
        raise ValueError("Call with_quirks on the models of a fallback chain, not on the chain.")

    def stream(self, request: Request) -> Iterator[Chunk]:
        """Raises: a request is built for one model, so an agent asks the chain's models itself."""
        raise ModelError("A fallback chain is called through an Agent. To stream, use one of `model.chain`.")

    def _key(self, model: Model) -> Hashable:
        """Models that look alike, as with two accounts' keys, are told apart by their order."""
        alike = [other for other in self._models if _place(other) == _place(model)]
        return _place(model), alike.index(model)


def _place(model: Model) -> Hashable:
    where = (getattr(model, name, None) for name in ("base_url", "requested_region"))
    return type(model).__qualname__, model.provider, model.model_id, *where


def _reads(model: Model, prompt: Message | None) -> bool:
    """One that cannot read the prompt would fail a run that waiting for the others can still finish."""
    try:
        if prompt:
            check_prompt(prompt, model.quirks)
    except ModelError:
        return False
    return True
