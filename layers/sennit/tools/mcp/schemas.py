"""A server's input schema in a form that models take. One tool's odd schema would fail every request."""

import hashlib
import re
import unicodedata
from typing import Any

from sennit.tools.decoding import ALTERNATIVES, Schema, referred

_ONE_SCHEMA = ("items", "additionalProperties", "contains", "not", "if", "then", "else")
_SCHEMAS_BY_NAME = ("$defs", "definitions", "patternProperties")
_NOT_AT_THE_TOP = ("$ref", "enum", "const", "not", *ALTERNATIVES)


class MendedSchema:
    """The `schema` for the model, and the way back from its property names to the server's."""

    def __init__(self, original: Schema) -> None:
        self._original = original
        self._spellings: dict[str, str] = {}
        self._moved: Schema = {}
        self.schema = self._mended(self._flat(original, ()))
        self.schema |= {"type": "object", "properties": self.schema.get("properties", {})}
        if self._moved:
            self.schema["$defs"] = self.schema.get("$defs", {}) | self._moved

    def for_server(self, value: Any) -> Any:
        """The model's input, with each name as the server spells it."""
        if isinstance(value, dict):
            return {self._spellings.get(key, key): self.for_server(item) for key, item in value.items()}
        return [self.for_server(item) for item in value] if isinstance(value, list) else value

    def _flat(self, schema: Any, outer: tuple[int, ...]) -> Schema:
        """One object with the properties of all alternatives. The server still checks which go together."""
        if not isinstance(schema, dict) or id(schema) in outer:
            return {}
        outer = (*outer, id(schema))
        flat = {key: value for key, value in schema.items() if key not in _NOT_AT_THE_TOP}
        if flat.keys() == schema.keys():
            return flat
        target = referred(schema.get("$ref"), self._original)
        parts = [flat, *(self._flat(each, outer) for each in (target, *_listed(schema, "allOf")))]
        required = [name for part in parts for name in _listed(part, "required")]
        for keyword in ("anyOf", "oneOf"):
            choices = [self._flat(each, outer) for each in _listed(schema, keyword)]
            needs = [_listed(choice, "required") for choice in choices]
            required += [name for need in needs for name in need if all(name in other for other in needs)]
            if any(need != needs[0] for need in needs):
                sets = " or ".join(f"({', '.join(map(self._name, need))})" for need in needs)
                flat["description"] = f"{flat.get('description') or ''} Give {sets}.".lstrip()
            parts += choices
        forms: dict[str, list[Any]] = {}
        for part in parts:
            for name, form in (part.get("properties") or {}).items():
                if form not in forms.setdefault(name, []):
                    forms[name].append(form)
        properties = {name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in forms.items()}
        return flat | {"properties": properties, "required": list(dict.fromkeys(required))}

    def _mended(self, schema: Any) -> Any:
        if not isinstance(schema, dict):
            return schema
        mended = _in_todays_draft(schema)
        for key, value in mended.items():
            if key in _ONE_SCHEMA:
                mended[key] = self._mended(value)
            elif key in (*ALTERNATIVES, "prefixItems") and isinstance(value, list):
                mended[key] = [self._mended(each) for each in value]
            elif key in _SCHEMAS_BY_NAME and isinstance(value, dict):
                mended[key] = {name: self._mended(each) for name, each in value.items()}
            elif key == "properties" and isinstance(value, dict):
                mended[key] = {self._name(name): self._property(name, each) for name, each in value.items()}
            elif key == "required":
                mended[key] = [self._name(name) for name in value]
            elif key == "dependentRequired" and isinstance(value, dict):
                mended[key] = {self._name(n): [*map(self._name, _listed(value, n))] for n in value}
            elif key == "$ref" and isinstance(value, str):
                mended[key] = self._reference(value)
        return mended

    def _property(self, name: str, schema: Any) -> Any:
        mended = self._mended(schema)
        if self._name(name) == name or not isinstance(mended, dict):
            return mended
        return mended | {"description": f"({name}) {mended.get('description', '')}".rstrip()}

    def _name(self, given: Any) -> str:
        """A changed name ends in a digest, so that it is no other property's, nor a key of the model's data."""
        name = str(given)
        if re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name):
            return name
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        legal = with_digest(letters, name)
        self._spellings[legal] = name
        return legal

    def _reference(self, reference: str) -> str:
        """What is referred to by a path through the schema moves to `$defs`, since mending changes such paths."""
        target = referred(reference, self._original)
        if target is None or re.fullmatch(r"#(/(\$defs|definitions)/[^/]+)?", reference):
            return reference
        name = with_digest("part", reference)
        if name not in self._moved:
            self._moved[name] = {}  # It may refer to itself.
            self._moved[name] = self._mended(target)
        return f"#/$defs/{name}"


def with_digest(text: str, original: str) -> str:
    """The text as a name that every provider takes, ending in a digest of what it stands for."""
    digest = hashlib.sha256(original.encode(errors="surrogatepass")).hexdigest()[:6]
    return f"{re.sub(r'[^a-zA-Z0-9_-]', '_', text)[:57]}_{digest}"


def _listed(schema: Schema, keyword: str) -> list[Any]:
    return value if isinstance(value := schema.get(keyword), list) else []


def _in_todays_draft(schema: Schema) -> Schema:
    """Claude checks schemas against JSON Schema 2020-12, in which some older spellings are invalid."""
    new = {key: value for key, value in schema.items() if value is not None or key in ("default", "const")}
    if not isinstance(new.get("required", []), list):
        del new["required"]
    if isinstance(new.get("items"), list):
        new["prefixItems"] = new.pop("items")
        if "additionalItems" in new:
            new["items"] = new.pop("additionalItems")
    if new.get("type") == "array":
        new.setdefault("items", {})  # It allows anything, yet OpenAI refuses an array without it.
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(new.get(exclusive), bool) and new.pop(exclusive) and bound in new:
            new[exclusive] = new.pop(bound)
    return new
