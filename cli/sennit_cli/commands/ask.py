"""`sennit ask`: one question, or a chat."""

import sys

import click

from sennit_cli.commands.options import json_option, model_option, refuse_both, stage_option


@click.command()
@click.argument("question", required=False)
@click.option("--agent", metavar="NAME", help="A name in AGENTS. The default is the first.")
@click.option("--session", metavar="ID", help="Go on with this session, or start it under this id.")
@stage_option
@model_option
@json_option
def ask(
    question: str | None,
    agent: str | None,
    session: str | None,
    stage: str | None,
    model: str | None,
    as_json: bool,
) -> None:
    """Ask an agent a question, or chat with it.

    Without QUESTION, piped input is the question, and a terminal gets a chat. The answer is printed as it comes.
    Ctrl-C cancels the run. Offline, the question '/tool NAME {json}' calls that tool with those arguments.
    """
    from sennit_cli import target
    from sennit_cli.chat import chat
    from sennit_cli.display import Display
    from sennit_cli.follow import follow, require_answer

    refuse_both(stage, model)
    if question is None and not sys.stdin.isatty():
        try:
            question = sys.stdin.buffer.read().decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            raise click.UsageError("The piped question is not UTF-8 text.") from None
    if question is None and as_json:
        raise click.UsageError("--json needs a question.")
    if question is not None and not question.strip():
        raise click.BadParameter("it is blank.", param_hint="QUESTION")
    run = None
    with target.api(stage, model, any_model=False) as client:
        if question is None:
            session = chat(client, agent, session, stage, model)
        else:
            run = follow(client, client.stream(question, agent=agent, session_id=session), as_json=as_json)
            session = None if as_json or run["status"] == "interrupted" else run["session_id"]
        if session:
            Display().note(f"Go on with --session {session}")
    if run:
        require_answer(run, stage, model)
