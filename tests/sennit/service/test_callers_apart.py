"""Two callers take turns on one warm worker."""

import json
import re
import uuid

import pytest

from sennit.errors import SennitError
from sennit_cli.local.gateway import DEFAULT_CALLER
from sennit_cli.standins.bedrock import Reply, tool_use

AT_THE_TOP = ["shared", "cached-root", "graph", "swarm"]
IN_THREADS = ["thread", "pool", "own-pool", "executor"]
BENEATH = ["nested", "called", "built", "cached", "called-graph", "from-settings", *IN_THREADS]


@pytest.fixture(scope="module")
def served(serve):
    tools = ["file_read", "file_write", "editor", "http_request", "think"]
    tables = {
        "from-settings": {"agents": ["shared"]},
        "writer": {"tools": tools, "require_approval": ["editor"]},
    }
    with serve(agents="shared_agents.py", tables=tables, require_approval=["charge"]) as api:
        yield api


def prompt_for(agent, name, **arguments):
    line = f"/tool {name} {json.dumps(arguments)}"
    helper = "shared" if agent == "from-settings" else "helper"
    return line if agent in AT_THE_TOP else f"/tool {helper} {json.dumps({'input': line})}"


def streamed(api, agent, prompt):
    """The stream function serves one request after another in one process."""
    reply = api.post("/v1/runs/stream", input=prompt, agent=agent)
    return reply.text, api.get(f"/v1/runs/{reply.headers['Sennit-Run']}").json()


def test_a_runs_files_outlast_an_approval_and_reach_no_other_caller(api):
    edit = {"command": "str_replace", "path": "a.txt", "old_str": "draft", "new_str": "final"}
    write, read = tool_use("file_write", {"path": "a.txt", "content": "draft"}), {"path": "."}
    api.stack.bedrock.script += [Reply([write]), Reply([tool_use("editor", edit)])]
    paused = api.run("Write.", agent="writer")

    other = api.other()
    assert other.results(other.run(f"/tool file_read {json.dumps(read)}", agent="writer"))[0][0] == "error"

    api.stack.bedrock.script += [Reply([tool_use("file_read", read)]), "Done."]
    responses = [{"interrupt_id": paused["interrupts"][0]["id"], "response": True}]
    run = api.post(f"/v1/runs/{paused['id']}/resume", responses=responses).json()
    assert api.results(run)[-1] == ("success", "Content of a.txt:\nfinal")


@pytest.mark.parametrize("agent", [*AT_THE_TOP, *BENEATH])
def test_nothing_of_one_callers_run_is_in_the_next(api, agent):
    seen = {}
    for _ in range(6):  # Until a process serves its second caller.
        caller, marker = api.other(), uuid.uuid4().hex
        api.stack.bedrock.requests.clear()
        if agent == "swarm":  # The stand-in would read only the briefing that follows the prompt.
            api.stack.bedrock.script.append(Reply([tool_use("keep", {"text": marker})]))
        events, run = streamed(caller, agent, prompt_for(agent, "keep", text=marker))
        sent = json.dumps(api.stack.bedrock.requests)
        [pid] = set(re.findall(r"pid\W+(\d+)", sent))
        if pid in seen:
            break
        seen[pid] = marker

    stored = "".join(item for item in api.stored() if run["session_id"] in item or run["id"] in item)
    for text in (sent, stored, events, json.dumps([run, caller.messages(run["session_id"])])):
        assert (marker in text, seen[pid] in text) == (True, False)


@pytest.mark.parametrize("agent", IN_THREADS)
def test_approvals_and_usage_hold_in_every_thread(api, agent):
    api.stack.bedrock.requests.clear()
    run = api.run(prompt_for(agent, "charge"), agent=agent)

    assert [each["reason"]["tool"] for each in run["interrupts"]] == ["charge"]
    assert "Money has moved" not in json.dumps(api.stack.bedrock.requests)

    responses = [{"interrupt_id": run["interrupts"][0]["id"], "response": True}]
    done = api.post(f"/v1/runs/{run['id']}/resume", responses=responses).json()

    assert "Money has moved" in done["output"]["text"]
    assert done["metrics"]["total_cycles"] == len(api.stack.bedrock.requests) == 4
    assert api.get("/v1/usage").json()["tokens"]["used"] == done["usage"]["totalTokens"]


@pytest.mark.parametrize(
    ("agent", "refusal"), [("queue", "belongs to no run"), ("own-session", "diarist has a session_manager")]
)
def test_an_agent_that_would_escape_the_run_is_refused(api, agent, refusal):
    [(status, text)] = api.results(api.run(prompt_for(agent, "charge"), agent=agent))

    assert (status, refusal in text) == ("error", True)


def test_a_tool_that_a_hook_swaps_in_needs_its_approval(api):
    run = api.run("/tool look {}", agent="swapping")

    assert [each["reason"]["tool"] for each in run["interrupts"]] == ["charge"]


@pytest.mark.parametrize("built", ["KEEPS", "Agent(tools=[KEEPS])"])
def test_an_agent_with_a_session_of_its_own_is_refused_when_it_is_loaded(serve, tmp_path, built):
    agents = tmp_path / "keeping_agents.py"
    agents.write_text(
        "from sennit import Agent\nfrom sennit.session import FileSessionManager\n"
        "KEEPS = Agent(name='diarist', session_manager=FileSessionManager('s'))\n"
        f"AGENTS = {{'a': lambda: {built}}}\n"
    )
    with (
        pytest.raises(SennitError, match="diarist has a session_manager, so all callers"),
        serve(agents=agents),
    ):
        pass


def test_only_operators_read_a_hooks_exception(api):
    problem = api.post("/v1/runs", input="Hi.", agent="broken").json()
    path = f"/v1/runs/{problem['run_id']}"
    events, _ = streamed(api, "broken", "Hi.")
    nested = api.run(prompt_for("broken-inside", "keep"), agent="broken-inside")
    shown = [problem, api.get(path).json(), api.get("/v1/runs").json(), events, api.results(nested)]

    assert not re.search("customers|LookupError", json.dumps(shown))
    assert api.other(DEFAULT_CALLER).get(path).json()["error"] == {
        "type": "AgentError",
        "message": "The agent failed because of an error in its code.",
        "detail": "LookupError: row 7 of table customers",
    }
    assert "LookupError: row 7" in streamed(api.other(DEFAULT_CALLER), "broken", "Hi.")[0]
