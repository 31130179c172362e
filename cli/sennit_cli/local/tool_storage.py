"""The tables and buckets that `[local]` in sennit.toml asks for, which a project's own tools use."""

import json
from decimal import Decimal
from typing import Any

from sennit.errors import SennitError
from sennit.service.settings.local import Keys, Local, LocalTable
from sennit_cli.local.aws import REGION, LocalAws


def create_tool_storage(aws: LocalAws, local: Local) -> None:
    """Makes the buckets, and the tables with their first items. Hold the lock of `aws`."""
    for bucket in dict.fromkeys(local.buckets):
        if bucket in aws.backend("s3").buckets:
            raise SennitError(
                f"sennit.toml: local.buckets: {bucket} is the service's own. Choose another name."
            )
        aws.backend("s3").create_bucket(bucket, REGION)
    for name, table in local.tables.items():
        if name in aws.backend("dynamodb").tables:
            raise SennitError(f"sennit.toml: local.tables: {name} is the service's own. Choose another name.")
        aws.call("dynamodb", "CreateTable", TableName=name, **_definition(table))
        for number, item in enumerate(table.items):
            try:
                aws.call("dynamodb", "PutItem", TableName=name, Item=_attributes(item))
            except (SennitError, TypeError, ArithmeticError) as error:
                raise SennitError(f"sennit.toml: local.tables.{name}.items.{number}: {error}") from None


def _definition(table: LocalTable) -> dict[str, Any]:
    types = dict(key for keys in (table, *table.indexes.values()) for key in keys.key_types)
    indexes = [
        {"IndexName": name, "KeySchema": _key_schema(keys), "Projection": {"ProjectionType": "ALL"}}
        for name, keys in table.indexes.items()
    ]
    return {
        "BillingMode": "PAY_PER_REQUEST",
        "KeySchema": _key_schema(table),
        "AttributeDefinitions": [{"AttributeName": n, "AttributeType": kind} for n, kind in types.items()],
        **({"GlobalSecondaryIndexes": indexes} if indexes else {}),
    }


def _key_schema(keys: Keys) -> list[dict[str, str]]:
    roles = zip(keys.key_types, ("HASH", "RANGE"), strict=False)
    return [{"AttributeName": name, "KeyType": role} for (name, _), role in roles]


def _attributes(item: dict[str, Any]) -> dict[str, Any]:
    """An item in DynamoDB's format. TOML's dates and times become ISO 8601 text."""
    from boto3.dynamodb.types import TypeSerializer

    exact = json.loads(json.dumps(item, default=lambda time: time.isoformat()), parse_float=Decimal)
    return dict(TypeSerializer().serialize(exact)["M"])
