import click

from sennit_cli.project import find_project
from sennit_cli.terminal import printable


@click.command()
@click.argument("url", required=False)
def upgrade(url: str | None) -> None:
    """Move the project to the Sennit at URL, and pin its packages again.

    URL names a git repository, as in git+https://HOST/sennit.git@TAG, or a wheel. A path will do too. Without
    it, the project moves to the Sennit that runs this command. If a step fails, nothing changes.
    """
    from sennit_cli.upgrade import upgrade_to_this, upgrade_to_url

    if url:
        raise SystemExit(upgrade_to_url(find_project(), url))
    click.echo(printable("\n".join(upgrade_to_this(find_project()))))
