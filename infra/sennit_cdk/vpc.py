"""Attaches the functions that run agents to existing subnets, so that tools reach private addresses."""

from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_

from sennit.service import layout
from sennit.service.settings.stack import Vpc
from sennit_cdk.functions import Functions

READING = ["ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets"]
CHANGING = [
    "ec2:AssignPrivateIpAddresses",
    "ec2:CreateNetworkInterface",
    "ec2:DeleteNetworkInterface",
    "ec2:UnassignPrivateIpAddresses",
]


def attach_to_vpc(functions: Functions, vpc: Vpc) -> None:
    """Attaches the functions that run agents. CDK's own `vpc=` would need a look-up at every synthesis."""
    for name, spec in layout.FUNCTIONS.items():
        if spec.runs_agents:
            resource = functions.by_name[name].node.default_child
            assert isinstance(resource, lambda_.CfnFunction)
            resource.vpc_config = lambda_.CfnFunction.VpcConfigProperty(
                subnet_ids=vpc.subnets, security_group_ids=vpc.security_groups
            )

    # Lambda makes the network interfaces with this role. Only calls from a function's own code carry the key
    # in the condition, so the denial keeps those rights from tools.
    role = functions.agent_role
    role.add_to_principal_policy(iam.PolicyStatement(actions=[*READING, *CHANGING], resources=["*"]))
    role.add_to_principal_policy(
        iam.PolicyStatement(
            effect=iam.Effect.DENY,
            actions=CHANGING,
            resources=["*"],
            conditions={"Null": {"lambda:SourceFunctionArn": "false"}},
        )
    )
