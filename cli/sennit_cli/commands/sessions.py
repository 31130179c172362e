"""`sennit sessions`: list, show and delete sessions."""

import json
import sys
from itertools import islice

import click

from sennit.messages import to_json
from sennit_cli import listings
from sennit_cli.commands.options import caller_option, json_option, limit_option, stage_option
from sennit_cli.terminal import one_line

session_argument = click.argument("session_id", metavar="SESSION")


@click.group()
def sessions() -> None:
    """Read and delete conversations."""


@sessions.command("list")
@caller_option
@limit_option
@stage_option
@json_option
def list_sessions(caller: str | None, limit: int, stage: str | None, as_json: bool) -> None:
    """List your sessions, the most recently used first."""
    from sennit_cli import target

    with target.api(stage, workers=False) as client:
        found = list(islice(client.sessions(caller=caller), limit))
    listings.show_table(found, ("id", "agent", "message_count", "updated_at", "title"), as_json=as_json)


@sessions.command()
@session_argument
@caller_option
@stage_option
@json_option
def show(session_id: str, caller: str | None, stage: str | None, as_json: bool) -> None:
    """Show a session with all its messages."""
    from sennit_cli import target

    with target.api(stage, workers=False) as client:
        session = client.get_session(session_id, caller=caller)
        messages = list(client.messages(session_id, caller=caller))
    if as_json:
        click.echo(json.dumps(session | {"messages": [to_json(each) for each in messages]}, indent=2))
        return
    listings.show_fields(session | {"open_runs": ", ".join(session["open_runs"])})
    for message in messages:
        listings.show_message(message)


@sessions.command()
@session_argument
@click.option("--yes", is_flag=True, help="Do not ask first. Needed without a terminal, and with --json.")
@caller_option
@stage_option
@json_option
def delete(session_id: str, yes: bool, caller: str | None, stage: str | None, as_json: bool) -> None:
    """Delete a session with its messages and runs, for good."""
    from sennit_cli import target

    if not yes:
        if as_json or not sys.stdin.isatty():
            raise click.UsageError("This cannot be undone. Give --yes to go ahead.")
        where = f"stage {stage}" if stage else "the local stack"
        click.confirm(one_line(f"Delete session {session_id} of {where} for good?"), abort=True, err=True)
    with target.api(stage) as client:
        client.delete_session(session_id, caller=caller)
    click.echo(json.dumps({"deleted": session_id}) if as_json else one_line(f"Deleted session {session_id}."))
