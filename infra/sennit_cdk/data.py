"""The table and the bucket that hold sessions and runs."""

from aws_cdk import Duration, RemovalPolicy, Stack
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3 as s3
from constructs import Construct

from sennit.service import layout
from sennit.service.settings import Settings

ITEM_ACTIONS = [
    "dynamodb:BatchGetItem",
    "dynamodb:ConditionCheckItem",
    "dynamodb:DeleteItem",
    "dynamodb:GetItem",
    "dynamodb:PutItem",
    "dynamodb:UpdateItem",
]
OBJECT_ACTIONS = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"]


class Data(Construct):
    """The table and the bucket. Their names are fixed, so `--import-existing-resources` can take them back."""

    def __init__(self, scope: Construct, id: str, *, settings: Settings) -> None:
        super().__init__(scope, id)
        removal = RemovalPolicy.DESTROY if settings.disposable else RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE

        self.table = dynamodb.Table(
            self,
            "Table",
            table_name=settings.stack_name,
            partition_key=_key(layout.PARTITION_KEY),
            sort_key=_key(layout.SORT_KEY),
            time_to_live_attribute=layout.TTL_ATTRIBUTE,
            billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
            point_in_time_recovery_specification=dynamodb.PointInTimeRecoverySpecification(
                point_in_time_recovery_enabled=True
            ),
            removal_policy=removal,
        )
        for name, (partition_key, sort_key) in layout.INDEXES.items():
            self.table.add_global_secondary_index(
                index_name=name,
                partition_key=_key(partition_key),
                sort_key=_key(sort_key),
                projection_type=dynamodb.ProjectionType.KEYS_ONLY,
            )

        self.bucket = s3.Bucket(
            self,
            "Bucket",
            bucket_name=f"{settings.stack_name}-{Stack.of(self).account}-{Stack.of(self).region}",
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            encryption=s3.BucketEncryption.S3_MANAGED,
            enforce_ssl=True,
            # A table restored to a point in time names bodies that were deleted since. 35 days is its reach.
            versioned=True,
            lifecycle_rules=[
                s3.LifecycleRule(
                    noncurrent_version_expiration=Duration.days(35), expired_object_delete_marker=True
                ),
                s3.LifecycleRule(
                    prefix=f"{layout.EVENT_PREFIX}/",
                    expiration=Duration.days(layout.EVENT_DAYS),
                    noncurrent_version_expiration=Duration.days(1),
                ),
            ],
            removal_policy=removal,
            auto_delete_objects=settings.disposable,
        )

    def grant_use(self, role: iam.IRole) -> None:
        """Lets a role read and write both."""
        table = self.table.table_arn
        for actions, resources in (
            ([*ITEM_ACTIONS, "dynamodb:BatchWriteItem"], [table]),
            (["dynamodb:Query"], [table, *(f"{table}/index/{name}" for name in layout.INDEXES)]),
            (OBJECT_ACTIONS, [self.bucket.arn_for_objects("*")]),
            (["s3:ListBucket"], [self.bucket.bucket_arn]),
        ):
            role.add_to_principal_policy(iam.PolicyStatement(actions=actions, resources=resources))


def _key(name: str) -> dynamodb.Attribute:
    return dynamodb.Attribute(name=name, type=dynamodb.AttributeType.STRING)
