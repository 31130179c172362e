"""`sennit console`: the console for a deployed stage."""

import threading
from contextlib import closing, suppress

import click


@click.command()
@click.option("--stage", metavar="NAME", required=True, help="A deployed stage in sennit.toml.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8001, show_default=True, help="0 takes any free port."
)
def console(stage: str, port: int) -> None:
    """Serve the console for a deployed stage on 127.0.0.1 until Ctrl-C.

    Its requests go to the stage with your credentials. For the local stack, `sennit dev` serves the console.
    """
    import secrets

    from sennit_cli import target
    from sennit_cli.console.proxy import start_proxy

    token = secrets.token_urlsafe(24)
    with (
        target.api(stage) as client,
        closing(start_proxy(client, stage, token, port)) as proxy,
        suppress(KeyboardInterrupt),
    ):
        click.echo(f"The console of stage {stage} is at {proxy.url}/#token={token}")
        click.echo("Keep that link to yourself: it acts as you until you press Ctrl-C.")
        threading.Event().wait()
