"""The calls that the service stores its runs with, against the local AWS and its file."""

import json
from contextlib import contextmanager

import pytest
from botocore.exceptions import ClientError

from sennit.service.settings import Settings
from sennit_cli.local.aws import LocalAws
from sennit_cli.local.disk import persist
from sennit_cli.local.resources import Resources
from sennit_cli.local.run_models import RunModels

TABLE = {"TableName": "sennit-dev"}
ABSENT = {"ConditionExpression": "attribute_not_exists(pk)"}


@pytest.fixture
def start(tmp_path):
    @contextmanager
    def started():
        with LocalAws() as aws:
            made = Resources(aws, Settings(), Settings().local)
            with aws.lock:
                made.create({})
            with persist(aws, tmp_path / "data.sqlite", made, RunModels(None)):
                yield aws, made.queue_urls

    return started


def item(sk, pk="p", **numbers):
    return {"pk": {"S": pk}, "sk": {"S": sk}, **{name: {"N": str(n)} for name, n in numbers.items()}}


def holds(n):
    return {"ConditionExpression": "n = :n", "ExpressionAttributeValues": {":n": {"N": str(n)}}}


def refused(call, **params):
    with pytest.raises(ClientError, match="ConditionalCheckFailed") as caught:
        call(**params)
    return caught.value.response


def test_single_writes_follow_their_conditions_and_outlast_a_restart(start):
    add = {"UpdateExpression": "ADD n :n"}
    with start() as (aws, _):
        db = aws.client("dynamodb")
        for sk in "abcd":
            db.put_item(**TABLE, Item=item(sk, n=1), **ABSENT)
        failure = refused(
            db.put_item, **TABLE, Item=item("a", n=9), **ABSENT, ReturnValuesOnConditionCheckFailure="ALL_OLD"
        )
        assert failure["Item"] == item("a", n=1)
        for returned, n, expected in [
            ("ALL_NEW", 1, item("a", n=2)),
            ("ALL_OLD", 2, item("a", n=2)),
            ("UPDATED_NEW", 4, {"n": {"N": "8"}}),
        ]:
            reply = db.update_item(**TABLE, Key=item("a"), **add, **holds(n), ReturnValues=returned)
            assert reply["Attributes"] == expected
        for sk in ("a", "missing"):
            refused(db.update_item, **TABLE, Key=item(sk), **add, **holds(7))
            refused(db.delete_item, **TABLE, Key=item(sk), **holds(7))
        deleted = db.delete_item(**TABLE, Key=item("b"), **holds(1), ReturnValues="ALL_OLD")
        assert deleted["Attributes"] == item("b", n=1)

        deletes = [{"Delete": {**TABLE, "Key": item(sk)}} for sk in ("c", "missing")]
        wrong = {"Delete": {**TABLE, "Key": item("d"), **holds(7)}}
        refused(db.transact_write_items, TransactItems=[*deletes, wrong])
        assert db.get_item(**TABLE, Key=item("c"))["Item"] == item("c", n=1)
        db.transact_write_items(TransactItems=[*deletes, {"Put": {**TABLE, "Item": item("e")}}])
        before = db.scan(**TABLE)["Items"]
    with start() as (aws, _):
        after = aws.client("dynamodb").scan(**TABLE)["Items"]
    assert before == after == [item("a", n=8), item("d", n=1), item("e")]


def test_a_reverse_query_pages_with_a_projection_that_leaves_out_the_keys(start):
    def pages(db):
        found = db.get_paginator("query").paginate(
            **TABLE,
            KeyConditionExpression="pk = :p AND begins_with(sk, :s)",
            ExpressionAttributeValues={":p": {"S": "p"}, ":s": {"S": "log#"}},
            ProjectionExpression="#n",
            ExpressionAttributeNames={"#n": "n"},
            ScanIndexForward=False,
            Limit=2,
        )
        return [page["Items"] for page in found]

    expected = [[{"n": {"N": n}} for n in page] for page in ("43", "21", "0")]
    with start() as (aws, _):
        db = aws.client("dynamodb")
        for each in [item("head"), item("run-on"), *(item(f"log#{n}", n=n, other=1) for n in range(5))]:
            db.put_item(**TABLE, Item=each)
        assert pages(db) == expected
        assert db.get_item(**TABLE, Key=item("log#4"))["Item"] == item("log#4", n=4, other=1)
    with start() as (aws, _):
        assert pages(aws.client("dynamodb")) == expected


def receive(sqs, url, wait=0):
    return sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10, WaitTimeSeconds=wait).get("Messages", [])


def test_a_delay_outlasts_restarts_and_then_ends(start):
    with start() as (aws, urls):
        for body, seconds in {"late": 900, "soon": 1}.items():
            aws.client("sqs").send_message(QueueUrl=urls["work"], MessageBody=body, DelaySeconds=seconds)
    for _ in range(2):
        with start() as (aws, urls):
            sqs = aws.client("sqs")
            assert [message["Body"] for message in receive(sqs, urls["work"], 20)] == ["soon"]
            counts = sqs.get_queue_attributes(QueueUrl=urls["work"], AttributeNames=["All"])["Attributes"]
            assert counts["ApproximateNumberOfMessagesDelayed"] == "1"


def test_a_watch_of_any_age_can_be_hidden_and_comes_at_once_after_a_restart(start):
    with start() as (aws, urls):
        run = item("run", "run#r") | {"caller": {"S": "me"}, "status": {"S": "running"}}
        aws.client("dynamodb").put_item(**TABLE, Item=run)
        sqs, url = aws.client("sqs"), urls["watch"]
        sqs.send_message(QueueUrl=url, MessageBody=json.dumps({"run": "r"}), DelaySeconds=0)
        with aws.lock:
            aws.backend("sqs").held("sennit-dev-watch")[0].sent_timestamp -= 86_400_000

        def hide(seconds):
            [message] = receive(sqs, url, 20)
            handle = message["ReceiptHandle"]
            sqs.change_message_visibility(QueueUrl=url, ReceiptHandle=handle, VisibilityTimeout=seconds)

        hide(0)
        hide(3600)
        assert receive(sqs, url) == []
    with start() as (aws, urls):
        assert len(receive(aws.client("sqs"), urls["watch"])) == 1
