"""The streaming loop against a bare socket that plays the Runtime API."""

import base64
import json
import os
import re
import socket
import struct
import subprocess
import sys

import pytest

HANDLERS = """
import pathlib, time

def failing(event, context):
    yield b"first"
    raise ValueError("broken")

def long(event, context):
    for _ in range(30):
        yield b"chunk"
        time.sleep(0.01)
    pathlib.Path("finished").touch()
"""
INVOCATION = (
    b"HTTP/1.1 200 OK\r\nLambda-Runtime-Aws-Request-Id: r1\r\nLambda-Runtime-Deadline-Ms: 0\r\n"
    b"Content-Length: 2\r\n\r\n{}"
)


def read_until(connection, pattern):
    data = b""
    while not re.search(pattern, data, re.DOTALL):
        data += connection.recv(4096) or pytest.fail(f"The connection closed after {data!r}.")
    return data


@pytest.fixture
def invoke(tmp_path):
    (tmp_path / "handlers.py").write_text(HANDLERS)
    started = []
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def invoke(name):
            env = {
                "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{listener.getsockname()[1]}",
                "LAMBDA_TASK_ROOT": str(tmp_path),
                "_HANDLER": f"handlers.{name}",
            }
            command = [sys.executable, "-m", "sennit.service.functions.lambda_runtime"]
            started.append(subprocess.Popen(command, env=os.environ | env, cwd=tmp_path))
            connection, _ = listener.accept()
            read_until(connection, b"/next .*\r\n\r\n")
            connection.sendall(INVOCATION)
            return listener, connection

        yield invoke
        started[0].kill()
        started[0].wait()


def test_an_error_after_the_first_chunk_goes_in_the_trailers(invoke):
    with invoke("failing")[1] as connection:
        sent = read_until(connection, b"\r\n0\r\n.*\r\n\r\n")

    assert b"5\r\nfirst\r\n0\r\nLambda-Runtime-Function-Error-Type: ValueError\r\n" in sent
    report = json.loads(base64.b64decode(re.search(rb"Error-Body: (\S+)", sent)[1]))
    assert report["errorMessage"] == "broken"


def test_a_handler_whose_reply_breaks_off_finishes_before_the_next_event(invoke, tmp_path):
    listener, connection = invoke("long")
    with connection:
        read_until(connection, b"5\r\nchunk")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # Close by reset.

    with listener.accept()[0] as again:
        read_until(again, b"/next ")
        assert (tmp_path / "finished").exists()


@pytest.mark.parametrize("name", ["long", "failing"])
def test_the_connection_is_closed_after_a_streamed_reply(invoke, name):
    listener, connection = invoke(name)
    with connection:
        read_until(connection, b"\r\n0\r\n(.*\r\n)?\r\n")
        connection.sendall(b"HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n")
        assert connection.recv(4096) == b""

    with listener.accept()[0] as again:
        assert read_until(again, b"\r\n\r\n").startswith(b"GET /2018-06-01/runtime/invocation/next ")
