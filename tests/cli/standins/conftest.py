import boto3
import pytest
from botocore.config import Config

from sennit_cli.standins.bedrock import BedrockStandIn
from standins.weather import WEATHER


@pytest.fixture(scope="module")
def running():
    with BedrockStandIn(rules=[WEATHER]) as stand_in:
        yield stand_in


@pytest.fixture
def bedrock(running):
    running.script.clear()
    running.requests.clear()
    return running


@pytest.fixture(scope="module")
def client(running):
    config = Config(retries={"total_max_attempts": 1})
    return boto3.client("bedrock-runtime", endpoint_url=running.url, config=config)
