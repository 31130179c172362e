"""One session, a question at a time."""

import importlib
from contextlib import suppress

import click

from sennit.client import Client
from sennit.errors import SennitError
from sennit_cli.follow import follow, require_answer
from sennit_cli.terminal import printable


def chat(
    client: Client, agent: str | None, session: str | None, stage: str | None, model: str | None
) -> str | None:
    """Asks questions from the terminal in one session until Ctrl-D.

    Returns the session's id, if there is one by then.
    """
    with suppress(ImportError):  # It gives input() editing and history. Windows lacks it.
        importlib.import_module("readline")
    names = [each["name"] for each in client.agents()]  # A refusal comes before anything is typed.
    if agent not in (None, *names):
        raise SennitError(f"There is no agent {agent!r}. The agents: {', '.join(names)}.")
    click.echo("Ctrl-C cancels an answer. Ctrl-D leaves.", err=True)
    while True:
        try:
            question = input("\nyou> ")
        except (EOFError, KeyboardInterrupt):
            click.echo()
            return session
        if not question.strip():
            continue
        try:
            run = follow(client, client.stream(question, agent=agent, session_id=session), as_json=False)
            session = run["session_id"]
            require_answer(run, stage, model)
        except SennitError as error:
            click.echo(printable(str(error)), err=True)
