"""Added to the copy's agents: a tool that needs a right which the stack does not give by itself."""

import boto3

from sennit import Agent, tool


@tool
def read_report() -> str:
    """Read the latest report."""
    return str(boto3.client("s3").get_object(Bucket="reports", Key="latest")["Body"].read().decode())


def reports_agent() -> Agent:
    """An agent with that tool."""
    return Agent(name="reports", tools=[read_report])
