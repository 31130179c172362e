"""A queue of the rehearsal's own, which receives what the stack sends out."""

import json

from rehearsal.caller import Json
from rehearsal.emulator import ACCOUNT, REGION, Emulator
from rehearsal.expect import eventually


class Inbox:
    """A queue that is subscribed to the stack's announcements and to the schedule's topic."""

    def __init__(self, aws: Emulator) -> None:
        self._sqs = aws.client("sqs")
        self._received: list[Json] = []
        arn = f"arn:aws:sqs:{REGION}:{ACCOUNT}:inbox"
        senders = {"Service": ["events.amazonaws.com", "sns.amazonaws.com"]}
        allow = {"Effect": "Allow", "Principal": senders, "Action": "sqs:SendMessage", "Resource": arn}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [allow]})
        self._url = self._sqs.create_queue(QueueName="inbox", Attributes={"Policy": policy})["QueueUrl"]

        events, sns = aws.client("events"), aws.client("sns")
        events.put_rule(Name="announcements", EventPattern=json.dumps({"source": ["sennit"]}))
        events.put_targets(Rule="announcements", Targets=[{"Id": "inbox", "Arn": arn}])
        sns.subscribe(TopicArn=sns.create_topic(Name="answers")["TopicArn"], Protocol="sqs", Endpoint=arn)

    def wait_for(self, field: str, value: str, about: str = "") -> Json:
        """A message that has that value in that field, and `about` somewhere in it."""

        def look() -> Json | None:
            reply = self._sqs.receive_message(
                QueueUrl=self._url, MaxNumberOfMessages=10, VisibilityTimeout=3600
            )
            self._received += [json.loads(message["Body"]) for message in reply.get("Messages", [])]
            return next((m for m in self._received if m.get(field) == value and about in str(m)), None)

        return eventually(look, f"a message with {value!r} {about}")
