"""The stores that lie across a network, when it misbehaves."""

import pytest

from sennit.errors import SessionError
from sennit_cli.standins.bedrock import Reply, tool_use

pytestmark = pytest.mark.parametrize("store", ["s3", "dynamodb"], indirect=True)


def collide(request, proceed):
    if request.service == "s3":
        return request.error("ConditionalRequestConflict", 409)
    if request.operation != "TransactWriteItems":
        return request.error("TransactionConflictException")
    return request.error(
        "TransactionCanceledException", CancellationReasons=[{"Code": "TransactionConflict"}]
    )


def lose_reply(request, proceed):
    proceed()
    return request.error("InternalError", 500)


def strike(store, trouble, marker):
    """Troubles the first write that holds the marker."""
    struck = []

    def intercept(request, proceed):
        if (
            struck
            or marker not in request.body
            or request.operation not in ("PutObject", "PutItem", "UpdateItem", "TransactWriteItems")
        ):
            return proceed()
        struck.append(1)
        return trouble(request, proceed)

    store.aws.intercept = intercept
    return struck


@pytest.mark.parametrize("marker", [b"writer", b"Hello."], ids=["claim", "answer"])
@pytest.mark.parametrize("trouble", [collide, lose_reply])
def test_a_troubled_write_lands_once(store, bedrock, trouble, marker):
    struck = strike(store, trouble, marker)
    bedrock.script.append("Hello.")
    store.agent()("Hi.")
    assert (struck, store.texts()) == ([1], ["Hi.", "Hello."])


def test_a_turn_whose_last_reply_is_lost_succeeds_although_another_has_followed(store, bedrock):
    def overtake(request, proceed):
        reply = lose_reply(request, proceed)
        store.agent()("Next.")
        return reply

    marker = b'"claimed_until":0' if store.manager.startswith("S3") else rb"\"claimed_until\":0"
    strike(store, overtake, marker)
    bedrock.script += ["Hello.", "Yes."]
    assert str(store.agent()("Hi.")) == "Hello."
    assert store.texts() == ["Hi.", "Hello.", "Next.", "Yes."]


def test_a_tool_does_not_run_unless_its_start_is_stored(store, bedrock):
    ran = []

    def charge():
        ran.append(1)

    def refuse_writes(request):
        store.aws.intercept = lambda request, proceed: request.error("AccessDenied", 403)
        return Reply([tool_use("charge")])

    bedrock.script.append(refuse_writes)
    with pytest.raises(SessionError, match="AccessDenied"):
        store.agent(tools=[charge])("Pay.")
    assert ran == []


def test_a_forbidden_read_is_not_an_empty_session(store, bedrock):
    store.aws.intercept = lambda request, proceed: (
        request.error("AccessDenied", 403) if request.operation.startswith("Get") else proceed()
    )
    with pytest.raises(
        SessionError, match="s3:ListBucket" if store.manager.startswith("S3") else "AccessDenied"
    ):
        store.agent()("Hi.")
    assert (bedrock.requests, store.remains()) == ([], [])
