import subprocess
import sys
from pathlib import Path

import click

from sennit.errors import SennitError
from sennit_cli.project import find_project


@click.command()
@click.argument("packages", metavar="[PACKAGE]...", nargs=-1)
def add(packages: tuple[str, ...]) -> None:
    """Add packages for your tools: pin them for this machine and for Lambda, and install them.

    A package may name its versions, as in 'httpx>=0.28'. Without a package, this brings the pins in line
    with pyproject.toml. If a step fails, nothing changes.
    """
    from sennit_cli.files import read_file
    from sennit_cli.pins import add_packages
    from sennit_cli.pyproject import PYPROJECT, parse_pyproject
    from sennit_cli.upgrade import from_0_1

    project = find_project()
    if from_0_1.applies_to(parse_pyproject(read_file(project, PYPROJECT))):
        raise SennitError("This project was made by Sennit 0.1. Run `sennit upgrade` first.")
    python, own, setup = Path(sys.executable), project / ".venv", project / "scripts" / "setup"
    # A `sennit` that was installed elsewhere must not force the project's pins on its own environment.
    if setup.is_file() and Path(sys.prefix).resolve() != own.resolve():
        python = own / "bin" / "python"
        if not python.exists() and subprocess.run(["bash", setup]).returncode:
            raise SennitError("scripts/setup could not make the project's environment.")
        click.echo("Packages go into the project's .venv, which scripts/sennit uses.", err=True)
    changes = add_packages(project, packages, python)
    click.echo("\n".join(changes) or "The layer's pins are unchanged.")
