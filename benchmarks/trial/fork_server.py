"""Imports the real handlers once, and forks a function's process for each connection to the socket it is given."""

import gc
import json
import os
import re
import signal
import socket
import sys
from importlib import import_module
from typing import Any

from botocore.retries.standard import ExponentialBackoff

from sennit import aws
from sennit.service import layout
from sennit.service.functions import lambda_runtime as runtime
from sennit.service.store.deployment import deployment
from sennit.service.telemetry.tracing import recorder


def name_sender(request: Any, **_: Any) -> None:
    agent = request.headers["User-Agent"].decode()
    request.headers["User-Agent"] = re.sub(r"pid-\d+", f"pid-{os.getpid()}", agent)


def warm_up() -> None:
    aws._variables = tuple  # Each fork has a Runtime API of its own, and would make all its clients anew.
    ExponentialBackoff.delay_amount = lambda *_: 0.01
    sys.path.insert(0, os.environ["LAMBDA_TASK_ROOT"])
    for function in layout.FUNCTIONS.values():
        import_module(function.handler.rpartition(".")[0])
    for service in ("dynamodb", "s3", "sqs", "events"):
        deployment().client(service).meta.events.register("before-send", name_sender)
    deployment().client("sns", os.environ["AWS_REGION"]).meta.events.register("before-send", name_sender)
    import_module("sennit.multiagent")
    from sennit.models.bedrock import BedrockModel

    assert BedrockModel().client
    recorder()
    gc.freeze()


def become_function(connection: socket.socket) -> None:
    with connection.makefile() as lines:
        os.environ.update(json.loads(lines.readline()))
    for output in (1, 2):
        os.dup2(connection.fileno(), output)
    print(os.getpid(), flush=True)
    runtime.main()


if __name__ == "__main__":
    warm_up()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    server = socket.create_server(sys.argv[1], family=socket.AF_UNIX)
    print("ready", flush=True)
    while True:
        with server.accept()[0] as connection:
            if not os.fork():
                try:
                    become_function(connection)
                finally:
                    os._exit(1)
