"""The CDK app: one stack for the stage chosen with `-c stage=NAME`."""

from pathlib import Path

from aws_cdk import App

from sennit_cdk import SennitStack

PROJECT = Path(__file__).resolve().parent

app = App()
stack = SennitStack(app, project=PROJECT, stage=app.node.try_get_context("stage"))

# Rights for your tools go here, a line each:
# stack.allow_tools(["s3:GetObject"], ["arn:aws:s3:::my-reports/*"])

# To serve an agent on Bedrock AgentCore Runtime too:
# stack.add_agentcore_runtime("weather")

app.synth()
