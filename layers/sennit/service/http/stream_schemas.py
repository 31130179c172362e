"""The stream function's routes, for the OpenAPI document: the resolver does not serve them."""

from typing import Any

from sennit.service.protocols.ag_ui_requests import RunAgentInput

_SCHEMAS = "#/components/schemas/"
_POSITION = {"type": "string", "pattern": r"^[0-9]{1,6}\.[0-9]{1,9}$"}
_EVENT = {
    "description": "One server-sent event.",
    "type": "object",
    "required": ["id", "data"],
    "properties": {
        "id": _POSITION,
        "data": {
            "type": "string",
            "contentMediaType": "application/json",
            "contentSchema": {"type": "object", "required": ["type"]},
        },
    },
}


def add_streams(document: dict[str, Any]) -> None:
    served, schemas = document["paths"], document["components"]["schemas"]
    start, read = served["/v1/runs"]["post"], served["/v1/runs/{run_id}"]["get"]
    schemas["RunAgentInput"] = RunAgentInput.model_json_schema(ref_template=_SCHEMAS + "{model}")
    schemas |= schemas["RunAgentInput"].pop("$defs")
    thread = _streaming(start, "run_ag_ui", "Run an agent for an AG-UI front end") | {
        "parameters": [{"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}],
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": {"$ref": _SCHEMAS + "RunAgentInput"}}},
        },
    }
    served |= {
        "/v1/agents/{name}/ag-ui": {"post": thread},
        "/v1/runs/stream": {"post": _streaming(start, "stream_run", "Start a run, and stream its events")},
        "/v1/runs/{run_id}/events": {"get": _streaming(read, "follow_run", "Stream a run's events")},
    }


def _streaming(like: dict[str, Any], operation_id: str, summary: str) -> dict[str, Any]:
    events = {
        "description": "AG-UI events.",
        "content": {"text/event-stream": {"schema": _EVENT}},
    }
    refusals = {status: response for status, response in like["responses"].items() if int(status) >= 400}
    after = {
        "name": "Last-Event-ID",
        "in": "header",
        "description": "Send only what came after this event.",
        "schema": _POSITION,
    }
    return like | {
        "operationId": operation_id,
        "summary": summary,
        "parameters": [*like.get("parameters", ()), after],
        "responses": {"200": events, **refusals},
    }
