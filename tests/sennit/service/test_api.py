import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sennit_cli.standins.bedrock import Failure, Reply, tool_use


def texts(messages):
    return [block["text"] for message in messages for block in message["content"] if "text" in block]


def test_a_question_is_answered_with_tools_and_stored(api):
    run = api.run("What's the weather in Haarlem?", agent="weather")

    assert (run["status"], run["stop_reason"], run["error"]) == ("completed", "end_turn", None)
    assert "Haarlem" in run["output"]["text"]
    assert list(run["metrics"]["tool_usage"]) == ["geocode", "get_weather"]
    assert run["metrics"]["total_cycles"] == 3
    assert run["usage"]["totalTokens"] > run["usage"]["outputTokens"] > 0
    assert run["created_at"] < run["ended_at"]
    assert api.get(f"/v1/runs/{run['id']}").json() == run
    messages = api.messages(run["session_id"])
    assert [message["role"] for message in messages] == ["user", "assistant"] * 3
    assert texts(messages)[-1] == run["output"]["text"]


def test_a_session_goes_on_with_its_history_and_its_agent(api):
    api.run("What's the weather in Haarlem?", agent="weather", session_id="trip:1@home")
    run = api.run("And tomorrow?", session_id="trip:1@home")

    assert (run["agent"], run["first_message"]) == ("weather", 6)
    assert "Haarlem" in run["output"]["text"]
    assert api.get("/v1/sessions/trip%3A1%40home").json()["title"] == "What's the weather in Haarlem?"


def test_text_in_any_script_survives_the_round_trip(api):
    text = 'Привет 你好 مرحبا हिन्दी 👩‍👩‍👧 "quoted" \\ \u2028 \x00 <b>'
    api.stack.bedrock.script.extend([Reply([tool_use("echo", {"text": text})]), text])

    run = api.run(text)

    assert run["output"]["text"] == text
    assert texts(api.messages(run["session_id"])) == [text, text]
    assert api.results(run) == [("success", text)]


def test_a_large_attachment_reaches_the_model_and_comes_back_whole(api):
    data = base64.b64encode(bytes(range(256)) * 12_000).decode()
    blocks = [{"text": "Look."}, {"image": {"format": "png", "source": {"bytes": data}}}]

    run = api.run(blocks)

    assert api.stack.bedrock.requests[-1]["messages"][0]["content"][:2] == blocks
    assert api.messages(run["session_id"])[0]["content"] == blocks


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"input": "hi', 400, "not valid JSON"),
        (b'{"input": "\\ud83d"}', 400, "not valid JSON"),
        (b"[]", 400, "must be a JSON object"),
        (b"", 422, "required"),
        ({}, 422, "input: Field required"),
        ({"input": " \n"}, 422, "input: the prompt is blank"),
        ({"input": []}, 422, "input:"),
        ({"input": 7}, 422, "input:"),
        ({"input": [{"toolResult": {}}]}, 422, "toolResult: unknown field"),
        ({"input": [{"image": {"format": "png", "source": {"bytes": "%%"}}}]}, 422, "base64"),
        ({"input": [{"image": {"format": "png", "source": {"s3Location": {}}}}]}, 422, "unknown field"),
        ({"input": "hi", "sesion_id": "a"}, 422, "sesion_id: unknown field"),
        ({"input": "hi", "agent": "nobody"}, 422, "The agents are: plain, weather, broken"),
        ({"input": "hi", "session_id": "../x"}, 422, "session_id: use 1 to 128"),
        ({"input": "hi", "session_id": "x" * 2000}, 422, "session_id: use 1 to 128"),
        ({"input": "hi", "session_id": "x\n"}, 422, "session_id: use 1 to 128"),
        ({"input": "x" * 5_000_001}, 413, "The limit is 5,000,000"),
        (b'{"input":' + b"[" * 64 + b"]" * 64 + b"}", 400, "deeper than 64"),
        (b'{"input":' + b"[" * 100_000, 400, "deeper than 64"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_is_refused_with_its_cause_and_nothing_is_stored(api, body, status, cause):
    calls = []

    def note(request, proceed):
        if request.pid in api.stack.processes("api"):
            calls.append(request.operation)
        return proceed()

    api.stack.aws.intercept = note

    reply = api.request("POST", "/v1/runs", data=body if isinstance(body, bytes) else json.dumps(body))

    assert (reply.status_code, reply.headers["Content-Type"]) == (status, "application/problem+json")
    assert reply.json()["status"] == status
    assert cause in reply.json()["detail"]
    assert not {"TransactWriteItems", "PutObject", "SendMessage"} & set(calls)


def test_json_is_read_whatever_its_content_type_says(api):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert api.request("POST", "/v1/runs", form, data='\ufeff{"input": "hi"}'.encode()).status_code == 200


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/v1/nothing", 404),
        ("/v1/runs/" + "x" * 3000, 404),
        ("/v1/sessions/" + "x" * 2000 + "/messages", 422),
        ("/v1/sessions/..%2Fx/messages", 422),
        ("/v1/sessions?cursor=%23", 422),
        ("/v1/runs?limit=0", 422),
    ],
    ids=lambda value: str(value)[:30],
)
def test_odd_paths_and_parameters_get_a_problem_document(api, path, status):
    reply = api.get(path)
    assert (reply.status_code, reply.json()["status"]) == (status, status)


def test_another_callers_ids_are_not_found(api):
    run = api.run("my private words", session_id="shared-name")
    other = api.other()

    assert other.get(f"/v1/runs/{run['id']}").status_code == 404
    assert other.get("/v1/sessions/shared-name/messages").status_code == 404
    assert other.request("DELETE", "/v1/sessions/shared-name").status_code == 404
    assert other.get("/v1/runs").json() == other.get("/v1/sessions").json() == {"items": [], "next": None}
    other.run("hello", session_id="shared-name")
    assert "my private words" not in json.dumps(api.stack.bedrock.requests[-1])
    assert len(api.messages("shared-name")) == 2


def test_a_role_is_one_caller_but_identity_centre_sessions_are_people(api):
    def reads(first, second):
        run = api.other(f"arn:aws:sts::123456789012:assumed-role/{first}").run("hi")
        return api.other(f"arn:aws:sts::123456789012:assumed-role/{second}").get(f"/v1/runs/{run['id']}").ok

    assert reads("backend/i-1", "backend/i-2")
    assert not reads("AWSReservedSSO_Dev_1/one", "AWSReservedSSO_Dev_1/two")


def test_lists_are_paged(api):
    runs = [api.run(f"question {n}", session_id=f"s{n % 3}") for n in range(5)]

    def ids(path, **params):
        return [[item["id"] for item in page] for page in api.pages(path, limit=2, **params)]

    newest_first = [run["id"] for run in reversed(runs)]
    assert ids("/v1/runs") == [newest_first[:2], newest_first[2:4], newest_first[4:]]
    assert ids("/v1/sessions") == [["s1", "s0"], ["s2"]]
    assert ids("/v1/runs", session_id="s0") == [[runs[3]["id"], runs[0]["id"]]]
    assert [len(page) for page in api.pages("/v1/sessions/s0/messages", limit=3)] == [3, 1]
    assert texts(api.get("/v1/sessions/s0/messages", start=2).json()["items"])[0] == "question 3"


def test_deleting_a_session_removes_its_messages_runs_and_bodies(api):
    run = api.run("forget-me " * 20_000, session_id="to-forget")
    assert sum("forget" in text for text in api.stored()) > 3

    assert api.request("DELETE", "/v1/sessions/to-forget").status_code == 204

    assert [text[:80] for text in api.stored() if "forget" in text or run["id"] in text] == []
    assert api.get("/v1/sessions/to-forget/messages").status_code == 404
    assert api.run("hi", session_id="to-forget")["first_message"] == 0


def test_a_busy_session_queues_rejects_and_bounds(api):
    release = threading.Event()
    api.stack.bedrock.script.append(lambda request: release.wait(30) and "first")
    reply = api.post("/v1/runs", input="0", session_id="busy", background=True)
    try:
        first = reply.json()
        assert (reply.status_code, first["status"]) == (202, "queued")
        assert reply.headers["Location"].endswith(f"/v1/runs/{first['id']}")
        rejected = api.post("/v1/runs", input="no", session_id="busy", if_busy="reject")
        assert (rejected.status_code, rejected.json()["run_id"]) == (409, first["id"])
        waiting = [api.run(str(n), session_id="busy", background=True) for n in range(1, 6)]
        full = api.post("/v1/runs", input="no", session_id="busy")
        assert (full.status_code, "Retry-After" in full.headers) == (429, True)
        assert api.request("DELETE", "/v1/sessions/busy").status_code == 409
    finally:
        release.set()

    assert api.settled(waiting[-1])["status"] == "completed"
    assert texts(api.messages("busy"))[::2] == list("012345")


def test_concurrent_messages_are_neither_lost_nor_interleaved(api):
    with ThreadPoolExecutor(5) as pool:
        runs = list(pool.map(lambda n: api.run(f'/tool echo {{"text": "n{n}"}}', session_id="one"), range(5)))

    messages = api.messages("one")
    assert len(messages) == 20
    for n, run in enumerate(map(api.settled, runs)):
        assert all(
            f"n{n}" in json.dumps(m) for m in messages[run["first_message"] : run["first_message"] + 4]
        )


def test_a_failed_run_is_a_502_that_names_it_and_leaves_the_session_usable(api):
    api.stack.bedrock.script.append(Failure(403, "AccessDeniedException", "Not for you."))

    reply = api.post("/v1/runs", input="hello", session_id="again")

    assert reply.status_code == 502
    assert "claude-sonnet-4-6" in reply.json()["detail"]
    failed = api.get(f"/v1/runs/{reply.json()['run_id']}").json()
    assert (failed["status"], failed["error"]["type"]) == ("failed", "ModelError")
    api.run("hello", session_id="again")
    assert texts(api.messages("again")).count("hello") == 1


def test_a_process_with_a_stray_tool_thread_serves_no_one_else(api):
    run = api.run("/tool hang {}\n/tool pid {}")

    (status, text), (_, pid) = api.results(run)
    assert (status, "timed out" in text) == ("error", True)
    api.until(lambda: int(pid) not in api.stack.processes("worker"))


def test_agents_are_listed_with_their_tools(api):
    plain, weather, _ = api.get("/v1/agents").json()["items"]

    assert (plain["name"], plain["description"], plain["tools"][0]) == ("plain", "For tests.", "echo")
    assert "get_alerts" in weather["tools"]


def test_the_openapi_file_is_what_the_api_serves(api):
    served = api.get("/v1/openapi.json").json()

    assert "input" in served["components"]["schemas"]["RunRequest"]["required"]
    file = Path(__file__).parents[3] / "docs" / "reference" / "openapi.json"
    assert json.loads(file.read_text()) == served, (
        "Run: .venv/bin/python -m sennit.service.http > docs/reference/openapi.json"
    )
