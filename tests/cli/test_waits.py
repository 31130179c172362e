"""What the terminal says about a run that waits for a time, against an API that plays such a run."""

import json
from contextlib import closing
from datetime import datetime

from sennit.client import Client
from sennit_cli.follow import follow
from sennit_cli.listings import show_run
from sennit_cli.local.loopback import LoopbackServer, Reply

WAIT = {"reason": "The model is \x1b[2Jdown.", "until": "2040-01-02T03:04:05Z"}
SAID = rf"The model is \x1b[2Jdown. Next try: {datetime.fromisoformat(WAIT['until']).astimezone():%Y-%m-%d %H:%M:%S}."
WAITING = {"type": "CUSTOM", "name": "sennit.waiting", "value": WAIT}
RUN = dict.fromkeys(
    ["stop_reason", "agent", "session_id", "caller", "created_at", "ended_at", "prompt", "error"]
) | {
    "id": "r",
    "status": "completed",
    "output": {"text": "Sun."},
    "legs": [],
    "interrupts": [],
    "usage": {"totalTokens": 2, "inputTokens": 1, "outputTokens": 1},
    "metrics": {"traces": [], "total_cycles": 1, "total_duration": 1},
}


def said(text):
    return [{"type": "TEXT_MESSAGE_START"}, {"type": "TEXT_MESSAGE_CONTENT", "delta": text}]


def followed(events, run=RUN):
    last = {"type": "RUN_FINISHED", "result": run}
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in [*events, last]).encode()
    with closing(LoopbackServer(lambda request: Reply(200, body=body))) as api, Client(api.url) as client:
        follow(client, client.events("r"), as_json=False)


def test_each_wait_is_told_and_so_is_its_end(capsys):
    followed([*said("It r"), WAITING, WAITING, *said("Sun.")])
    out, err = capsys.readouterr()
    assert err.splitlines() == [f"Waiting. {SAID}", f"Waiting. {SAID}", "The run goes on."]
    assert out.startswith("It r\n(That was cut off. The answer starts again.)\n\nSun.\n")


def test_a_run_that_is_cancelled_in_its_wait_does_not_go_on(capsys):
    followed([WAITING], RUN | {"status": "cancelled"})
    assert capsys.readouterr().err == f"Waiting. {SAID}\n"


def test_a_run_is_shown_with_its_wait_only_while_it_waits(capsys):
    show_run(RUN | {"status": "running", "waiting": WAIT}, as_json=False)
    assert f"waiting       {SAID}\n" in capsys.readouterr().out
    show_run(RUN | {"status": "running", "waiting": None}, as_json=False)
    assert "waiting" not in capsys.readouterr().out
