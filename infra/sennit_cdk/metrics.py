"""The metrics that the dashboard and the alarms read."""

from dataclasses import dataclass

from aws_cdk import aws_apigateway as apigateway
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_lambda as lambda_

from sennit_cdk.queues import Queues


@dataclass(frozen=True)
class Metrics:
    """A stage's CloudWatch metrics, for alarms and graphs."""

    environment: dict[str, str]
    """The functions' variables, which tell Powertools the namespace and the dimension."""
    api: apigateway.RestApi
    functions: dict[str, lambda_.Function]
    queues: Queues

    def own(self, name: str, statistic: str = "Sum") -> cloudwatch.Metric:
        """A metric that Sennit itself reports, such as `RunSeconds`. docs/operate/telemetry.md lists them."""
        return cloudwatch.Metric(
            namespace=self.environment["POWERTOOLS_METRICS_NAMESPACE"],
            metric_name=name,
            dimensions_map={"service": self.environment["POWERTOOLS_SERVICE_NAME"]},
            statistic=statistic,
        )
