"""One stage's stack. It only wires the constructs together and grants rights."""

import json
import os
import sys
from typing import TYPE_CHECKING, Any

from aws_cdk import CfnOutput, Environment, Fn, Stack, Stage
from aws_cdk import aws_iam as iam
from constructs import Construct

from infra.agent_rights import grant_agent_rights
from infra.alarms import Alarms
from infra.api import Api
from infra.bundle import Bundle
from infra.dashboard import Dashboard
from infra.data import Data
from infra.functions import Functions
from infra.jobs import Jobs
from infra.metrics import Metrics
from infra.queues import Queues
from infra.vpc import attach_to_vpc
from infra.watch_rights import grant_watch_rights
from sennit.errors import SennitError
from sennit.service import layout
from sennit.service.settings import Settings

if TYPE_CHECKING:
    from infra.agentcore import AgentCoreRuntime


class SennitStack(Stack):
    """All that one stage deploys. It also takes any keyword of a CDK `Stack`, such as `env`."""

    def __init__(
        self,
        scope: Construct,
        *,
        settings: Settings,
        bundle: Bundle,
        env: Environment | dict[str, str] | None = None,
        **options: Any,
    ) -> None:
        # A CDK Stage would put its own name first, and the `sennit` command would not find the stack.
        options.setdefault("stack_name", settings.stack_name)
        options.setdefault("description", f"Sennit agents: {settings.stack_name}")
        super().__init__(scope, settings.stack_name, env=_environment(scope, env), **options)

        self.settings, self.bundle = settings, bundle
        self.data = Data(self, "Data", settings=settings)
        self.queues = Queues(self, "Queues")
        environment = layout.environment(
            settings,
            table=self.data.table.table_name,
            bucket=self.data.bucket.bucket_name,
            queue_urls={name: queue.queue_url for name, queue in self.queues.by_name.items()},
        )
        self.functions = Functions(
            self, "Functions", settings=settings, bundle=bundle, queues=self.queues, environment=environment
        )
        self.api = Api(self, "Api", settings=settings, functions=self.functions.by_name, bundle=bundle)
        self.jobs = Jobs(self, "Jobs", settings=settings, queues=self.queues)

        self.agent_role = self.functions.agent_role
        self.tool_rights: list[tuple[list[str], list[str]]] = []
        self.runtimes: list[AgentCoreRuntime] = []
        for role in (self.agent_role, self.functions.roles["api"]):
            self.data.grant_use(role)
            self.queues.grant_send(role)
        grant_agent_rights(self.agent_role, settings, bundle.bedrock_uses)
        grant_watch_rights(self.functions.roles["watch"], self.data, self.queues, self.jobs.topic_arns)
        if settings.vpc:
            attach_to_vpc(self.functions, settings.vpc)

        metrics = self.metrics = Metrics(environment, self.api.rest, self.functions.by_name, self.queues)
        self.alarms = Alarms(self, "Alarms", settings=settings, metrics=metrics)
        self.dashboard = Dashboard(self, "Dashboard", settings=settings, metrics=metrics, alarms=self.alarms)

        log_groups = [function.log_group.log_group_name for function in self.functions.by_name.values()]
        CfnOutput(self, "ApiUrl", value=self.api.url)
        CfnOutput(self, "CallerPolicyArn", value=self.api.caller_policy.managed_policy_arn)
        CfnOutput(self, "WorkQueueUrl", value=self.queues.by_name["work"].queue_url)
        CfnOutput(self, "DeadLetterQueueUrl", value=self.queues.dead_letters.queue_url)
        CfnOutput(self, "TriggerRules", value=json.dumps(self.jobs.rule_arns))
        CfnOutput(self, "DashboardUrl", value=self.dashboard.url)
        CfnOutput(self, "AlarmTopicArn", value=self.alarms.topic.topic_arn)
        CfnOutput(self, "LogGroups", value=Fn.join(",", log_groups))

    def allow_tools(self, actions: list[str], resources: list[str]) -> None:
        """Lets every tool call these AWS actions. For a construct's own grant methods, pass `agent_role`."""
        for role in (self.agent_role, *(runtime.role for runtime in self.runtimes)):
            role.add_to_principal_policy(iam.PolicyStatement(actions=actions, resources=resources))
        self.tool_rights.append((actions, resources))

    def add_agentcore_runtime(self, agent: str) -> "AgentCoreRuntime":
        """Serves an agent of AGENTS or sennit.toml on Bedrock AgentCore Runtime too."""
        from infra.agentcore import AgentCoreRuntime

        try:
            added = AgentCoreRuntime(
                self,
                f"AgentCore-{agent}",
                agent=agent,
                settings=self.settings,
                bundle=self.bundle,
                data=self.data,
            )
        except SennitError as error:
            sys.exit(str(error))
        for actions, resources in self.tool_rights:
            added.role.add_to_principal_policy(iam.PolicyStatement(actions=actions, resources=resources))
        self.runtimes.append(added)
        CfnOutput(self, f"AgentCoreArn-{agent}", value=added.runtime.agent_runtime_arn)
        return added


def _environment(scope: Construct, given: Environment | dict[str, str] | None) -> Environment:
    """Account and region each come from the first that has one: `given`, the CDK Stage around, or the shell."""
    given = given if isinstance(given, Environment) else Environment(**(given or {}))
    stage = next(each for each in reversed(scope.node.scopes) if isinstance(each, Stage))
    # The `cdk` command sets these when it has credentials. They make the bucket's name a literal, and
    # CloudFormation takes kept data back only by such a name.
    account = given.account or stage.account or os.environ.get("CDK_DEFAULT_ACCOUNT")
    region = given.region or stage.region or (os.environ.get("CDK_DEFAULT_REGION") if account else None)
    return Environment(account=account, region=region)
