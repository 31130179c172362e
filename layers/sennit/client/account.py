"""The caller's own AWS account, with its failures put into sentences."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import (
    BotoCoreError,
    ClientError,
    NoCredentialsError,
    NoRegionError,
)

from sennit.aws import error_code
from sennit.errors import SennitError

SIGN_IN = "Sign in (`aws sso login` or `aws configure`), or choose a profile with AWS_PROFILE."
NO_REGION = "No AWS region is set. Set AWS_REGION to the one that you deploy to."
_BAD_CREDENTIALS = ("ExpiredToken", "UnrecognizedClient", "InvalidClientTokenId", "InvalidSignature")


class NoSuchStack(SennitError):
    """The stage is not deployed in this account and region."""


def default_session() -> Any:
    """A boto3 session for the region that the CDK would deploy to."""
    with _explained():
        # The CDK deploys to AWS_REGION if it is set, so we must look there first too.
        return boto3.Session(region_name=os.environ.get("AWS_REGION") or None)


def current_credentials(session: Any) -> Any:
    """A session's AWS credentials, renewed if they are about to expire."""
    with _explained():
        try:
            credentials = session.get_credentials()
            frozen = credentials and credentials.get_frozen_credentials()
        # botocore raises RuntimeError if even renewed ones have expired, and lets a credential_process's errors out.
        except (BotoCoreError, RuntimeError, OSError, ValueError) as error:
            raise SennitError(
                f"Your AWS credentials have expired or cannot be read: {str(error).rstrip('. ')}. {SIGN_IN}"
            ) from None
        if not frozen:
            raise NoCredentialsError
        return frozen


@contextmanager
def aws_client(service: str, session: Any = None, region: str | None = None) -> Iterator[Any]:
    """A boto3 client whose failures become a `SennitError` that names the fix."""
    session = session or default_session()
    if not (region or session.region_name):
        raise SennitError(NO_REGION)
    current_credentials(session)
    config = Config(connect_timeout=5, read_timeout=20, retries={"mode": "standard"})
    with _explained(), closing(session.client(service, region_name=region, config=config)) as client:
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


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except NoRegionError:
        raise SennitError(NO_REGION) from None
    except NoCredentialsError:
        raise SennitError(f"No AWS credentials were found. {SIGN_IN}") from None
    except ClientError as error:
        code = error_code(error)
        if code.startswith(_BAD_CREDENTIALS):
            raise SennitError(f"Your AWS credentials have expired or are not valid. {SIGN_IN}") from None
        # After its first paragraph, a refused signature's message quotes the request with its session token.
        reason = str(error.response.get("Error", {}).get("Message")).partition("\n\n")[0]
        fix = " Allow it for your identity, or choose another with AWS_PROFILE." if "Denied" in code else ""
        raise SennitError(
            f"AWS refused {error.operation_name} ({code}): {reason.rstrip('.')}.{fix}"
        ) from None
    except BotoCoreError as error:
        raise SennitError(f"AWS could not be called: {error}") from None
