"""Structured output is a tool whose input is the answer, so it works beside other tools and on every provider."""

import re
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from sennit.errors import ToolError
from sennit.messages import dumps
from sennit.tools.arguments import explain, schema_of
from sennit.tools.tool import Tool, ToolContext

if TYPE_CHECKING:
    from pydantic import BaseModel


class OutputTool(Tool):
    """The tool through which a model gives structured output: its input is checked against a pydantic class."""

    idempotent = True
    ends_turn = True

    def __init__(self, model: "type[BaseModel]") -> None:
        if not (isinstance(model, type) and hasattr(model, "model_validate_json")):
            raise TypeError(f"Structured output needs a subclass of pydantic's BaseModel, not {model!r}.")
        self._model = model
        self.tool_name = re.sub(r"[^a-zA-Z0-9_-]", "_", model.__name__)[:64]

    @cached_property
    def tool_spec(self) -> dict[str, Any]:
        """What the model is told: the class's schema, and to call this tool last."""
        description = "Gives your final answer. Call it once, last, when you have all that it asks for."
        return {"name": self.tool_name, "description": description, "inputSchema": {"json": self._schema()}}

    def invoke(self, context: ToolContext) -> str:
        """Accepts the answer, or raises a `ToolError` that tells the model what to correct."""
        self._parse(context.tool_use["input"])
        return "Accepted."

    def read(self, call: dict[str, Any] | None) -> Any:
        """The answer as an instance of the class, or None if the run did not end with a call of this tool."""
        return self._parse(call["input"]) if call and call["name"] == self.tool_name else None

    def _parse(self, given: dict[str, Any]) -> Any:
        from pydantic import ValidationError

        try:
            return self._model.model_validate_json(dumps(given))
        except ValidationError as error:
            raise ToolError(
                f"Not accepted. {explain(error)} Call {self.tool_name} again, corrected."
            ) from None

    def _schema(self) -> dict[str, Any]:
        schema = schema_of(self._model)
        if "$ref" in schema:  # A recursive model; providers want the object itself at the top.
            schema |= schema["$defs"][schema.pop("$ref").rpartition("/")[2]]
        if schema.get("type") != "object":
            raise TypeError(f"{self._model.__name__} must describe an object. Put the value in a field.")
        return schema


class SchemaOutputTool(OutputTool):
    """An `OutputTool` that checks against a JSON Schema in place of a class. The answer is a dict."""

    def __init__(self, schema: dict[str, Any]) -> None:
        from jsonschema import SchemaError, validators
        from referencing import Registry

        kind = validators.validator_for(schema)
        try:
            kind.check_schema(schema)
        except SchemaError as error:
            raise ValueError(f"the output schema is invalid at {error.json_path}: {error.message}") from None
        # An empty registry, so that a `$ref` is never fetched.
        self._validator = kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)
        self._given = schema
        self.tool_name = "final_answer"

    def _parse(self, given: dict[str, Any]) -> Any:
        mistakes = [
            f"{e.json_path}: {e.message[:300]}." for e in islice(self._validator.iter_errors(given), 20)
        ]
        if mistakes:
            raise ToolError(f"Not accepted. {' '.join(mistakes)} Call {self.tool_name} again, corrected.")
        return given

    def _schema(self) -> dict[str, Any]:
        return self._given
