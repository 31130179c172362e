"""cdk-nag's AWS Solutions rules, and why the stack departs from some of them."""

from aws_cdk import Acknowledgment, App, CfnElement, Token, Validations
from cdk_nag import AwsSolutionsChecks
from constructs import IConstruct

from infra.bedrock import bedrock_statements
from infra.bundle import Target
from infra.stack import SennitStack
from sennit.service.settings import Settings

# How cdk-nag spells these inside the id of a finding.
PARTITION, REGION, ACCOUNT = "<AWS::Partition>", "<AWS::Region>", "<AWS::AccountId>"


def check_with_nag(app: App, stack: SennitStack, settings: Settings) -> None:
    Validations.of(app).add_plugins(AwsSolutionsChecks(app))

    def logical_id(construct: IConstruct) -> str:
        resource = construct.node.default_child
        assert isinstance(resource, CfnElement)
        return str(stack.resolve(stack.get_logical_id(resource)))

    bucket, functions, rest = stack.data.bucket, stack.functions, stack.api.rest
    _accept(bucket, "S1", "Only the functions' roles reach the bucket, and their traces show each call.")

    if functions.target.python != Target.python:
        _accept(functions, "L1", "This runtime was asked for with `-c python`.")
    for holder in (functions, *stack.runtimes):
        _accept(holder, "IAM5[Resource::*]", "Tracing, metrics and network actions take no resource.")
        for arn in (arn for _, resources in stack.tool_rights for arn in resources):
            if "*" in arn and not Token.is_unresolved(arn):
                _accept(holder, f"IAM5[Resource::{arn}]", "Granted to tools by name, in app.py.")
        for objects in ("*", "bodies/*"):
            arn = f"<{logical_id(bucket)}.Arn>/{objects}"
            _accept(holder, f"IAM5[Resource::{arn}]", "Objects are named at run time.")
        for statement in bedrock_statements(
            settings, stack.bundle.bedrock_uses, partition=PARTITION, region=REGION, account=ACCOUNT
        ):
            for arn in statement["Resource"]:
                if "*" in arn and "Condition" in statement:
                    _accept(holder, f"IAM5[Resource::{arn}]", "Only through a named inference profile.")
                elif arn.endswith(":guardrail-profile/*"):
                    _accept(holder, f"IAM5[Resource::{arn}]", "Of use only with a named guardrail.")
    for runtime in stack.runtimes:
        _accept_cdks_grants(stack, runtime)
    watch = stack.queues.by_name["watch"]
    _accept(watch, "SQS3", "A watch is received again and again for as long as its run lives.")

    _accept(rest, "APIG2", "The service validates every request, and names the mistake.")
    _accept(
        rest, "APIG3", "Every method needs a signature or a token. A web ACL is the account owner's choice."
    )
    _accept(rest, "APIG6", "Execution logs repeat the access log, at a price.")
    _accept(rest, "COG4", "Callers are authorized by IAM, or by a JWT of any issuer.")
    logging = f"arn:{PARTITION}:iam::aws:policy/service-role/AmazonAPIGatewayPushToCloudWatchLogs"
    _accept(rest, f"IAM4[Policy::{logging}]", "This role serves every API of the region, not ours alone.")

    stage = f"<{logical_id(rest)}>/<{logical_id(rest.deployment_stage)}>"
    region, account = _place(stack)
    routes = f"arn:{PARTITION}:execute-api:{region}:{account}:{stage}/*/v1/*"
    _accept(
        stack.api.caller_policy, f"IAM5[Resource::{routes}]", "A caller may use every route of one stage."
    )


def _accept_cdks_grants(stack: SennitStack, runtime: IConstruct) -> None:
    region, account = _place(stack)
    partition = PARTITION if Token.is_unresolved(stack.partition) else stack.partition
    groups = f"arn:{partition}:logs:{region}:{account}:log-group:"
    directory = f"arn:{partition}:bedrock-agentcore:{region}:{account}:workload-identity-directory/default"
    assets = f"cdk-{stack.synthesizer.bootstrap_qualifier}-assets-{account}-{region}"
    for finding in (
        f"Resource::{groups}*",
        f"Resource::{groups}/aws/bedrock-agentcore/runtimes/*",
        f"Resource::{groups}/aws/bedrock-agentcore/runtimes/*:log-stream:*",
        f"Resource::{directory}/workload-identity/*",
        f"Resource::arn:{partition}:s3:::{assets}/*",
        *(f"Action::s3:{action}*" for action in ("GetBucket", "GetObject", "List")),
    ):
        _accept(runtime, f"IAM5[{finding}]", "CDK gives this to every runtime: its logs, identity and zip.")


def _place(stack: SennitStack) -> tuple[str, str]:
    """Its region and account, as a finding spells them."""
    return (
        REGION if Token.is_unresolved(stack.region) else stack.region,
        ACCOUNT if Token.is_unresolved(stack.account) else stack.account,
    )


def _accept(construct: IConstruct, rule: str, reason: str) -> None:
    Validations.of(construct).acknowledge(
        Acknowledgment(id=f"AwsSolutions::AwsSolutions-{rule}", reason=reason)
    )
