"""Follows docs/start/own-tool.md, with the page's own text."""

import json
import re
import shlex
import shutil
from pathlib import Path

from werkzeug import Response

ROOT = Path(__file__).parents[2]


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/start/own-tool.md").read_text(), re.DOTALL)


def test_the_page_shows_the_example_file():
    assert blocks("python")[0] == (ROOT / "examples/own_tool/orders.py").read_text()


def test_following_the_page_gives_a_tool_that_calls_the_users_api(workshop, serve):
    calls = []

    def shop(request):
        calls.append((request.path, request.headers["Authorization"]))
        return Response(json.dumps({"status": "shipped", "seconds_to_go": 3 * 86400}))

    # Tests reach no registry, so a small wheel takes the real package's name.
    workshop.publish("humanize", code="def naturaldelta(seconds): return f'{seconds // 86400} days'")
    project = workshop.project
    for name in ("lambda_src", "standins"):
        shutil.copytree(ROOT / name, project / name)
    add, ask = (shlex.split(command)[1:] for command in blocks("sh")[:2])
    code, import_line = blocks("python")

    assert "+ humanize==1.0" in workshop.sennit(*add).stdout
    (project / "lambda_src/tools/orders.py").write_text(code)
    agents = project / "lambda_src/agents.py"
    agents.write_text(import_line + agents.read_text().replace("tools=[", "tools=[order_status, "))
    (project / "sennit.toml").write_text(blocks("toml")[0].replace("https://shop.example", serve(shop)))
    (project / ".env").write_text(blocks("dotenv")[0])
    done = workshop.sennit(*ask)

    assert done.returncode == 0, done.stderr
    assert calls == [("/orders/1042", "Bearer your-shop-key")]
    assert done.stdout.startswith('> order_status {"order_number": 1042}\n')
    assert "shipped" in done.stdout
    assert "3 days" in done.stdout
    assert "your-shop-key" not in done.stdout + done.stderr
