"""SennitStack in a CDK app of the user's, with a shell that is signed in to another account."""

import json
import os
import shutil
import subprocess
import sys

import pytest

APP = """
import json, sys
from pathlib import Path
from aws_cdk import App, Environment, Stage
from constructs import Construct
from sennit_cdk.bundle import Bundle, Target
from sennit_cdk.stack import SennitStack
from sennit.service.settings import Settings

folder = Path(sys.argv[1])
bundle = Bundle(folder / "code", folder / "code", Target(), folder, ["weather"], [])
THEIRS = Environment(account="222222222222", region="eu-west-1")

def place(scope, **options):
    stack = SennitStack(scope, settings=Settings(), bundle=bundle, **options)
    return f"{stack.stack_name} {stack.account} {stack.region}"

def stage(env):
    return Stage(App(outdir=str(folder / "out")), "Prod", env=env)

print(json.dumps({
    "app": place(App(outdir=str(folder / "out"))),
    "stage": place(stage(THEIRS)),
    "nested": place(Construct(Stage(stage(THEIRS), "Inner"), "Part")),
    "region only": place(stage(Environment(region="eu-west-1"))),
    "keywords": place(stage(THEIRS), env={"account": "333333333333"}, stack_name="mine"),
}))
"""


@pytest.mark.skipif(not shutil.which("node"), reason="the CDK tests need Node.js")
def test_the_shell_decides_only_what_the_app_leaves_open(tmp_path, pytestconfig):
    (tmp_path / "code").mkdir()
    shell = os.environ | {"CDK_DEFAULT_ACCOUNT": "111111111111", "CDK_DEFAULT_REGION": "us-east-1"}
    command = [sys.executable, "-c", APP, tmp_path]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, env=shell, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "app": "sennit-dev 111111111111 us-east-1",
        "stage": "sennit-dev 222222222222 eu-west-1",
        "nested": "sennit-dev 222222222222 eu-west-1",
        "region only": "sennit-dev 111111111111 eu-west-1",
        "keywords": "mine 333333333333 eu-west-1",
    }
