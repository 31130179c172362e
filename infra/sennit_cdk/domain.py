"""What `[api]` puts in front of the API: a custom domain and a web ACL."""

from aws_cdk import Stack, Token
from aws_cdk import aws_apigateway as apigateway
from aws_cdk import aws_certificatemanager as acm
from aws_cdk import aws_wafv2 as waf
from constructs import Construct

from sennit_cdk.bundle.command import BuildError


def add_domain(rest: apigateway.RestApi, name: str, certificate: str) -> apigateway.DomainName:
    """Serves the API's stage at the root of the domain `name`."""
    _check_place(rest, "certificate", certificate)
    return rest.add_domain_name(
        "Domain",
        domain_name=name,
        certificate=acm.Certificate.from_certificate_arn(rest, "Certificate", certificate),
        # An edge-optimized domain would end a stream after 30 silent seconds.
        endpoint_type=apigateway.EndpointType.REGIONAL,
        security_policy=apigateway.SecurityPolicy.TLS_1_2,
    )


def attach_web_acl(rest: apigateway.RestApi, web_acl: str) -> None:
    """Has AWS WAF inspect each request to the stage, by whichever name it comes."""
    _check_place(rest, "web_acl", web_acl)
    stage = rest.deployment_stage
    waf.CfnWebACLAssociation(stage, "WebAcl", resource_arn=stage.stage_arn, web_acl_arn=web_acl)


def _check_place(scope: Construct, key: str, arn: str) -> None:
    stack, (region, account) = Stack.of(scope), arn.split(":")[3:5]
    for kind, ours, theirs in (("region", stack.region, region), ("account", stack.account, account)):
        if not Token.is_unresolved(ours) and ours != theirs:
            raise BuildError(
                f"sennit.toml: api.{key}: it is in {theirs}, and must be in the stack's {kind}, {ours}."
            )
