"""`agent.model`, which may be set to a model, a name or a list of them."""

from collections.abc import Sequence
from typing import Any

from sennit.agent.environment import current_environment
from sennit.agent.run_setting import RunSetting
from sennit.models.model import Model
from sennit.models.registry import load_model

ModelChoice = Model | str | Sequence[Model | str]


class ModelSetting(RunSetting[Model]):
    """An attribute that turns what it is set to into a `Model`. None means the default model."""

    def __set__(self, agent: Any, value: ModelChoice | None) -> None:
        if value is None or value == "":
            value = current_environment().model or "bedrock"
        super().__set__(agent, _model(value))


def _model(choice: ModelChoice) -> Model:
    if isinstance(choice, Model):
        return choice
    if isinstance(choice, str):
        model = load_model(choice)
        quirks = current_environment().quirks.get(f"{model.provider}:{model.model_id}")
        return model.with_quirks(**quirks) if quirks else model
    if not isinstance(choice, list | tuple):
        raise TypeError(f"model takes a sennit.models.Model, a name or a list of them, not {choice!r}.")
    from sennit.models.fallback import FallbackModel

    return FallbackModel([_model(each) for each in choice])
