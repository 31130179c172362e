"""The alarms and the topic that they notify. docs/operate/operating.md says what to do for each."""

from aws_cdk import Aws
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sns as sns
from aws_cdk.aws_cloudwatch_actions import SnsAction
from aws_cdk.aws_sns_subscriptions import EmailSubscription
from constructs import Construct

from sennit.service import layout
from sennit.service.settings import Settings
from sennit_cdk.metrics import Metrics

# A message ages while its run works. This allows for one delivery that dies and a second that takes all its time.
OLDEST_WORK_SECONDS = layout.QUEUES["work"].visibility_seconds + layout.FUNCTIONS["worker"].timeout_seconds


class Alarms(Construct):
    """A stage's CloudWatch alarms, and the SNS `topic` that they notify."""

    def __init__(self, scope: Construct, id: str, *, settings: Settings, metrics: Metrics) -> None:
        super().__init__(scope, id)
        self._prefix = settings.stack_name
        self.topic = self._topic(settings.alarms.notify)
        self.all: list[cloudwatch.Alarm] = []

        queues, functions = metrics.queues.by_name, metrics.functions
        self.add("FailedRuns", "A run failed.", metrics.own("RunsFailed"))
        self.add("ErrorsLogged", "The service caught an error and logged it.", metrics.own("ErrorsLogged"))
        self.add("Api5xx", "The API answered with a 5xx status.", metrics.api.metric_server_error())
        dead = metrics.queues.dead_letters.metric_approximate_number_of_messages_visible()
        self.add("DeadLetters", "A message failed every delivery.", dead)
        age = queues["work"].metric_approximate_age_of_oldest_message()
        self.add("WorkQueueAge", "Work is older than two deliveries explain.", age, OLDEST_WORK_SECONDS)

        # A watch message stays for as long as its run, so age is no sign of trouble. One that stays visible is.
        for name, queue in queues.items():
            waiting = queue.metric_approximate_number_of_messages_visible(statistic="Minimum")
            meaning = f"Messages have waited in the {name} queue for 15 minutes on end."
            self.add(f"{name.title()}Backlog", meaning, waiting, periods=3)

        # Outcomes are counted by the watch function, so FailedRuns is blind while that one is broken.
        self.add("WatchCrashes", "The watch function crashed.", functions["watch"].metric_errors())
        # A worker exits on purpose after a tool's timeout, and the run of one that dies is recovered.
        self.add("WorkerCrashes", "The worker keeps crashing.", functions["worker"].metric_errors(), 3)
        for name, function in functions.items():
            meaning = f"Lambda had no concurrency left for the {name} function."
            self.add(f"{name.title()}Throttles", meaning, function.metric_throttles())

    def add(
        self, name: str, meaning: str, metric: cloudwatch.Metric, threshold: float = 1, *, periods: int = 1
    ) -> None:
        """Adds an alarm, which goes off once `metric` has reached `threshold` in `periods` periods in a row."""
        alarm = metric.create_alarm(
            self,
            name,
            alarm_name=f"{self._prefix}-{name}",
            alarm_description=f"{meaning} See docs/operate/operating.md.",
            threshold=threshold,
            evaluation_periods=periods,
            treat_missing_data=cloudwatch.TreatMissingData.NOT_BREACHING,
        )
        alarm.add_alarm_action(SnsAction(self.topic))
        self.all.append(alarm)

    def _topic(self, notify: str | None) -> sns.ITopic:
        if notify and notify.startswith("arn:"):
            return sns.Topic.from_topic_arn(self, "Topic", notify)
        topic = sns.Topic(self, "Topic", enforce_ssl=True)
        # Enforcing TLS replaces the topic's default policy, which is what lets CloudWatch publish.
        alarms = f"arn:{Aws.PARTITION}:cloudwatch:{Aws.REGION}:{Aws.ACCOUNT_ID}:alarm:{self._prefix}-*"
        topic.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
                actions=["sns:Publish"],
                resources=[topic.topic_arn],
                conditions={"ArnLike": {"aws:SourceArn": alarms}},
            )
        )
        if notify:
            topic.add_subscription(EmailSubscription(notify))
        return topic
