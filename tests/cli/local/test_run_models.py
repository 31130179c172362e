import json

import pytest
import requests
from botocore.exceptions import ClientError

from sennit.client import ApiError, Client
from sennit_cli.local import LocalStack
from tests.cli.test_ask import copy_project, sennit
from tests.openai_fake import OpenAIFake

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("own", "other"), [("openai:x", None), (None, "openai:x")])
def test_an_unfinished_run_waits_for_a_stack_of_its_own_kind(tmp_path, monkeypatch, eventually, own, other):
    project, data = copy_project(tmp_path), tmp_path / "data"
    with OpenAIFake("Real.", "Real.") as openai:
        monkeypatch.setenv("OPENAI_BASE_URL", openai.url)
        with LocalStack(project, model=own, data=data, workers=False) as stack, Client(stack.url) as client:
            run = client.run("What is 6 * 7?", background=True)

        with LocalStack(project, model=other, data=data) as stack, Client(stack.url) as client:
            sqs, work = stack.client("sqs"), stack.queue_urls["work"]
            sqs.send_message(QueueUrl=work, MessageBody=json.dumps({"run": run["id"]}))
            assert client.run("What is 2 * 2?")["status"] == "completed"
            counts = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
            eventually(
                lambda: (
                    set(sqs.get_queue_attributes(QueueUrl=work, AttributeNames=counts)["Attributes"].values())
                    == {"0"}
                )
            )
            with pytest.raises(ClientError, match="never mixed"):
                stack.client("dynamodb").update_item(
                    TableName=stack.table,
                    Key={"pk": {"S": f"run#{run['id']}"}, "sk": {"S": "run"}},
                    AttributeUpdates={"status": {"Value": {"S": "running"}}},
                )
            assert client.get_run(run["id"])["status"] == "queued"
            refused = requests.post(f"{stack.url}/v1/runs/{run['id']}/resume", json={}, timeout=30)
            assert (refused.status_code, "--model" in refused.json()["detail"]) == (409, True)

        with LocalStack(project, model=own, data=data) as stack, Client(stack.url) as client:
            assert ("Real." if own else "42") in client.wait(run)["output"]["text"]


def test_a_command_that_reads_moves_no_run_on(tmp_path):
    project = copy_project(tmp_path)
    with (
        LocalStack(project, data=project / ".sennit/local", workers=False) as stack,
        Client(stack.url) as client,
    ):
        run = client.run("What is 6 * 7?", background=True)
    # It would be imported, and stop the stack from starting, if a worker were started.
    (project / "lambda_src/handlers/worker.py").write_text("raise RuntimeError")
    for command, status in (("list", "queued"), ("show", "queued"), ("cancel", "cancelled")):
        done = sennit(project, "runs", command, *([] if command == "list" else [run["id"]]))
        assert (done.exit_code, status in done.stdout) == (0, True)


def test_a_real_model_does_not_go_on_from_sample_weather(tmp_path, monkeypatch):
    project, data = copy_project(tmp_path), tmp_path / "data"
    with LocalStack(project, data=data) as stack, Client(stack.url) as client:
        client.run("What's the weather in Haarlem?", session_id="weather")
        client.run("What is 6 * 7?", session_id="sums")

    with OpenAIFake("Real.", "Real.") as openai:
        monkeypatch.setenv("OPENAI_BASE_URL", openai.url)
        with LocalStack(project, model="openai:x", data=data) as stack, Client(stack.url) as client:
            with pytest.raises(ApiError, match="holds sample data"):
                client.run("And tomorrow?", session_id="weather")
            assert client.run("Go on.", session_id="sums")["output"]["text"] == "Real."
            client.delete_session("weather")
            assert client.run("Anew.", session_id="weather")["output"]["text"] == "Real."
