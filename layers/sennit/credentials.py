"""A person's own AWS credentials, with their failures put into sentences."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import boto3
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


def default_session() -> Any:
    """A boto3 session for the region that the CDK would deploy to."""
    with explained():
        # The CDK deploys to AWS_REGION if it is set, so we must look there first too.
        return boto3.Session(region_name=os.environ.get("AWS_REGION") or None)


def current_credentials(session: Any) -> Any:
    """A session's AWS credentials, renewed if they are about to expire."""
    with explained():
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
def explained() -> Iterator[None]:
    """Turns botocore's errors into a SennitError that says what to do."""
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
