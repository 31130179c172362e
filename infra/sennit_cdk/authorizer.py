"""The function that checks bearer tokens. It may write its log and its traces, and nothing else."""

from aws_cdk import Acknowledgment, Duration, Validations
from aws_cdk import aws_apigateway as apigateway
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from sennit.service import layout
from sennit.service.settings import Settings
from sennit_cdk.bundle import Bundle, Target
from sennit_cdk.logs import log_group


class Authorizer(Construct):
    """The API's token authorizer and its function, for `auth.mode = "jwt"`."""

    def __init__(
        self, scope: Construct, id: str, *, settings: Settings, bundle: Bundle, like: lambda_.Function
    ) -> None:
        super().__init__(scope, id)
        assert bundle.authorizer_layer
        code, layer = (
            lambda_.Code.from_asset(str(folder), asset_hash=folder.name)
            for folder in (bundle.code, bundle.authorizer_layer)
        )
        role = iam.Role(self, "Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"))
        logs = log_group(self, "Logs")
        logs.grant_write(role)
        self.function = lambda_.Function(
            self,
            "Function",
            runtime=like.runtime,
            architecture=like.architecture,
            code=code,
            layers=[
                lambda_.LayerVersion(
                    self, "Layer", code=layer, layer_version_name=f"{settings.stack_name}-authorizer"
                )
            ],
            handler="handlers.authorizer.handler",
            timeout=Duration.seconds(10),
            memory_size=1024,
            environment={
                "POWERTOOLS_SERVICE_NAME": settings.stack_name,
                "POWERTOOLS_METRICS_NAMESPACE": "Sennit",
                "SENNIT_SETTINGS": layout.SETTINGS_FILE,
            },
            role=role,
            log_group=logs,
            tracing=lambda_.Tracing.ACTIVE,
        )
        # API Gateway would keep a verdict for a fixed time, whenever the token expires.
        self.tokens = apigateway.TokenAuthorizer(
            self, "Tokens", handler=self.function, results_cache_ttl=Duration.seconds(0)
        )

        reasons = {"IAM5[Resource::*]": "X-Ray's write actions take no resource."}
        if bundle.target.python != Target.python:
            reasons["L1"] = "This runtime was asked for with `-c python`."
        for rule, reason in reasons.items():
            Validations.of(self).acknowledge(
                Acknowledgment(id=f"AwsSolutions::AwsSolutions-{rule}", reason=reason)
            )
