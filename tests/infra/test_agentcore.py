"""The commented line in app.py, in a project that also has the manual's agents without code."""

import json
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from botocore.exceptions import ClientError
from werkzeug import Request, Response
from werkzeug.serving import make_server

ROOT = Path(__file__).parents[2]
MANUAL = ROOT / "docs/agentcore/runtime.md"
LINE = 'stack.add_agentcore_runtime("weather")'


def packages(template):
    return {
        path.name for path in (template.asset(template.only("Lambda::LayerVersion")) / "python").iterdir()
    }


def test_nothing_of_it_is_deployed_unless_asked_for(template):
    assert not [item for item in template.resources.values() if "AgentCore" in item["Type"]]
    assert packages(template) & {"sennit", "mcp", "jsonschema", "bedrock_agentcore"} == {"sennit"}


@pytest.mark.slow
def test_agents_are_deployed_as_an_arm_zip_with_the_functions_rights(synth, template, tmp_path):
    for folder in ("lambda_src", "requirements"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "cdk.json", tmp_path)
    tables = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/service/table-agents.md").read_text(), re.S)
    vpc = 'vpc = { subnets = ["subnet-89abcdef"], security_groups = ["sg-01234567"] }'
    (tmp_path / "sennit.toml").write_text("\n".join([vpc, *tables]))
    # One runtime is added before the tools' grant and one after it.
    app = (ROOT / "app.py").read_text().replace(f"# {LINE}", LINE)
    app = app.replace("# stack.allow_tools(", 'stack.add_agentcore_runtime("planner")\nstack.allow_tools(')
    (tmp_path / "app.py").write_text(app)
    context = ["nag=true", "platform=host", "python={}.{}".format(*sys.version_info)]
    arguments = ["--app", f'"{sys.executable}" app.py', *(f"--context={pair}" for pair in context)]
    result = synth(tmp_path / "out", *arguments, project=tmp_path)
    assert result.returncode == 0, result.stderr
    (path,) = (tmp_path / "out").glob("*.template.json")
    ignored = ["--ignore-checks", "W3005", "W2531", "E2531", "E2533"]  # test_stack.py says why.
    lint = subprocess.run(
        [Path(sys.executable).with_name("cfn-lint"), *ignored, "--", path], capture_output=True
    )
    assert lint.returncode == 0, lint.stdout
    made = type(template)(path)

    assert packages(made) & {"mcp", "jsonschema", "bedrock_agentcore"} == {"mcp", "jsonschema"}
    runtimes = [item["Properties"] for item in made.all("BedrockAgentCore::Runtime").values()]
    assert {runtime["EnvironmentVariables"]["SENNIT_AGENT"] for runtime in runtimes} == {"planner", "weather"}
    worker = made.rights("handlers.worker.handler")
    assert any("claude-haiku-4-5" in arn for arn in worker["bedrock:InvokeModelWithResponseStream"])
    assert any("sennit/dev/CALENDAR_TOKEN" in arn for arn in worker["secretsmanager:GetSecretValue"])
    for runtime in runtimes:
        assert "AuthorizerConfiguration" not in runtime  # Which means IAM.
        assert runtime["NetworkConfiguration"]["NetworkModeConfig"]["Subnets"] == ["subnet-89abcdef"]
        rights = made.rights_of(runtime["RoleArn"]["Fn::GetAtt"][0])
        for action in worker:
            if action.startswith(("bedrock:", "secretsmanager:", "dynamodb:", "s3:")):
                assert rights[action] == worker[action]
        assert "arn:aws:s3:::my-reports/*" in rights["s3:GetObject"]
        assert "sqs:SendMessage" not in rights

    code = runtimes[0]["AgentRuntimeArtifact"]["CodeConfiguration"]
    assert code["Runtime"] == "PYTHON_3_14"
    folder = tmp_path / "out" / f"asset.{code['Code']['S3']['Prefix'].removesuffix('.zip')}"
    for name in (
        *code["EntryPoint"],
        "agents.py",
        "python/bedrock_agentcore",
        "python/mcp",
        "python/uvicorn",
    ):
        assert (folder / name).exists()
    assert {path.stat().st_mode & 0o777 for path in folder.rglob("*") if path.is_file()} == {0o644, 0o755}
    assert list(folder.glob("python/pydantic_core/*.cpython-314-aarch64-linux-gnu.so"))
    assert "planner" in json.loads((folder / "sennit-settings.json").read_text())["agents"]


def test_the_manuals_client_waits_out_a_long_turn_and_never_sends_a_prompt_twice(monkeypatch):
    (sample,) = re.findall(r"```python\n(import json.*?)```", MANUAL.read_text(), re.S)
    received = []

    @Request.application
    def failing(request):
        received.append(request.get_data())
        return Response("{}", 500)

    with make_server("127.0.0.1", 0, failing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_AGENTCORE", f"http://127.0.0.1:{server.port}")
        names = {"arn": "arn:aws:bedrock-agentcore:us-east-1:111122223333:runtime/weather-0123456789"}
        with pytest.raises(ClientError):
            exec(sample, names)
        names["client"].close()
        server.shutdown()
    assert len(received) == 1
    assert names["client"].meta.config.read_timeout >= 900
