"""The tables of sennit.toml that only the CDK stack reads."""

from typing import Annotated

from pydantic import Field

from sennit.service.settings.types import Recipient, Table, matching

_ID = "([0-9a-f]{8}|[0-9a-f]{17})"
Subnet = Annotated[str, matching(f"subnet-{_ID}", "a subnet's id, as in subnet-0123456789abcdef0")]
SecurityGroup = Annotated[str, matching(f"sg-{_ID}", "a security group's id, as in sg-0123456789abcdef0")]


class Alarms(Table):
    notify: Recipient | None = None
    """Who hears of alarms: an email address, or the ARN of an SNS topic in the stack's region.

    Without it, the stack's own topic has no subscriber.
    """


class Functions(Table):
    """The size and number of the functions that run agents. The ranges are Lambda's."""

    memory_mb: Annotated[int, Field(ge=128, le=10_240)] = 1024
    """Of `worker` and `stream`. Lambda gives processor time in proportion."""
    max_workers: Annotated[int, Field(ge=2, le=1000)] = 5
    """How many runs the work queue starts at once. The default leaves half of a new account's quota to the API."""


class Vpc(Table):
    """Where the functions that run agents are attached. The counts are Lambda's limits."""

    subnets: Annotated[list[Subnet], Field(min_length=1, max_length=16)]
    """Ids of 1 to 16 existing private subnets, from which AWS's services can be reached."""
    security_groups: Annotated[list[SecurityGroup], Field(min_length=1, max_length=5)]
    """Ids of 1 to 5 existing security groups of the same VPC."""
