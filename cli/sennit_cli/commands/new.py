from pathlib import Path

import click

from sennit_cli.terminal import printable


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--blank", is_flag=True, help="Start with one plain agent, without the sample app.")
def new(folder: Path, blank: bool) -> None:
    """Write a project of your own into FOLDER, which must be new or empty.

    The project is named after the folder. It depends on Sennit from where this command was installed.
    """
    from sennit_cli.scaffold import FIRST_QUESTION, write_project

    write_project(folder, blank=blank)
    click.echo(printable(f"Wrote {folder}. In that folder, try:\n"))
    click.echo(f'  scripts/sennit ask "{FIRST_QUESTION}"\n  scripts/test')
