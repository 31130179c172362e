import json
from functools import partial, partialmethod, update_wrapper, wraps

import pytest
from pydantic import BaseModel

from sennit import Agent, redaction, tool

KEY = "sk-bound-7d1c55e0a9"


def find(customer: str, api_key: str, status: "str", limit: int = 5, **filters):
    """Finds orders.

    Args:
        customer: Whose orders.
        api_key: The shop's key,
            from the vault.
        status: Open or closed.
    """
    return [customer, api_key == KEY, status, limit, filters]


class Shop:
    @wraps(find, assigned=("__name__", "__doc__"))
    def search(self, customer: str, api_key: str, status: str, limit: int = 5, **filters):
        return find(customer, api_key, status, limit, **filters)

    del search.__wrapped__
    mine = partialmethod(search, "c-1", api_key=KEY)


def logged(function):
    return wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


@pytest.mark.parametrize(
    "bound",
    [
        tool(name="find")(partial(find, customer="c-1", api_key=KEY)),
        partial(find, "c-1", KEY),
        partial(partial(find, "c-1"), api_key=KEY),
        partial(update_wrapper(partial(find, api_key=KEY), find), customer="c-1"),
        partial(Shop().search, "c-1", api_key=KEY),
        Shop().mine,
        partial(tool(find), customer="c-1", api_key=KEY),
        partial(tool(partial(find, "c-1")), KEY),
        logged(partial(find, customer="c-1", api_key=KEY)),
    ],
    ids=lambda _: "",
)
def test_bound_arguments_are_hidden_and_fixed(call, bedrock, bound):
    status, text = call(bound, {"status": "open", "year": 2026})
    assert (status, json.loads(text)) == ("success", ["c-1", True, "open", 5, {"year": 2026}])
    spec = bedrock.requests[-1]["toolConfig"]["tools"][0]["toolSpec"]
    assert (spec["name"], spec["description"]) == ("find", "Finds orders.")
    assert spec["inputSchema"]["json"]["properties"] == {
        "status": {"type": "string", "description": "Open or closed."},
        "limit": {"type": "integer", "default": 5},
    }
    for name in ("customer", "api_key"):
        status, text = call(bound, {"status": "open", name: "c-2"})
        assert (status, f"{name}: unknown name" in text) == ("error", True)


def test_a_keyword_bound_into_kwargs_and_the_context_cannot_be_replaced(call):
    @tool(context=True)
    def search(*, tool_context, **filters):
        return filters

    bound = partial(search, tenant="t-1")
    assert call(bound, {"year": 1}) == ("success", '{"tenant": "t-1", "year": 1}')
    assert call(bound, {"tenant": "t-2"})[0] == call(bound, {"tool_context": {}})[0] == "error"


def test_a_partial_of_a_tool_keeps_its_options():
    inner = tool(name="orders", description="Looks.", idempotent=True, timeout=7)(find)
    assert Agent(tools=[partial(inner, "c-1")]).tool_names == ["orders"]
    outer = tool(timeout=9)(partial(inner, "c-1"))
    assert (outer.tool_spec["description"], outer.idempotent, outer.timeout) == ("Looks.", True, 9)


@pytest.mark.parametrize("entry", [":param str key: Hidden,\n    really.", "key : str\n    Hidden."])
def test_other_styles_of_docstring_lose_the_bound_entry(entry):
    def look(key, query): ...

    look.__doc__ = f"Looks.\n\n{entry}\n:param query: Shown."
    assert tool(partial(look, KEY)).tool_spec["description"] == "Looks.\n\n:param query: Shown."


def test_a_default_that_is_a_secret_is_used_but_not_shown(call, bedrock):
    secret = "sk-default-41b9e07c22"

    class Login(BaseModel):
        headers: dict[str, str] = {"Authorization": f"Bearer {secret}"}

    @tool
    def ping(login: Login | None = None, default: str = secret, tries: int = 2):
        return default == secret

    assert ping.tool_spec
    redaction.remember(secret)
    assert call(ping, {}) == ("success", "true")
    assert secret not in json.dumps(bedrock.requests)
    properties = ping.tool_spec["inputSchema"]["json"]["properties"]
    assert (properties["default"], properties["tries"]["default"]) == ({"type": "string"}, 2)
