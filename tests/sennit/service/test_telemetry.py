import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote_plus

import pytest

from sennit_cli.local.gateway import DEFAULT_CALLER
from sennit_cli.standins.bedrock import Failure


def trace(api, run):
    """Each subsegment's path from the run down, as the tracer sent them."""

    def sent():
        segments = {s["id"]: s for s in list(api.stack.segments) if s["trace_id"] == run["trace_id"]}
        return any(s["name"] == "run" for s in segments.values()) and segments

    segments = api.until(sent)

    def path(segment):
        parent = segments.get(segment["parent_id"])
        return f"{path(parent)} > {segment['name']}" if parent else segment["name"]

    return {path(segment): segment for segment in segments.values()}


def everything_but_the_store(api, run):
    api.until(
        lambda: any(
            line.get("run_id") == run["id"] and line["message"] == "run ended" for line in api.logged()
        )
    )
    trace(api, run)
    return "\n".join(api.stack.logs) + json.dumps(api.stack.segments)


def test_each_cycle_has_its_model_and_tools_beneath_it(api):
    run = api.run(
        '/tool traced {}\n/tool delegate {"task": "/tool echo {\\"text\\": \\"a\\"}"}\n/tool echo {}'
    )

    found = trace(api, run)

    cycle, inner = "run > agent plain > cycle 1", "run > agent plain > cycle 1 > tool delegate > agent inner"
    assert set(found) == {
        *("run", "run > agent plain", "run > agent plain > cycle 2", "run > agent plain > cycle 2 > model"),
        *(cycle, f"{cycle} > model", f"{cycle} > tool echo", f"{cycle} > tool delegate"),
        *(f"{cycle} > tool traced", f"{cycle} > tool traced > own work"),
        *(inner, f"{inner} > cycle 1", f"{inner} > cycle 1 > model", f"{inner} > cycle 1 > tool echo"),
        *(f"{inner} > cycle 2", f"{inner} > cycle 2 > model"),
    }
    assert found["run"]["annotations"]["run_id"] == run["id"]
    assert found[f"{cycle} > model"]["annotations"]["outputTokens"] > 0
    assert found[f"{cycle} > tool echo"]["error"] is True
    assert all(s["type"] == "subsegment" and s["end_time"] >= s["start_time"] for s in found.values())


def test_logs_name_the_run_and_metrics_count_it(api):
    seen = len(api.logged())
    api.stack.bedrock.script.append(Failure(429, "ThrottlingException", "Slow down."))
    run = api.run('/tool echo {"text": "a"}')

    emf = api.until(lambda: [line for line in api.logged()[seen:] if "ModelThrottles" in line])[0]

    lines = [line for line in api.logged() if line.get("run_id") == run["id"]]
    steps = ["run started", "model call", "model call", "tool call", "model call", "run ended"]
    assert [line["message"] for line in lines] == steps
    assert {line["session_id"] for line in lines} == {run["session_id"]}
    assert emf["_aws"]["CloudWatchMetrics"][0]["Namespace"] == "Sennit"
    assert (emf["ToolCalls"], emf["ModelThrottles"]) == ([1], [1])
    assert api.until(lambda: [line for line in api.logged()[seen:] if "RunsCompleted" in line])
    assert sum(emf["OutputTokens"]) == run["usage"]["outputTokens"]


def test_no_prompt_or_result_is_logged_or_traced(api):
    run = api.run(
        '/tool echo {"text": "confidential"}\n/tool delegate {"task": "confidential"}\n/tool confidential {}'
    )
    problem = api.post("/v1/runs", input="confidential", agent="broken").json()
    failed = api.other(DEFAULT_CALLER).get(f"/v1/runs/{problem['run_id']}").json()

    assert "confidential" in run["output"]["text"]
    assert "confidential" in failed["error"]["detail"]
    assert "confidential" not in everything_but_the_store(api, run) + everything_but_the_store(api, failed)


def assert_nowhere(api, run, key):
    seen = [everything_but_the_store(api, run), *api.stored(), json.dumps([run, api.stack.bedrock.requests])]
    assert [text for text in seen if key in text or quote_plus(key) in text] == []


@pytest.mark.parametrize("how", ["return", "raise", "request"])
def test_a_careless_tool_cannot_leak_a_key(api, key, how):
    run = api.run(f'/tool careless {{"how": "{how}"}}')

    assert "[redacted]" in api.results(run)[0][1]
    assert_nowhere(api, run, key)
    assert "printing [redacted]" in api.stack.logs


def test_the_key_goes_to_google_and_nowhere_else(api, key):
    run = api.run("What's the weather in Haarlem?", agent="weather")

    assert key in repr(api.stack.google.requests)
    assert_nowhere(api, run, key)


def test_the_key_stays_hidden_when_google_is_unreachable(serve, key):
    with serve(env={"GOOGLE_MAPS_ENDPOINT": "http://127.0.0.1:9"}) as api:
        run = api.run("What's the weather in Haarlem?", agent="weather")

        assert api.results(run)[0][0] == "error"
        assert_nowhere(api, run, key)


@pytest.mark.parametrize(
    ("name", "fix"), [("UNSET_KEY", "sennit secret set UNSET_KEY"), ("OTHER", "to `secrets` in sennit.toml")]
)
def test_a_missing_key_names_its_fix(api, name, fix):
    assert fix in api.results(api.run(f'/tool read_secret {{"name": "{name}"}}'))[0][1]


ONE_RUN = """
import json, types
from handlers.stream import handler
identity = {"identity": {"userArn": "arn:aws:iam::123456789012:user/untraced"}}
body = json.dumps({"input": '/tool echo {"text": "a"}'})
event = {"httpMethod": "POST", "path": "/v1/runs/stream", "body": body, "requestContext": identity}
print(b"".join(handler(event, types.SimpleNamespace(get_remaining_time_in_millis=lambda: 900_000))))
"""


@pytest.mark.parametrize(
    "variables",
    [
        {"_X_AMZN_TRACE_ID": f"Root=1-00000001-{'a' * 24};Parent={'b' * 16};Sampled=0"},
        {"POWERTOOLS_TRACE_DISABLED": "true"},
    ],
    ids=["not sampled", "tracer off"],
)
def test_a_run_completes_without_a_trace(api, variables):
    printed = subprocess.check_output(
        [sys.executable, "-c", ONE_RUN],
        env=api.stack.environment("stream") | variables,
        cwd=Path(__file__).parents[3] / "lambda_src",
        text=True,
        timeout=30,
    )

    assert '"status":"completed"' in printed.splitlines()[-1]
    assert '"ToolCalls"' in printed
