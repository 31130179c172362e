"""The `[providers.NAME]` tables: model providers of the project's own."""

from typing import Annotated

from pydantic import AfterValidator, model_validator

from sennit.models.registry import check_own_name
from sennit.service.settings.types import Table, Variable, matching

ProviderName = Annotated[str, AfterValidator(check_own_name)]


class ProviderTable(Table):
    """One provider: a class in `lambda_src/`, or a server that speaks OpenAI's Chat Completions."""

    model: Annotated[str, matching(r"\w+(\.\w+)*:\w+", "a class in lambda_src, as module:Class")] | None = (
        None
    )
    base_url: Annotated[str, matching(r"https?://\S+", "an http or https address")] | None = None
    key: Variable | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> "ProviderTable":
        if bool(self.model) == bool(self.base_url):
            raise ValueError("give either model or base_url")
        return self
