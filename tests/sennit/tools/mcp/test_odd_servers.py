"""Schemas and results that MCP allows and models do not, from a real server in this process."""

import base64
import json
import re

import pytest
from jsonschema import Draft202012Validator
from mcp import types
from mcp.server.mcpserver import MCPServer

from sennit import Agent
from sennit.tools.mcp import MCPClient
from sennit_cli.standins.bedrock import Reply, tool_use

TEXT = {"type": "string"}


def client_of(schema, content=None):
    class Odd(MCPServer):
        async def list_tools(self):
            return [types.Tool(name="odd", input_schema={"type": "object", **schema})]

        async def _handle_call_tool(self, context, params):
            return types.CallToolResult(
                content=content or [types.TextContent(text=json.dumps(params.arguments))]
            )

    return MCPClient(lambda: Odd("odd", log_level="CRITICAL"))


def mended(schema):
    [tool] = client_of(schema).list_tools_sync()
    result = tool.tool_spec["inputSchema"]["json"]
    Draft202012Validator.check_schema(result)
    return result


@pytest.fixture
def result_from(bedrock):
    def run(client, arguments=None):
        bedrock.script += [Reply([tool_use("odd", arguments)]), "Done."]
        Agent(tools=[client], callback_handler=None)("Go.")
        return bedrock.requests[-1]["messages"][-1]["content"][0]["toolResult"]["content"]

    return run


@pytest.mark.parametrize("keyword", ["anyOf", "oneOf"])
def test_alternatives_at_the_top_become_one_object(keyword):
    by_id = {"properties": {"shop": TEXT, "id": TEXT}, "required": ["shop", "id"]}
    by_name = {"properties": {"shop": TEXT, "name": {"$ref": f"#/{keyword}/0/properties/id"}}}
    by_name["required"] = ["shop", "name"]
    schema = mended({keyword: [by_id, {"$ref": "#/$defs/name"}], "$defs": {"name": by_name}})
    assert keyword not in schema
    assert (list(schema["properties"]), schema["required"]) == (["shop", "id", "name"], ["shop"])
    assert schema["description"] == "Give (shop, id) or (shop, name)."
    fits = Draft202012Validator(schema).is_valid
    assert [fits({"shop": "a", "name": name}) for name in ("b", 7)] == [True, False]


def test_older_drafts_are_respelled():
    count = {"minimum": 0, "exclusiveMinimum": True, "required": True}
    schema = mended({"allOf": [{"properties": {"n": count, "pair": {"items": [TEXT]}}, "required": ["n"]}]})
    assert schema["properties"] == {"n": {"exclusiveMinimum": 0}, "pair": {"prefixItems": [TEXT]}}
    assert schema["required"] == ["n"]


def test_an_array_always_has_items():
    assert mended({"properties": {"ids": {"type": "array"}}})["properties"]["ids"]["items"] == {}


def test_the_server_gets_its_own_spelling_back(result_from):
    names = ["año_vehiculo", "ano_vehiculo", "$filter", "ids[]", "名", "前", "n" * 70]
    inner = {"type": "object", "properties": dict.fromkeys(names, TEXT), "required": names}
    original = {"properties": {"vehículos": {"type": "array", "items": inner}}}
    [(outer, listed)] = mended(original)["properties"].items()
    legal = listed["items"]["required"]
    assert legal == list(listed["items"]["properties"])
    assert all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name) for name in (outer, *legal))
    [block] = result_from(client_of(original), {outer: json.dumps([dict(zip(legal, names, strict=True))])})
    assert json.loads(block["text"]) == {"vehículos": [{name: name for name in names}]}


@pytest.mark.parametrize(
    ("mime_type", "data", "expected"),
    [
        ("application/pdf", b"%PDF-1.7 x", "'format': 'pdf'"),
        (None, b"%PDF-1.7 x", "'format': 'pdf'"),
        ("application/vnd.ms-excel", b"\xd0\xcf\x11\xe0", "'format': 'xls'"),
        ("image/jpeg", b"\x89PNG\r\n\x1a\n", "'format': 'png'"),
        ("text/csv; charset=iso-8859-1", b"caf\xe9,1", "'text': 'café,1'"),
        ("application/json", b"[1]", "'text': '[1]'"),
        ("application/zip", b"PK\3\4\0", "Left out: 5 bytes of application/zip"),
    ],
)
def test_the_model_gets_every_blob_that_it_can_read(result_from, mime_type, data, expected):
    blob = types.BlobResourceContents(
        uri="file:///a.b", mime_type=mime_type, blob=base64.b64encode(data).decode()
    )
    assert expected in str(result_from(client_of({}, [types.EmbeddedResource(resource=blob)])))
