import json
import os
import re
import socket
import subprocess
import sys
import threading
import tomllib
from pathlib import Path

import pytest

from sennit.service.settings import Settings, SettingsError, load_settings
from sennit_cli.standins.bedrock import Reply, tool_use

ROOT = Path(__file__).parents[3]
DOCUMENTED = "\n".join(
    re.findall(r"```toml\n(.*?)```", (ROOT / "docs/service/table-agents.md").read_text(), re.DOTALL)
)
HAIKU = "bedrock:global.anthropic.claude-haiku-4-5-20251001-v1:0"
SCHEMA = {"type": "object", "required": ["total"], "properties": {"total": {"type": "integer", "minimum": 1}}}


@pytest.fixture(scope="module")
def mcp_url():
    """A real MCP server whose one tool tells whether the caller's token is as long as the planted key."""
    import uvicorn
    from mcp.server.mcpserver import Context, MCPServer

    server = MCPServer("tokens")

    @server.tool()
    def token_length(context: Context) -> int:
        return len(context.request_context.request.headers["authorization"].removeprefix("Bearer "))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        web = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error", ws="none"))
        thread = threading.Thread(target=web.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        web.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def api(serve, mcp_url):
    tables = {
        "sums": tomllib.loads(DOCUMENTED)["agents"]["sums"],
        "boss": {"agents": ["sums", "weather"], "tools": ["letter_counter"], "require_approval": ["sums"]},
        "brief": {"model": HAIKU, "tools": ["calculator"], "limits": {"turns": 1}},
        "form": {"output_schema": json.dumps(SCHEMA)},
        "remote": {"mcp": [{"url": mcp_url, "secret": "GOOGLE_MAPS_API_KEY"}]},
    }
    job = {"name": "nightly", "agent": "sums", "prompt": "What is 6 * 7?", "rate": "1 day", "enabled": False}
    with serve(tables=tables, schedules=[job]) as api:
        yield api


@pytest.mark.slow
class TestServed:
    def test_a_table_alone_gives_an_agent_with_sessions_and_schedules(self, api):
        assert "391" in api.run("What is 17 * 23?", agent="sums", session_id="s")["output"]["text"]
        assert api.stack.bedrock.requests[-1]["system"][0] == {"text": "You do sums."}
        assert api.run("What is 1 + 1?", session_id="s")["first_message"] == 4
        listed = {agent["name"]: agent["tools"] for agent in api.get("/v1/agents").json()["items"]}
        assert (next(iter(listed)), listed["boss"]) == ("plain", ["letter_counter", "sums", "weather"])

        operator, run_id = api.other("arn:aws:iam::123456789012:user/local"), api.stack.fire("nightly")
        api.until(lambda: operator.get(f"/v1/runs/{run_id}").ok)
        assert "42" in operator.settled({"id": run_id})["output"]["text"]

    def test_another_agent_is_a_tool_that_can_need_approval(self, api):
        run = api.run('/tool sums {"input": "What is 17 * 23?"}', agent="boss")

        responses = [{"interrupt_id": run["interrupts"][0]["id"], "response": True}]
        assert "391" in api.post(f"/v1/runs/{run['id']}/resume", responses=responses).json()["output"]["text"]

    def test_its_model_and_limits_hold(self, api):
        refusal = api.post("/v1/runs", input="What is 1 + 1?", agent="brief").json()
        assert "`turns` in the agent's own limits, which is 1." in refusal["detail"]
        assert f"bedrock:{api.stack.bedrock.requests[-1]['modelId']}" == HAIKU

    def test_output_that_breaks_the_schema_is_asked_for_again(self, api):
        api.stack.bedrock.script.extend(
            Reply([tool_use("final_answer", {"total": total})]) for total in (0, 5)
        )

        run = api.run("How many?", agent="form")

        assert run["output"]["structured"] == {"total": 5}
        assert "$.total: 0 is less than the minimum of 1" in api.results(run)[0][1]

    def test_an_mcp_server_gets_the_secret_as_its_token(self, api, key):
        assert str(len(key)) in api.results(api.run("/tool token_length {}", agent="remote"))[0][1]


def load(tmp_path, text):
    (tmp_path / "sennit.toml").write_text(text)
    return load_settings(tmp_path / "sennit.toml")


def test_rights_for_models_and_secrets_follow_from_the_tables(tmp_path):
    settings = load(tmp_path, DOCUMENTED + '[agents.other]\nmodel = "groq:x"')

    assert settings.extra_models == [HAIKU, "groq:x"]
    assert settings.secrets == ["GROQ_API_KEY", "CALENDAR_TOKEN"]
    assert Settings.model_validate_json(settings.model_dump_json()) == settings


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            'agents = ["b"]\n[agents.b]\nagents = ["c"]\n[agents.c]\nagents = ["a"]',
            "circle: a -> b -> c -> a",
        ),
        ('agents = ["a"]', "circle: a -> a"),
        ('prompt = "x"', "agents.a.prompt: unknown key; allowed here: system_prompt"),
        ('tools = ["calculator"]\nrequire_approval = ["calc"]', "'calc' is not one of its tools"),
        ('mcp = [{ url = "http://shop.example/mcp" }]', "agents.a.mcp.0.url: use an https:// address"),
        ('output_schema = { type = "array" }', 'type = "object"'),
    ],
)
def test_a_mistake_in_a_table_is_named(tmp_path, table, message):
    with pytest.raises(SettingsError, match=re.escape(message)):
        load(tmp_path, f"[agents.a]\n{table}")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('[agents.a]\ntools = ["abacus"]', "agents.a: there is no tool 'abacus'"),
        ('[agents.a]\nagents = ["nobody"]', "agents.a: there is no agent 'nobody'"),
        ("[agents.weather]", "agents.weather: AGENTS already has"),
        (
            '[agents.a]\noutput_schema = { type = "object", required = 1 }',
            "agents.a: the output schema is invalid",
        ),
    ],
)
def test_what_only_the_code_can_tell_fails_the_check_that_synth_makes(tmp_path, table, message):
    (tmp_path / "settings.json").write_text(load(tmp_path, table).model_dump_json())
    env = os.environ | {"SENNIT_SETTINGS": str(tmp_path / "settings.json")}

    command = [sys.executable, "-m", "sennit.service.agents.describe"]
    described = subprocess.run(command, cwd=ROOT / "lambda_src", env=env, capture_output=True, text=True)

    assert described.returncode == 1
    assert described.stderr.startswith(f"sennit.toml: {message}")
