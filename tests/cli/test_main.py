import os
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from sennit_cli.main import main
from sennit_cli.project import find_project

PAGE = Path(__file__).parents[2] / "docs/reference/command.md"
MARK = "<!-- The rest is generated: UPDATE_DOCS=1 scripts/test tests/cli/test_main.py -->\n"


def reference(command, parent=None):
    context = click.Context(command, parent, command.name, terminal_width=100)
    text = f"\n### {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    return text + "".join(reference(child, context) for child in getattr(command, "commands", {}).values())


def test_the_docs_hold_todays_help():
    wanted = PAGE.read_text().partition(MARK)[0] + MARK + reference(main)
    if os.environ.get("UPDATE_DOCS"):
        PAGE.write_text(wanted)
    assert PAGE.read_text() == wanted, MARK


def test_help_needs_no_slow_import():
    code = "import sys, sennit_cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"boto3", "moto", "requests", "rich"} & set(loaded)


def test_the_project_is_the_named_one_or_else_the_nearest_above(tmp_path, monkeypatch):
    (tmp_path / "inner/deep").mkdir(parents=True)
    (tmp_path / "sennit.toml").touch()
    (tmp_path / "inner/sennit.toml").touch()
    monkeypatch.chdir(tmp_path / "inner/deep")
    assert find_project() == tmp_path / "inner"
    monkeypatch.setenv("SENNIT_PROJECT", str(tmp_path))
    assert find_project() == tmp_path


@pytest.mark.parametrize(
    ("named", "reason"), [("", "There is no sennit.toml"), ("a\x1b[2J", r"is a\x1b[2J,")]
)
def test_an_error_is_a_plain_message_and_exit_code_1(tmp_path, monkeypatch, named, reason):
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(main, ["add"], env={"SENNIT_PROJECT": named}, catch_exceptions=False)
    assert done.exit_code == 1
    assert reason in done.stderr
