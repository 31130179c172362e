"""What the watch function may do: look at runs, wake or end them, and announce them."""

from aws_cdk import Aws
from aws_cdk import aws_iam as iam

from infra.data import Data
from infra.queues import Queues
from sennit.service import layout


def grant_watch_rights(role: iam.IRole, data: Data, queues: Queues, topic_arns: list[str]) -> None:
    for actions, resources in (
        (["dynamodb:GetItem", "dynamodb:UpdateItem"], [data.table.table_arn]),
        (["s3:GetObject", "s3:PutObject"], [data.bucket.arn_for_objects("bodies/*")]),
        (["sqs:GetQueueAttributes", "sqs:SendMessage"], [queues.by_name["work"].queue_arn]),
        (["sns:Publish"], list(dict.fromkeys(topic_arns))),
    ):
        if resources:
            role.add_to_principal_policy(iam.PolicyStatement(actions=actions, resources=resources))
    role.add_to_principal_policy(
        iam.PolicyStatement(
            actions=["events:PutEvents"],
            resources=[f"arn:{Aws.PARTITION}:events:{Aws.REGION}:{Aws.ACCOUNT_ID}:event-bus/default"],
            conditions={"ForAllValues:StringEquals": {"events:source": layout.EVENT_SOURCE}},
        )
    )
