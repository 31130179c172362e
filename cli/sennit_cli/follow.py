"""Takes a command from a run's first event to its exit code."""

import json

import click

from sennit.client import Client, Document, RunStream
from sennit.errors import SennitError
from sennit_cli import interrupts
from sennit_cli.display import Display
from sennit_cli.endings import shortfall
from sennit_cli.terminal import printable
from sennit_cli.waits import WaitNotices


class Waiting(click.ClickException):
    """Ends the command with status 3: the run waits for an answer that was not given."""

    exit_code = 3


def follow(client: Client, stream: RunStream, *, as_json: bool) -> Document:
    """Shows the run, asks what it asks, and returns it. Ctrl-C cancels it; a second one stops waiting for that."""
    display, waits = Display(), WaitNotices()
    try:
        while True:
            for event in stream:
                if not as_json:
                    waits.end(event)
                    display.event(event)
                    waits.start(event)
            run = stream.run
            if as_json or run["status"] != "interrupted":
                break
            display.end_text()
            if not (answers := interrupts.ask(run, display.nodes)):
                break
            run = client.resume(run["id"], answers, background=True)
            if run["status"] == "interrupted" and len(answers) < len(stream.run["interrupts"]):
                break
    except KeyboardInterrupt:
        click.echo(
            "\nCancelling the run. A running tool finishes first. Press Ctrl-C again to leave without waiting.",
            err=True,
        )
        run = client.wait(stream.cancel())
    if as_json:
        click.echo(json.dumps(run, indent=2))
    else:
        display.end(run)
    return run


def require_answer(run: Document, stage: str | None, model: str | None) -> None:
    """Raises, with what to do next, unless the run completed with a whole answer."""
    if run["status"] == "failed":
        raise SennitError(f"Run {run['id']} failed: {shortfall(run)}")
    if run["status"] == "interrupted":
        raise Waiting(printable(_how_to_answer(run, stage, model)))
    if run["status"] != "completed":
        raise SennitError(f"Run {run['id']} was {run['status']}.")
    if why := shortfall(run):
        raise SennitError(f"Run {run['id']}: {why}")


def _how_to_answer(run: Document, stage: str | None, model: str | None) -> str:
    which = run["id"] + (f" --stage {stage}" if stage else "")
    same_model = f" --model {model}" if model else ""  # Or a stand-in would finish what a real model began.
    options = (
        "--approve" if interrupts.is_approval(each) else f"--answer {each['id']} VALUE"
        for each in run["interrupts"]
    )
    return "\n".join(
        [
            f"Run {run['id']} waits for an answer.",
            *map(interrupts.describe, run["interrupts"]),
            f"To go on:   sennit runs resume {which}{same_model} {' '.join(dict.fromkeys(options))}",
            f"To give up: sennit runs cancel {which}",
        ]
    )
