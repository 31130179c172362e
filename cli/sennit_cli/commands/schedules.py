"""`sennit schedules`: fire a schedule by hand."""

import json
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING

import click

from sennit.errors import SennitError
from sennit_cli.commands.options import json_option, model_option, refuse_both, stage_option
from sennit_cli.project import SETTINGS, find_project

if TYPE_CHECKING:
    from sennit.client import Client

START_SECONDS = 30


@click.group()
def schedules() -> None:
    """Try the schedules in sennit.toml."""


@schedules.command("run")
@click.argument("name")
@stage_option
@model_option
@json_option
def run_schedule(name: str, stage: str | None, model: str | None, as_json: bool) -> None:
    """Fire a schedule now, even a disabled one, and show its run.

    Only operators may see a deployed schedule's run. If the stage has none, this prints only the run's id.
    """
    from sennit.client import Client
    from sennit.service.settings import load_settings
    from sennit_cli import target
    from sennit_cli.follow import follow, require_answer
    from sennit_cli.local.firings import fire

    refuse_both(stage, model)
    with ExitStack() as held:
        if stage is None:
            stack = held.enter_context(target.local(model))
            queues = held.enter_context(target.local_queues(stack))
            client = held.enter_context(Client(stack.url))
            run_id = fire(queues.sqs, queues.work, load_settings(find_project() / SETTINGS), name)
            advice = (
                "See .sennit/local/functions.log. If the schedule is newer than `sennit dev`, restart that."
            )
        else:
            settings = target.stage_settings(stage)
            queues = held.enter_context(target.deployed_queues(settings))
            if not settings.auth.operators:
                run_id = fire(queues.sqs, queues.work, settings, name)
                click.echo(json.dumps({"id": run_id}) if as_json else run_id)
                return
            client = held.enter_context(target.deployed_api(settings))
            client.agents()  # Checks the sign-in first: a retry after a later refusal would fire twice.
            run_id = fire(queues.sqs, queues.work, settings, name)
            advice = "It was fired. Check that the schedule is deployed, and that you are in auth.operators."
        _await_start(client, run_id, advice)
        run = follow(client, client.events(run_id), as_json=as_json)
    require_answer(run, stage, model)


def _await_start(client: "Client", run_id: str, advice: str) -> None:
    """A firing's run exists only once a worker has its message."""
    from sennit.client import ApiError

    give_up = time.monotonic() + START_SECONDS
    while time.monotonic() < give_up:
        try:
            client.get_run(run_id)
            return
        except ApiError as error:
            if error.status != 404:
                raise
        time.sleep(0.1)
    raise SennitError(f"Run {run_id} has not appeared after {START_SECONDS} s. {advice}")
