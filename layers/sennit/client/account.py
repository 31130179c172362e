"""The caller's own AWS account, with its failures put into sentences."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from botocore.config import Config
from botocore.exceptions import (
    ClientError,
)

from sennit.aws import error_code
from sennit.credentials import NO_REGION, current_credentials, default_session, explained
from sennit.errors import SennitError


class NoSuchStack(SennitError):
    """The stage is not deployed in this account and region."""


@contextmanager
def aws_client(service: str, session: Any = None, region: str | None = None) -> Iterator[Any]:
    """A boto3 client whose failures become a `SennitError` that names the fix."""
    session = session or default_session()
    if not (region or session.region_name):
        raise SennitError(NO_REGION)
    current_credentials(session)
    config = Config(connect_timeout=5, read_timeout=20, retries={"mode": "standard"})
    with explained(), closing(session.client(service, region_name=region, config=config)) as client:
        yield client


def stack_parameter(name: str) -> str:
    """The SSM parameter that says which CloudFormation stack holds the stage `NAME-STAGE`."""
    return f"/sennit/{name}/stack"


def output_description(name: str, output: str) -> str:
    """What marks an output as that of the stage `NAME-STAGE`. In a stack of the user's, the CDK changes its key."""
    return f"{output} of Sennit's {name}"


class Stack:
    """The outputs of a deployed stage, as they were when this was made.

    `name` is `NAME-STAGE`. The stage is in the stack of that name, or else in the one that its SSM parameter names.
    """

    def __init__(self, name: str, session: Any = None, region: str | None = None) -> None:
        self._name = name
        self._deploy = f"Deploy it with `cdk deploy -c stage={name.rpartition('-')[2]}`"
        with aws_client("cloudformation", session, region) as client:
            self.region: str = client.meta.region_name
            self._where = f"{name} in {self.region}"
            self._stack = self._find(client, session)

    def output(self, name: str) -> str:
        """The value of an output, such as `ApiUrl`."""
        if (value := self._output(self._stack, name)) is None:
            status = self._stack["StackStatus"]
            raise SennitError(f"The stack {self._where} ({status}) has no output {name}. {self._deploy}.")
        return value

    def _find(self, client: Any, session: Any) -> dict[str, Any]:
        named: dict[str, Any] | None = None
        denial, unseen = None, ""
        try:
            named = _describe(client, self._name)
        except ClientError as error:
            if "Denied" not in error_code(error):
                raise
            denial = error  # A narrow policy allows only the stack that really holds the stage.
        if named and self._output(named, "ApiUrl"):
            return named
        try:
            with aws_client("ssm", session, self.region) as ssm:
                holder = _parameter(ssm, stack_parameter(self._name))
        except SennitError as error:
            holder, unseen = None, f" If it is in a stack of another name, that cannot be found: {error}"
        if found := (holder and _describe(client, holder)) or named:
            return found
        raise denial or NoSuchStack(
            f"There is no stack {self._where}. {self._deploy}, or check AWS_REGION.{unseen}"
        )

    def _output(self, stack: dict[str, Any], name: str) -> str | None:
        outputs = stack.get("Outputs", [])
        for output in outputs:
            if output.get("Description") == output_description(self._name, name):
                return str(output["OutputValue"])
        # A SennitStack has plain keys. Another stack's `ApiUrl` is not ours, and must not be sent a token.
        by_key = {output["OutputKey"]: str(output["OutputValue"]) for output in outputs}
        return by_key.get(name) if "TriggerRules" in by_key else None


def _describe(client: Any, name: str) -> dict[str, Any] | None:
    try:
        return dict(client.describe_stacks(StackName=name)["Stacks"][0])
    except ClientError as error:
        if error_code(error) != "ValidationError":
            raise
        return None


def _parameter(ssm: Any, name: str) -> str | None:
    try:
        return str(ssm.get_parameter(Name=name)["Parameter"]["Value"])
    except ssm.exceptions.ParameterNotFound:
        return None
