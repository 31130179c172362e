from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import pytest
import requests
from botocore.exceptions import ClientError
from hypothesis import given
from hypothesis import strategies as st

from sennit_cli.local.aws import LocalAws, local_client


@pytest.fixture(scope="module")
def shared_aws():
    with LocalAws() as aws:
        yield aws


@pytest.fixture
def aws(shared_aws):
    yield shared_aws
    shared_aws.intercept = None


@pytest.fixture(scope="module")
def db(shared_aws):
    def keys(partition, sort):
        return [{"AttributeName": partition, "KeyType": "HASH"}, {"AttributeName": sort, "KeyType": "RANGE"}]

    client = shared_aws.client("dynamodb")
    client.create_table(
        TableName="things",
        BillingMode="PAY_PER_REQUEST",
        KeySchema=keys("pk", "sk"),
        AttributeDefinitions=[
            {"AttributeName": n, "AttributeType": "S"} for n in ("pk", "sk", "owner_", "t")
        ],
        GlobalSecondaryIndexes=[
            {"IndexName": "owned", "KeySchema": keys("owner_", "t"), "Projection": {"ProjectionType": "ALL"}}
        ],
    )
    return client


def item(pk, sk="-", **more):
    return {name: {"S": value} for name, value in {"pk": pk, "sk": sk, **more}.items()}


def query(db, condition, values, **options):
    pages = db.get_paginator("query").paginate(
        TableName="things",
        KeyConditionExpression=condition,
        ExpressionAttributeValues={name: {"S": value} for name, value in values.items()},
        **options,
    )
    return [found["sk"]["S"] for page in pages for found in page["Items"]]


def test_a_conditional_write_has_one_winner(db):
    def claim(key):
        try:
            db.put_item(TableName="things", Item=item(key), ConditionExpression="attribute_not_exists(pk)")
        except db.exceptions.ConditionalCheckFailedException:
            return 0
        return 1

    with ThreadPoolExecutor(10) as pool:
        assert [sum(pool.map(claim, [f"race{n}"] * 10)) for n in range(5)] == [1] * 5


def test_a_cancelled_transaction_changes_nothing(db):
    db.put_item(TableName="things", Item=item("tx", "a", v="old"))
    update = {"UpdateExpression": "SET v = :v", "ExpressionAttributeValues": {":v": {"S": "new"}}}
    writes = [
        {"Update": {"TableName": "things", "Key": item("tx", "a"), **update}},
        {"Put": {"TableName": "things", "Item": item("tx", "b")}},
    ]
    check = {"TableName": "things", "Key": item("tx", "c"), "ConditionExpression": "attribute_exists(pk)"}
    with pytest.raises(ClientError) as caught:
        db.transact_write_items(TransactItems=[*writes, {"ConditionCheck": check}])
    reasons = [reason["Code"] for reason in caught.value.response["CancellationReasons"]]
    assert reasons == ["None", "None", "ConditionalCheckFailed"]
    assert db.get_item(TableName="things", Key=item("tx", "a"))["Item"]["v"] == {"S": "old"}
    assert query(db, "pk = :p", {":p": "tx"}) == ["a"]

    db.transact_write_items(TransactItems=writes)
    assert db.get_item(TableName="things", Key=item("tx", "a"))["Item"]["v"] == {"S": "new"}
    assert query(db, "pk = :p", {":p": "tx"}) == ["a", "b"]


SORT_KEYS = ["a", "aa", "ab", "b", "ba", "c", "é"]
CONDITIONS = {
    "sk = :a": lambda key, a: key == a,
    "sk < :a": lambda key, a: key < a,
    "sk <= :a": lambda key, a: key <= a,
    "sk > :a": lambda key, a: key > a,
    "sk >= :a": lambda key, a: key >= a,
    "sk BETWEEN :a AND :a": lambda key, a: key == a,
    "begins_with(sk, :a)": str.startswith,
}


@pytest.fixture(scope="module")
def partition(db):
    for key in reversed(SORT_KEYS):
        db.put_item(TableName="things", Item=item("range", key))


@given(
    st.sampled_from(list(CONDITIONS)), st.sampled_from([*SORT_KEYS, "bb"]), st.integers(1, 8), st.booleans()
)
def test_pages_of_a_query_hold_the_matching_keys_in_order(db, partition, condition, bound, limit, forward):
    values = {":p": "range", ":a": bound}
    found = query(db, f"pk = :p AND {condition}", values, Limit=limit, ScanIndexForward=forward)
    assert found == sorted((k for k in SORT_KEYS if CONDITIONS[condition](k, bound)), reverse=not forward)


def test_an_index_follows_writes(db):
    def listed():
        return query(db, "owner_ = :o", {":o": "me"}, IndexName="owned", Limit=1)

    for key, time in zip("abc", "211", strict=True):
        db.put_item(TableName="things", Item=item("listed", key, owner_="me", t=time))
    assert listed() == ["b", "c", "a"]
    db.put_item(TableName="things", Item=item("listed", "b", owner_="me", t="3"))
    assert listed() == ["c", "a", "b"]
    db.update_item(TableName="things", Key=item("listed", "a"), UpdateExpression="REMOVE t")
    db.batch_write_item(RequestItems={"things": [{"DeleteRequest": {"Key": item("listed", "c")}}]})
    assert listed() == ["b"]


def test_a_long_poll_lets_other_calls_through(aws):
    sqs, polling = aws.client("sqs"), Event()
    url = sqs.create_queue(QueueName="waiting")["QueueUrl"]
    aws.intercept = lambda request, proceed: polling.set() or proceed()
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(sqs.receive_message, QueueUrl=url, WaitTimeSeconds=20)
        polling.wait()
        sqs.list_queues()
        sqs.send_message(QueueUrl=url, MessageBody="hoi")
        assert poll.result()["Messages"][0]["Body"] == "hoi"


def test_intercept_sees_every_service(aws):
    seen = {}

    def watch(request, proceed):
        seen[request.service, request.operation] = request.params
        return proceed()

    aws.intercept = watch
    s3 = aws.client("s3")
    s3.create_bucket(Bucket="seen")
    s3.put_object(Bucket="seen", Key="a b/é", Body=b"\xff\x00")
    assert s3.head_object(Bucket="seen", Key="a b/é")["ContentLength"] == 2
    assert s3.get_object(Bucket="seen", Key="a b/é")["Body"].read() == b"\xff\x00"
    aws.client("sns").create_topic(Name="news")
    aws.client("events").put_events(Entries=[{"Source": "here", "DetailType": "t", "Detail": "{}"}])
    aws.client("secretsmanager").create_secret(Name="key", SecretString="value")
    assert seen["s3", "PutObject"] == {"Bucket": "seen", "Key": "a b/é"}
    assert seen["sns", "CreateTopic"]["Name"] == "news"
    assert seen["events", "PutEvents"]["Entries"][0]["Source"] == "here"
    assert seen["secretsmanager", "CreateSecret"]["Name"] == "key"


@pytest.mark.parametrize(
    ("service", "call"),
    [
        ("dynamodb", "list_tables"),
        ("s3", "list_buckets"),
        ("sqs", "list_queues"),
        ("sns", "list_topics"),
        ("events", "list_rules"),
        ("secretsmanager", "list_secrets"),
    ],
)
def test_intercept_fails_a_call(aws, service, call):
    aws.intercept = lambda request, proceed: request.error("Planted", message="on purpose")
    with pytest.raises(ClientError, match=r"\(Planted\).*on purpose"):
        getattr(aws.client(service), call)()


def test_a_dropped_reply_makes_the_client_repeat_a_write_that_happened(aws):
    sqs = aws.client("sqs")
    url = sqs.create_queue(QueueName="twice")["QueueUrl"]

    def drop_once(request, proceed):
        aws.intercept = None
        proceed()

    aws.intercept = drop_once
    sqs.send_message(QueueUrl=url, MessageBody="again")
    assert len(sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10)["Messages"]) == 2


def test_instances_share_nothing_and_leave_nothing(db):
    for _ in range(2):
        with LocalAws() as other:
            assert other.client("dynamodb").list_tables()["TableNames"] == []
            assert other.client("s3").list_buckets()["Buckets"] == []
            other.client("s3").create_bucket(Bucket="passing")
            other.client("s3").put_object(Bucket="passing", Key="k", Body=b"v")


def test_a_web_page_cannot_reach_it(aws):
    assert requests.get(aws.url, headers={"Host": "rebound.example"}).status_code == 403


@pytest.mark.parametrize(
    ("service", "call"), [("secretsmanager", "list_secrets"), ("s3", "list_buckets"), ("sns", "list_topics")]
)
def test_a_program_without_this_starts_token_is_refused(aws, service, call):
    with LocalAws() as other:
        stale = other.url.replace(other.origin, aws.origin)
    for url in (aws.origin, stale, aws.url[:-1], f"{aws.url}0"):
        with closing(local_client(service, url)) as client, pytest.raises(ClientError, match="token"):
            getattr(client, call)()
