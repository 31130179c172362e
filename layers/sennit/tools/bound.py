"""`functools.partial` as a tool: the arguments that it binds are the program's, and not the model's."""

import inspect
import re
from collections.abc import Callable
from functools import partial
from inspect import Parameter
from typing import Any


def layers_of(function: Callable[..., Any]) -> list[Callable[..., Any]]:
    """A callable, and then each one that it wraps as a partial or a decorator."""
    layers = [function]
    while True:
        last = layers[-1]
        inner = last.func if isinstance(last, partial) else getattr(last, "__wrapped__", None)
        if inner is None or any(inner is layer for layer in layers):
            return layers
        layers.append(inner)


def open_signature(function: Callable[..., Any]) -> tuple[inspect.Signature, set[str]]:
    """The parameters that are left to fill, and the names that partials have bound."""
    binder = next((layer for layer in layers_of(function) if isinstance(layer, partial)), None)
    if binder is None:
        return inspect.signature(function), set()
    signature, fixed = open_signature(binder.func)
    by_position = signature.bind_partial(*binder.args).arguments
    left, keyword_only = [], False
    for name, parameter in signature.parameters.items():
        if parameter.kind is Parameter.VAR_KEYWORD:
            left.append(parameter)
        elif name in by_position or name in binder.keywords:
            fixed.add(name)
            keyword_only = keyword_only or name not in by_position
        elif parameter.kind is not Parameter.VAR_POSITIONAL:
            left.append(parameter.replace(kind=Parameter.KEYWORD_ONLY) if keyword_only else parameter)
    return signature.replace(parameters=left), fixed | binder.keywords.keys()


def docstring_of(function: Callable[..., Any]) -> str:
    """The docstring of the function inside any partials and decorators, not that of the class `partial`."""
    own = (layer for layer in layers_of(function) if layer.__doc__ != partial.__doc__)
    return inspect.getdoc(next(own)) or ""


def without_entries(docstring: str, names: set[str]) -> str:
    """A docstring without the entries for these parameters, in Google's, NumPy's or Sphinx's style."""
    for name in map(re.escape, names):
        entry = rf"(?::(?:param|type) (?:[^:\n]+ )?{name}|{name}(?: \(.*\))? ?):"
        docstring = re.sub(rf"(?m)^([ \t]*){entry}.*\n?(?:\1[ \t]+.*\n?)*", "", docstring)
    return docstring
