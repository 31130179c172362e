"""A user's `mock_aws()` and the local stack, in one process."""

from contextlib import ExitStack, closing
from pathlib import Path

import boto3
import pytest
import requests
from moto import mock_aws

from sennit.client import Client
from sennit_cli.local import LocalStack
from sennit_cli.local.aws import LocalAws

# Loopback addresses that moto takes for AWS's, so that a call which escaped the mock would stay on this machine.
MOCKED = {"s3": "http://127.0.0.1:9", "dynamodb": "http://dynamodb.localhost:9/mocked.amazonaws.com/"}
KEY = {"id": {"S": "1"}}


@pytest.fixture(autouse=True)
def loopback_names(monkeypatch):
    monkeypatch.setenv("MOTO_S3_CUSTOM_ENDPOINTS", MOCKED["s3"])
    monkeypatch.setenv("MOTO_ALLOW_NONEXISTENT_REGION", "true")  # moto reads a region out of the address.


def mocked(service):
    return boto3.client(service, endpoint_url=MOCKED[service], region_name="us-east-1")


def plant(client, text):
    """Both sides use the same names."""
    client("s3").create_bucket(Bucket="same")
    client("s3").put_object(Bucket="same", Key="k", Body=text.encode())
    client("dynamodb").create_table(
        TableName="same",
        BillingMode="PAY_PER_REQUEST",
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
    )
    client("dynamodb").put_item(TableName="same", Item=KEY | {"text": {"S": text}})


def planted(client):
    body = client("s3").get_object(Bucket="same", Key="k")["Body"].read().decode()
    return {body, client("dynamodb").get_item(TableName="same", Key=KEY)["Item"]["text"]["S"]}


@pytest.mark.parametrize("first_to_stop", ["mock", "local"])
@pytest.mark.parametrize("first_to_start", ["mock", "local"])
def test_each_keeps_its_own_data_whichever_starts_or_stops_first(first_to_start, first_to_stop):
    with ExitStack() as mock, ExitStack() as local:
        blocks, clients = {"mock": mock, "local": local}, {"mock": mocked}
        for side in sorted(blocks, key=lambda side: side != first_to_start):
            if side == "mock":
                mock.enter_context(mock_aws())
            else:
                clients["local"] = local.enter_context(LocalAws()).client
            plant(clients[side], side)
        assert [planted(clients[side]) for side in blocks] == [{"mock"}, {"local"}]
        blocks.pop(first_to_stop).close()
        [other] = blocks
        assert planted(clients[other]) == {other}


def test_a_session_goes_on_before_inside_and_after_mocks(monkeypatch):
    monkeypatch.setenv("MOTO_ACCOUNT_ID", "111111111111")
    with ExitStack() as started:
        with mock_aws():
            stack = started.enter_context(LocalStack(Path(__file__).parents[3], secrets={}))
            client = started.enter_context(closing(Client(stack.url)))

        def ask():
            stream = client.stream("What is 6 * 7?", session_id="kept")
            assert "42" in "".join(event.get("delta", "") for event in stream)
            return requests.get(f"{stack.url}/v1/sessions/kept").json()["message_count"]

        each = ask()
        with mock_aws():
            assert mocked("dynamodb").list_tables()["TableNames"] == []
            assert mocked("s3").list_buckets()["Buckets"] == []
            assert ask() == 2 * each
        assert ask() == 3 * each
