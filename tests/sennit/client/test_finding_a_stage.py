"""`Client.for_stack`, against an account that holds the stage in one stack or another."""

import json
import threading

import pytest
from werkzeug import Request, Response
from werkzeug.serving import make_server

from sennit.client import Client
from sennit.errors import SennitError


class Account:
    """Each API in it has one agent, named as the API's path."""

    def __init__(self):
        self.stacks, self.parameters, self.denied, self.asked = {}, {}, set(), []

    def __call__(self, request):
        if request.method == "GET":
            return Response(json.dumps({"items": [{"name": request.path.split("/")[1]}]}))
        name = request.form.get("StackName") or request.get_json(force=True)["Name"]
        self.asked.append(name)
        if not request.form:
            if name in self.parameters and name not in self.denied:
                return Response(json.dumps({"Parameter": {"Value": self.parameters[name]}}))
            code = "AccessDeniedException" if name in self.denied else "ParameterNotFound"
            return Response(json.dumps({"__type": code, "message": "No"}), 400)
        if name in self.denied or name not in self.stacks:
            code = "AccessDenied" if name in self.denied else "ValidationError"
            return Response(f"<ErrorResponse><Error><Code>{code}</Code></Error></ErrorResponse>", 400)
        outputs = "".join(
            f"<member><OutputKey>{key}</OutputKey><OutputValue>{request.url_root}{key}</OutputValue>"
            f"<Description>{description}</Description></member>"
            for key, description in self.stacks[name].items()
        )
        stack = f"<member><StackStatus>CREATE_COMPLETE</StackStatus><Outputs>{outputs}</Outputs></member>"
        return Response(f"<R><DescribeStacksResult><Stacks>{stack}</Stacks></DescribeStacksResult></R>")


@pytest.fixture
def account(monkeypatch):
    account = Account()
    account.stacks["Prod-Shop"] = {
        "ApiUrl": "The shop's own",
        "Trial1": "ApiUrl of Sennit's shop-dev",
        "Agents1": "ApiUrl of Sennit's shop-prod",
    }
    account.parameters["/sennit/shop-prod/stack"] = "Prod-Shop"
    with make_server("127.0.0.1", 0, Request.application(account)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.port}")
        yield account
        server.shutdown()


def found():
    with Client.for_stack("shop-prod") as client:
        return client.agents()[0]["name"]


def test_a_stack_of_the_stages_name_takes_no_further_right(account):
    account.stacks["shop-prod"] = {"ApiUrl": "", "TriggerRules": ""}
    assert (found(), account.asked) == ("ApiUrl", ["shop-prod"])


def test_a_stage_is_found_among_others_in_a_stack_of_any_name(account):
    assert found() == "Agents1"
    account.denied.add("shop-prod")
    assert found() == "Agents1"


def test_an_unrelated_stack_of_that_name_is_never_called(account):
    account.stacks["shop-prod"] = {"ApiUrl": "The shop's own"}
    assert found() == "Agents1"
    account.parameters.clear()
    with pytest.raises(SennitError, match="has no output ApiUrl"):
        found()


def test_a_missing_right_is_named(account):
    account.denied.add("/sennit/shop-prod/stack")
    with pytest.raises(SennitError, match=r"no stack shop-prod .* AWS refused GetParameter"):
        found()
    account.denied.add("shop-prod")
    with pytest.raises(SennitError, match="AWS refused DescribeStacks"):
        found()
