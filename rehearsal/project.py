"""A throwaway copy of the project, and the commands that a user would type in it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from rehearsal.emulator import ACCOUNT, REGION, Emulator
from rehearsal.expect import Failed, expect_in
from rehearsal.processes import process

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
STAGE = "rehearsal"
STACK = f"sennit-{STAGE}"


class Project:
    def __init__(self, folder: Path, aws: Emulator) -> None:
        self.folder = folder / "project"
        for name in ("lambda_src", "layers", "requirements"):
            shutil.copytree(ROOT / name, self.folder / name)
        for name in ("app.py", "cdk.json"):
            shutil.copy(ROOT / name, self.folder)
        shutil.copy(HERE / "stage.toml", self.folder / "sennit.toml")
        shutil.copy(HERE / "reports_agent.py", self.folder / "lambda_src")
        with (self.folder / "lambda_src" / "agents.py").open("a") as agents:
            agents.write('\nfrom reports_agent import reports_agent\nAGENTS["reports"] = reports_agent\n')
        self._variables = os.environ | {
            "PYTHONPATH": str(self.folder / "layers"),
            "TMPDIR": str(folder),
            "NODE_EXTRA_CA_CERTS": str(aws.certificate),
            "CDK_HOME": str(folder / "cdk"),
            "CDK_S3_FORCE_PATH_STYLE": "1",
            "CDK_DISABLE_CLI_TELEMETRY": "true",
            "CDK_DISABLE_VERSION_CHECK": "1",
        }

    def bootstrap(self) -> None:
        # Outside the project, where it would synthesize first.
        self._cdk("bootstrap", f"aws://{ACCOUNT}/{REGION}", cwd=self.folder.parent)

    def set_secret(self, name: str, value: str) -> None:
        command = [sys.executable, "-m", "sennit_cli", "secret", "set", name, "--stage", STAGE]
        self._run(command, self.folder, typed=value)

    def deploy(self, *options: str) -> dict[str, str]:
        """Returns the stack's outputs."""
        # The emulator runs the functions on this machine's Python, whatever the template says.
        python = f"python={sys.version_info.major}.{sys.version_info.minor}"
        self._cdk(
            *("deploy", "--app", shlex.join([sys.executable, "app.py"]), *options),
            *("-c", f"stage={STAGE}", "-c", python, "-c", "platform=host"),
            *("--require-approval=never", "--outputs-file=outputs.json"),
            cwd=self.folder,
        )
        return dict(json.loads((self.folder / "outputs.json").read_text())[STACK])

    def destroy(self) -> None:
        self._cdk("destroy", "--app", "cdk.out", "--force", cwd=self.folder)

    def edit(self, name: str, old: str, new: str) -> None:
        path = self.folder / name
        text = path.read_text(encoding="utf-8")
        expect_in(old, text)
        path.write_text(text.replace(old, new), encoding="utf-8")

    def _cdk(self, *arguments: str, cwd: Path) -> None:
        self._run(
            [str(ROOT / "node_modules" / ".bin" / "cdk"), *arguments, "--no-notices", "--no-color"], cwd
        )

    def _run(self, command: list[str], cwd: Path, typed: str = "") -> None:
        with process(command, cwd=cwd, env=self._variables, stdout=subprocess.PIPE) as child:
            output, _ = child.communicate(typed, timeout=600)
        if child.returncode:
            raise Failed(f"{shlex.join(command)} exited with {child.returncode}:\n{output[-8000:]}")
