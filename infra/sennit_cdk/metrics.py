"""The metrics that the dashboard and the alarms read."""

from dataclasses import dataclass

from aws_cdk import aws_apigateway as apigateway
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_lambda as lambda_

from sennit_cdk.queues import Queues


@dataclass(frozen=True)
class Metrics:
    environment: dict[str, str]
    """The functions' variables, which tell Powertools the namespace and the dimension."""
    api: apigateway.RestApi
    functions: dict[str, lambda_.Function]
    queues: Queues

    def own(self, name: str, statistic: str = "Sum") -> cloudwatch.Metric:
        """One of those in docs/operate/telemetry.md."""
        return cloudwatch.Metric(
            namespace=self.environment["POWERTOOLS_METRICS_NAMESPACE"],
            metric_name=name,
            dimensions_map={"service": self.environment["POWERTOOLS_SERVICE_NAME"]},
            statistic=statistic,
        )
