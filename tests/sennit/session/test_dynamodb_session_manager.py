import random
import uuid

import pytest

from sennit import Agent
from sennit.errors import SessionError
from sennit.session import DynamoDBSessionManager
from sennit_cli.standins.bedrock import Reply

TABLE, BUCKET = "sdk-sessions", "sdk-session-bodies"


class Stored:
    """One session, and a view of what it has put in the table and the bucket."""

    def __init__(self, aws):
        self.aws, self.id = aws, uuid.uuid4().hex

    def open(self, bucket=None):
        return DynamoDBSessionManager(self.id, TABLE, bucket)

    def agent(self, bucket=None, **options):
        return Agent(session_manager=self.open(bucket), callback_handler=None, **options)

    def items(self):
        pages = (
            self.aws.client("dynamodb")
            .get_paginator("query")
            .paginate(
                TableName=TABLE,
                KeyConditionExpression="pk = :pk",
                ExpressionAttributeValues={":pk": {"S": f"session#{self.id}"}},
            )
        )
        return {item["sk"]["S"]: item["body"]["S"] for page in pages for item in page["Items"]}

    def objects(self):
        return self.aws.client("s3").list_objects_v2(Bucket=BUCKET, Prefix=f"bodies/session/{self.id}/")[
            "KeyCount"
        ]


@pytest.fixture
def stored(storage, aws, bedrock):
    return Stored(aws)


@pytest.mark.parametrize("bucket", [None, BUCKET])
def test_large_messages_and_bytes_come_back_intact_and_are_deleted(stored, bedrock, bucket):
    data = random.Random(1).randbytes(450_000)
    prompt = [
        {"text": "🌧" * 110_000},
        {"document": {"format": "pdf", "name": "a", "source": {"bytes": data}}},
    ]
    bedrock.script.append(Reply([{"reasoningContent": {"redactedContent": "/wD+"}}, "Read."]))
    stored.agent(bucket)(prompt)

    answer = [{"reasoningContent": {"redactedContent": b"\xff\x00\xfe"}}, {"text": "Read."}]
    assert [message["content"] for message in stored.agent(bucket).messages] == [prompt, answer]
    assert (stored.objects(), len(stored.items()) == 2) == ((1, True) if bucket else (0, False))
    stored.open(bucket).delete()
    assert (stored.objects(), stored.items()) == (0, {})


@pytest.mark.parametrize("bucket", [None, BUCKET])
def test_a_slow_delete_spares_the_session_that_has_taken_the_id(stored, aws, bucket):
    stored.agent(bucket)("old" * 50_000)

    def overtake(request, proceed):
        if request.operation == "DeleteItem":
            aws.intercept = None
            stored.open(bucket).delete()
            stored.agent(bucket)("new" * 50_000)
        return proceed()

    aws.intercept = overtake
    stored.open(bucket).delete()

    assert stored.open(bucket).transcript()[0]["content"] == [{"text": "new" * 50_000}]


def test_a_large_entry_goes_to_the_table_while_the_bucket_is_down(stored, aws, monkeypatch):
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)
    aws.intercept = lambda request, proceed: (
        request.error("SlowDown", 503) if request.service == "s3" else proceed()
    )

    stored.agent(BUCKET)("x" * 150_000)

    assert stored.agent(BUCKET).messages[0]["content"] == [{"text": "x" * 150_000}]


def test_a_session_with_bodies_in_s3_asks_for_its_bucket(stored):
    stored.agent(BUCKET)("x" * 150_000)
    with pytest.raises(SessionError, match="bucket="):
        stored.agent()("Hi.")
