"""The stores that the contract holds for. To add one, subclass `Store` and name it in `STORES`."""

import runpy
import subprocess
import sys
import threading
import uuid
from importlib import import_module
from pathlib import Path
from typing import ClassVar

import pytest

from sennit import Agent
from sennit.session.table import Table

TABLE, BUCKET = "sdk-sessions", "sdk-session-bodies"


class Store:
    """One new session."""

    manager = ""
    """Its class in `sennit.session`."""
    not_kept: ClassVar = {}
    """By a test's name, why this store cannot keep that promise. The test is then skipped."""

    def __init__(self, request):
        self.id = uuid.uuid4().hex
        self.arguments = self.prepare(request.getfixturevalue)

    def prepare(self, fixture):
        """Returns the arguments that follow the session id."""
        raise NotImplementedError

    def opening(self, session_id):
        return [session_id, *self.arguments]

    def open(self, session_id=None):
        return getattr(import_module("sennit.session"), self.manager)(*self.opening(session_id or self.id))

    def agent(self, **options):
        return Agent(**{"session_manager": self.open(), "callback_handler": None, **options})

    def texts(self):
        return [message["content"][0]["text"] for message in self.open().transcript()]


class File(Store):
    manager = "FileSessionManager"

    def prepare(self, fixture):
        self.root = fixture("tmp_path") / "sessions"
        return [str(self.root)]

    def remains(self):
        return list(self.root.glob("session_*"))


class S3(Store):
    manager = "S3SessionManager"

    def prepare(self, fixture):
        fixture("storage")
        self.aws = fixture("aws")
        return [BUCKET, f"{self.id}/"]

    def remains(self):
        return self.aws.client("s3").list_objects_v2(Bucket=BUCKET, Prefix=self.id).get("Contents", [])


class DynamoDB(Store):
    manager = "DynamoDBSessionManager"

    def prepare(self, fixture):
        fixture("storage")
        self.aws = fixture("aws")
        return [TABLE]

    def remains(self):
        return list(Table(TABLE, self.aws.client("dynamodb")).query(f"session#{self.id}"))


class Memory(Store):
    manager = "AgentCoreMemorySessionManager"
    not_kept: ClassVar = {
        "test_two_processes_that_swap_the_head_lose_no_write": (
            "Without a conditional write, one that got the conflict stands if its rival has built on it."
        ),
        "test_what_a_call_reads_is_bounded_by_the_window": (
            "ListEvents promises no order, so finding the head lists every event."
        ),
    }

    def prepare(self, fixture):
        self.fake = fixture("fake_memory")
        fixture("monkeypatch").setenv("AWS_ENDPOINT_URL_BEDROCK_AGENTCORE", self.fake.url)
        return ["actor"]

    def opening(self, session_id):
        return ["tests-0123456789", session_id, *self.arguments]

    def remains(self):
        return list(self.fake.sessions.get(self.id, {}).values())


STORES = {"file": File, "s3": S3, "dynamodb": DynamoDB, "memory": Memory}


@pytest.fixture(scope="session")
def fake_memory():
    with runpy.run_path(str(Path(__file__).with_name("fake_memory.py")))["FakeMemory"]() as fake:
        threading.Thread(target=fake.serve_forever, args=(0.05,), daemon=True).start()
        yield fake
        fake.shutdown()


@pytest.fixture(params=STORES)
def store(request, bedrock):
    kind = STORES[request.param]
    if reason := kind.not_kept.get(request.node.originalname):
        pytest.skip(reason)
    return kind(request)


@pytest.fixture(scope="session")
def storage(shared_aws):
    shared_aws.client("s3").create_bucket(Bucket=BUCKET)
    shared_aws.client("dynamodb").create_table(
        TableName=TABLE,
        BillingMode="PAY_PER_REQUEST",
        KeySchema=[{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "sk", "KeyType": "RANGE"}],
        AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in ("pk", "sk")],
    )


@pytest.fixture
def run(store):
    """Runs a function of `programs.py` on the session, one process for each argument, all let go at once."""
    processes = []

    def start(program, *arguments):
        command = [sys.executable, str(Path(__file__).with_name("programs.py")), program]
        opening = [store.manager, *store.opening(store.id)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        started = [subprocess.Popen([*command, argument, *opening], **pipes) for argument in arguments]
        processes.extend(started)
        assert [process.stdout.readline() for process in started] == ["ready\n"] * len(started)
        for process in started:
            process.stdin.close()
        return [(process.stdout.read().strip(), process.wait()) for process in started]

    yield start
    for process in processes:
        with process:
            process.kill()
