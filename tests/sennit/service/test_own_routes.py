"""A project's own routes, on the local stack."""

import pytest

BACKEND = "arn:aws:iam::123456789012:user/backend"


@pytest.fixture(scope="module")
def served(serve):
    auth = {"trusted_backends": [BACKEND], "cors_origins": ["https://app.example"]}
    with serve(api={"routes": "own_routes"}, auth=auth) as api:
        yield api


def test_a_route_knows_the_caller_that_runs_have(api):
    reply = api.get("/v1/app/me")
    assert reply.json() == {"id": api.arn, "operator": False}
    assert reply.headers["Cache-Control"] == "no-store"
    user = {"Sennit-User": "ada"}
    named, known = (api.other(BACKEND).request("GET", path, user) for path in ("/v1/app/me", "/v1/usage"))
    assert named.json()["id"] == known.json()["caller"] != BACKEND
    assert api.request("GET", "/v1/app/me", user).status_code == 403


def test_arguments_arrive_decoded_and_checked(api):
    reply = api.request("PUT", "/v1/app/ratings/th%C3%A9%20vert%2541", data='{"stars": 4}')
    assert reply.json() == {"product": "thé vert%41", "stars": 4, "by": api.arn}
    for stars in (9, "many"):
        refused = api.request("PUT", "/v1/app/ratings/tea", json={"stars": stars})
        assert (refused.status_code, refused.headers["Content-Type"]) == (422, "application/problem+json")
        assert refused.json()["detail"].startswith("stars: ")
    assert api.request("PUT", "/v1/app/ratings/..%2Ftea", json={"stars": 4}).status_code == 404
    assert api.get("/v1/app/me", other="1").status_code == 422


def test_a_route_may_read_a_secret_and_shape_its_reply(api, key):
    reply = api.get("/v1/app/key", longer=1)
    assert (reply.status_code, reply.text) == (201, str(len(key) + 1))
    assert reply.headers["Cache-Control"] == "max-age=5"


@pytest.mark.parametrize("path", ["crash", "mistyped"])
def test_a_fault_in_a_route_is_a_500_without_its_text(api, path):
    reply = api.get(f"/v1/app/{path}")
    assert (reply.status_code, "swordfish" in reply.text) == (500, False)


def test_a_missing_thing_is_told_from_a_missing_route(api):
    assert api.get("/v1/app/missing").json()["detail"] == "There is no such order."
    assert api.get("/v1/app/nothing").json()["detail"].startswith("There is no such route.")


def test_browsers_may_call_the_routes_and_openapi_lists_them(api):
    origin = {"Origin": "https://app.example"}
    assert "PUT" in api.request("OPTIONS", "/v1/app/me", origin).headers["Access-Control-Allow-Methods"]
    assert api.request("GET", "/v1/app/me", origin).headers["Access-Control-Allow-Origin"] == origin["Origin"]
    assert {"/v1/app/ratings/{product}", "/v1/runs"} <= api.get("/v1/openapi.json").json()["paths"].keys()
