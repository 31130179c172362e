"""What the routes share: who is calling, common parameters, and the form of a reply."""

from http import HTTPStatus
from typing import Annotated, Any

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.api_gateway import BaseRouter
from aws_lambda_powertools.event_handler.openapi.params import Header, Path, Query
from pydantic import BaseModel

from sennit.messages import dumps
from sennit.service.http.callers import Caller, caller_of
from sennit.service.http.gateway import IDEMPOTENCY_KEY
from sennit.service.http.outputs import ProblemDocument
from sennit.service.problems import MEDIA_TYPE
from sennit.session.session_manager import SESSION_ID

SessionPath = Annotated[str, Path(pattern=f"^{SESSION_ID}$")]
Cursor = Annotated[
    str | None, Query(pattern=r"^[\w.:-]{1,100}$", description="The `next` of the page before.")
]
Owner = Annotated[
    str | None,
    Query(
        alias="caller",
        min_length=1,
        max_length=4000,
        description="For operators: whose it is. In lists, `*` is everybody.",
    ),
]
Key = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        pattern=IDEMPOTENCY_KEY,
        description="A request that repeats it is the same request.",
    ),
]
Limit = Annotated[int, Query(ge=1, le=100)]


def caller() -> Caller:
    """The caller of the request that is being answered."""
    return caller_of(BaseRouter.current_event.raw_event)


def reply(body: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response[Any]:
    """A JSON reply that no cache keeps."""
    media_type = MEDIA_TYPE if status >= 400 else "application/json"
    return Response(status, media_type, dumps(body), {"Cache-Control": "no-store", **(headers or {})})


def described(*problems: int, **answers: tuple[str, type[BaseModel] | None]) -> Any:
    """A route's responses for OpenAPI: its own problems' statuses, and keywords such as `http200=("A run.", Run)`."""
    responses: dict[int, Any] = {
        status: {
            "description": HTTPStatus(status).phrase,
            "content": {MEDIA_TYPE: {"model": ProblemDocument}},
        }
        for status in (401, 403, 404, 422, 429, 500, *problems)
    }
    responses[422]["description"] = "Invalid Field"  # Python's phrases for these two vary with its version.
    if 413 in responses:
        responses[413]["description"] = "Body Too Large"
    for name, (description, model) in answers.items():
        content = {"content": {"application/json": {"model": model}}} if model else {}
        responses[int(name.removeprefix("http"))] = {"description": description, **content}
    return dict(sorted(responses.items()))
