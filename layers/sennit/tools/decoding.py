"""Models often send an object or a list as JSON in a string. It is decoded where the schema leaves no doubt."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]
ALTERNATIVES = ("anyOf", "oneOf", "allOf")


def decoded(value: Any, schema: Schema) -> Any:
    """A tool's input with each such string decoded. A string stays wherever the schema allows one."""
    return _decoded(value, [schema], schema)


def referred(reference: Any, root: Schema) -> Any:
    """What a `$ref` points at within its own schema, or None."""
    if not (isinstance(reference, str) and reference.partition("/")[0] == "#"):
        return None
    part: Any = root
    for step in unquote(reference).split("/")[1:]:
        steps = {str(i): item for i, item in enumerate(part)} if isinstance(part, list) else part
        part = steps.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(steps, dict) else None
    return part


def _decoded(value: Any, schemas: list[Any], root: Schema) -> Any:
    if not (schemas and isinstance(value, str | list | dict)):
        return value
    seen: set[int] = set()
    forms = [form for schema in schemas for form in _forms(schema, root, seen)]
    if isinstance(value, str):
        value = _parsed(value, {kind for form in forms for kind in _kinds(form)})
    if type(value) is dict:
        return {key: _decoded(item, list(_of_key(key, forms)), root) for key, item in value.items()}
    if type(value) is list:
        return [_decoded(item, list(_of_item(i, forms)), root) for i, item in enumerate(value)]
    return value


def _forms(schema: Any, root: Schema, seen: set[int]) -> Iterator[Schema]:
    """The schema, and all that it refers to or offers as alternatives."""
    if schema is True:
        yield {}
    elif isinstance(schema, dict) and id(schema) not in seen:
        seen.add(id(schema))
        yield schema
        yield from _forms(referred(schema.get("$ref"), root), root, seen)
        for keyword in ALTERNATIVES:
            for each in schema[keyword] if isinstance(schema.get(keyword), list) else ():
                yield from _forms(each, root, seen)


def _kinds(form: Schema) -> list[str]:
    if kinds := form.get("type"):
        return [str(kind) for kind in kinds] if isinstance(kinds, list) else [str(kinds)]
    if "properties" in form or "items" in form:
        return ["object" if "properties" in form else "array"]
    return [] if form.keys() & {"$ref", "required", *ALTERNATIVES} else ["string"]


def _parsed(text: str, kinds: set[str]) -> Any:
    if "string" in kinds or not kinds & {"object", "array"}:
        return text
    from pydantic_core import from_json

    value: Any = text
    try:
        while isinstance(value, str):  # Some models encode twice.
            value = from_json(value, allow_inf_nan=False)
    except (ValueError, TypeError):
        return text
    return value if {dict: "object", list: "array", type(None): "null"}.get(type(value)) in kinds else text


def _of_key(key: str, forms: list[Schema]) -> Iterator[Any]:
    for form in forms:
        if isinstance(named := form.get("properties"), dict) and key in named:
            yield named[key]
            continue
        if isinstance(patterned := form.get("patternProperties"), dict):
            yield from patterned.values()
        if "additionalProperties" in form:
            yield form["additionalProperties"]


def _of_item(index: int, forms: list[Schema]) -> Iterator[Any]:
    for form in forms:
        first = form.get("prefixItems", form.get("items"))
        if isinstance(first, list) and index < len(first):
            yield first[index]
        elif "items" in form:
            yield form["items"]
