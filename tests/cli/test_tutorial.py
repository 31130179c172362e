"""Follows the offline steps of docs/start/tutorial.md, with the page's own text."""

import json
import re
import shlex
import shutil
from pathlib import Path

import requests

from sennit_cli.local import LocalStack

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/start/tutorial.md").read_text()


def test_the_tutorials_agent_answers_passes_its_test_and_is_served(workshop):
    project = workshop.project
    shutil.copytree(ROOT / "lambda_src/handlers", project / "lambda_src/handlers")
    for name, code in re.findall(r"`([\w/]+\.py)`[ \w]*:\n\n```python\n(.*?)```", PAGE, re.DOTALL):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(code)

    asked = workshop.sennit(*shlex.split(re.search(r"scripts/sennit (ask '/tool .*)", PAGE)[1]))
    assert asked.returncode == 0, asked.stderr
    assert '{"euros": 12.0}' in asked.stdout

    assert "1 passed" in workshop.run("-m", "pytest", "-o", "pythonpath=lambda_src", "tests").stdout

    body = json.loads(re.search(r"-d '(.*)'", PAGE)[1])
    with LocalStack(project) as stack:
        run = requests.post(f"{stack.url}/v1/runs", json=body, timeout=60).json()
    assert (run["status"], run["session_id"]) == ("completed", "ada")
    assert '{"euros": 9.0}' in run["output"]["text"]
