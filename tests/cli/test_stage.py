"""The commands that work on a deployed stage, against moto's SQS."""

import json

import pytest
from click.testing import CliRunner
from werkzeug import Response

from sennit.service.store.keys import run_id_for
from sennit_cli.local.aws import LocalAws
from sennit_cli.main import main

SETTINGS = """
name = "shop"
schedules = [{name = "morning", prompt = "Hi", rate = "1 day", enabled = false}]
[stages.prod]
[stages.old]
"""
STACK = """<DescribeStacksResponse><DescribeStacksResult><Stacks><member>
<StackStatus>CREATE_COMPLETE</StackStatus><Outputs>{}</Outputs>
</member></Stacks></DescribeStacksResult></DescribeStacksResponse>"""
OUTPUT = "<member><OutputKey>{}</OutputKey><OutputValue>{}</OutputValue></member>"
RULE = "arn:aws:events:us-east-1:123456789012:rule/shop-prod-Jobs-A1"
NO_STACK = "<ErrorResponse><Error><Code>ValidationError</Code></Error></ErrorResponse>"


@pytest.fixture
def sqs(tmp_path, monkeypatch, serve):
    """Of an account with the queues `work` and `dead`, which the stack of stage prod names."""
    (tmp_path / "sennit.toml").write_text(SETTINGS)
    monkeypatch.chdir(tmp_path)
    with LocalAws() as local:
        monkeypatch.setenv("AWS_ENDPOINT_URL_SQS", local.url)
        sqs = local.client("sqs")
        outputs = "".join(
            OUTPUT.format(key, sqs.create_queue(QueueName=name)["QueueUrl"])
            for key, name in (("WorkQueueUrl", "work"), ("DeadLetterQueueUrl", "dead"))
        )
        outputs += OUTPUT.format("TriggerRules", json.dumps({"refunds": f"{RULE}2", "orders": RULE}))
        stacks = {"shop-prod": STACK.format(outputs), "shop-old": STACK.format("")}

        def describe(request):
            stack = stacks.get(request.form["StackName"])
            return Response(stack or NO_STACK, 200 if stack else 400)

        # moto's CloudFormation needs packages that nothing else here does.
        monkeypatch.setenv("AWS_ENDPOINT_URL_CLOUDFORMATION", serve(describe))
        no_parameter = serve(lambda request: Response('{"__type": "ParameterNotFound"}', 400))
        monkeypatch.setenv("AWS_ENDPOINT_URL_SSM", no_parameter)
        yield sqs


def sennit(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def drain(sqs, queue):
    bodies = []
    while messages := sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10).get("Messages"):
        bodies += [message["Body"] for message in messages]
    return sorted(bodies)


def held(sqs, queue):
    counts = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
    return sum(
        map(int, sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=counts)["Attributes"].values())
    )


def test_redrive_moves_every_message_and_says_how_many(sqs):
    bodies = sorted(json.dumps({"run": str(number)}) for number in range(12))
    for body in bodies:
        sqs.send_message(QueueUrl="dead", MessageBody=body)
    assert (
        sennit("runs", "redrive", "--stage", "prod").output == "Moved 12 messages back to the work queue.\n"
    )
    assert (drain(sqs, "work"), held(sqs, "dead")) == (bodies, 0)


def undelivered(sqs, body, **attributes):
    """Synthetic: as EventBridge and its Scheduler are described to write a dead letter."""
    typed = {name: {"DataType": "String", "StringValue": value} for name, value in attributes.items()}
    sqs.send_message(QueueUrl="dead", MessageBody=json.dumps(body), MessageAttributes=typed)


EVENT = {"id": "e1", "source": "shop", "detail": {"name": "Zoë"}}
TRIGGERED = {"trigger": "orders", "event": EVENT}
NOON = "2027-01-01T12:00:00Z"
FIRING = {"schedule": "morning", "time": NOON}


@pytest.mark.parametrize(
    ("body", "attributes", "message"),
    [
        (EVENT, {"RULE_ARN": RULE}, TRIGGERED),
        (TRIGGERED, {"RULE_ARN": RULE}, TRIGGERED),
        ({"MessageBody": json.dumps(FIRING), "QueueUrl": "work"}, {"SCHEDULED_TIME": NOON}, FIRING),
        (FIRING | {"time": "<aws.scheduler.scheduled-time>"}, {"SCHEDULED_TIME": NOON}, FIRING),
    ],
)
def test_what_eventbridge_could_not_deliver_is_redriven_as_its_firing(sqs, body, attributes, message):
    undelivered(sqs, body, **attributes)
    assert sennit("runs", "redrive", "--stage", "prod").exit_code == 0
    assert [json.loads(body) for body in drain(sqs, "work")] == [message]


def test_an_event_of_a_rule_that_is_gone_stays_and_the_others_move(sqs):
    undelivered(sqs, EVENT, RULE_ARN=f"{RULE}-gone")
    undelivered(sqs, EVENT, RULE_ARN=RULE)
    done = sennit("runs", "redrive", "--stage", "prod")
    assert (done.exit_code, held(sqs, "dead"), held(sqs, "work")) == (1, 1, 1)
    assert f"{RULE}-gone" in done.stderr


def test_a_message_that_cannot_be_sent_stays_a_dead_letter(sqs):
    sqs.send_message(QueueUrl="dead", MessageBody="{}")
    sqs.delete_queue(QueueUrl="work")
    done = sennit("runs", "redrive", "--stage", "prod")
    assert (done.exit_code, held(sqs, "dead")) == (1, 1)
    assert "Moved 0 messages" in done.stdout
    assert "AWS refused SendMessage" in done.stderr


def test_a_schedule_is_fired_and_its_run_is_named(sqs):
    done = sennit("schedules", "run", "morning", "--stage", "prod")
    (firing,) = map(json.loads, drain(sqs, "work"))
    assert firing["schedule"] == "morning"
    assert done.stdout == run_id_for("schedule:morning", firing["time"]) + "\n"


def test_a_stack_that_is_missing_or_lacks_an_output_is_explained(sqs):
    assert "no stack shop-dev in us-east-1" in sennit("runs", "redrive", "--stage", "dev").stderr
    assert "has no output WorkQueueUrl" in sennit("runs", "redrive", "--stage", "old").stderr
