"""What callers may send. All of it is checked before anything is stored."""

import base64
import binascii
import json
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    model_validator,
)

from sennit.messages import MAX_NESTING, Block, nested_deeper_than
from sennit.service.problems import Problem
from sennit.session.session_manager import SESSION_ID, SESSION_ID_RULE

MAX_BODY_BYTES = 5_000_000
MAX_VALUES = 200_000
"""In a body. Each takes Python some twenty times the bytes that it takes in JSON."""
IDEMPOTENCY_KEY = r"^[!-~]{1,255}$"

_ERRORS_SHOWN = 10
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?')

B = TypeVar("B", bound=BaseModel)


def read_json(event: dict[str, Any]) -> dict[str, Any]:
    body = event.get("body") or ""
    data = base64.b64decode(body) if event.get("isBase64Encoded") else body.encode(errors="surrogatepass")
    if len(data) > MAX_BODY_BYTES:
        raise Problem(413, f"The body has {len(data):,} bytes. The limit is {MAX_BODY_BYTES:,}.")
    if _separators(data) > MAX_VALUES and _separators(_STRING.sub(b"", data)) > MAX_VALUES:
        raise Problem(422, f"The body has more than {MAX_VALUES:,} fields and items, which is the limit.")
    too_deep = Problem(400, f"The body is nested deeper than {MAX_NESTING} levels.")
    try:
        value = json.loads(data)
        if nested_deeper_than(value, MAX_NESTING):
            raise too_deep
        json.dumps(
            value, ensure_ascii=False, allow_nan=False
        ).encode()  # Refuses NaN and half a surrogate pair.
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise Problem(400, f"The body is not valid JSON in UTF-8: {error}.") from None
    if not isinstance(value, dict):
        raise Problem(400, "The body must be a JSON object.")
    return value


def _separators(data: bytes) -> int:
    return sum(map(data.count, (b",", b"[", b"{")))


def check_query(event: dict[str, Any], known: list[str]) -> None:
    """A parameter that is ignored would pass for a filter that has been applied."""
    for name in event.get("queryStringParameters") or ():
        if name not in known:
            raise Problem(
                422, f"{name[:64]}: unknown parameter. This route takes {', '.join(known) or 'none'}."
            )


def split_path(path: str) -> tuple[str, str]:
    """The stage or a custom domain's base path, which may itself be `v1`, and the route."""
    found = re.search(r"/v1/(?!v1/)", path)
    start = found.start() if found else 0
    return path[:start], path[start:]


def header(event: dict[str, Any], name: str) -> str | None:
    return next(
        (value for key, value in (event.get("headers") or {}).items() if key.lower() == name.lower()), None
    )


def header_values(event: dict[str, Any], name: str) -> list[str]:
    """`headers` keeps only the last value of one that is repeated."""
    sent = event.get("multiValueHeaders") or {key: [v] for key, v in (event.get("headers") or {}).items()}
    return [value or "" for key, values in sent.items() if key.lower() == name.lower() for value in values]


def idempotency_key(event: dict[str, Any]) -> str | None:
    key = header(event, "Idempotency-Key")
    if key is not None and not re.fullmatch(IDEMPOTENCY_KEY, key):
        raise Problem(422, "Idempotency-Key: use 1 to 255 visible ASCII characters.")
    return key


def parse(model: type[B], value: dict[str, Any]) -> B:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise invalid(error.errors()) from None


def invalid(errors: Sequence[Any]) -> Problem:
    """Pydantic's errors, without the input that they quote."""
    sentences = []
    for error in errors[:_ERRORS_SHOWN]:
        where = ".".join(
            str(part)[:64] for part in error["loc"] if part not in ("body", "as text", "as blocks")
        )
        reason = error["msg"].removeprefix("Value error, ")
        if error["type"] == "extra_forbidden":
            reason = "unknown field"
        elif error["type"] == "string_pattern_mismatch" and where.endswith(("session_id", "threadId")):
            reason = f"use {SESSION_ID_RULE}"
        sentences.append(f"{where}: {reason}." if where else f"{reason}.")
    return Problem(422, " ".join(sentences))


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("the prompt is blank")
    return text


def _base64(text: str) -> str:
    try:
        base64.b64decode(text, validate=True)
    except (binascii.Error, ValueError):
        raise ValueError("must be base64") from None
    return text


Text = Annotated[str, AfterValidator(_not_blank)]
SessionId = Annotated[str, Field(pattern=f"^{SESSION_ID}$")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _few_unknown_fields(cls, given: Any) -> Any:
        """pydantic would word an error for every one of them."""
        if isinstance(given, dict) and len(given) > _ERRORS_SHOWN + len(cls.model_fields):
            unknown = next(name for name in given if name not in cls.model_fields)
            raise ValueError(f"{unknown[:64]}: unknown field, and so are many others")
        return given


class Source(Body):
    """Bytes only. An S3 location would be read with the function's rights, not the caller's."""

    bytes: Annotated[str, Field(min_length=1, description="Base64."), AfterValidator(_base64)]


class Image(Body):
    format: Literal["png", "jpeg", "gif", "webp"]
    source: Source


class Document(Body):
    format: Literal["pdf", "csv", "doc", "docx", "xls", "xlsx", "html", "txt", "md"]
    name: Annotated[str, Field(min_length=1, max_length=200)]
    source: Source


class ContentBlock(Body):
    text: Text | None = None
    image: Image | None = None
    document: Document | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(part is not None for part in (self.text, self.image, self.document)) != 1:
            raise ValueError("a block holds exactly one of text, image and document")
        return self


class RunRequest(Body):
    input: Annotated[
        Annotated[Text, Tag("as text")]
        | Annotated[
            list[ContentBlock], Field(min_length=1, max_length=100, fail_fast=True), Tag("as blocks")
        ],
        Discriminator(lambda value: "as blocks" if isinstance(value, list) else "as text"),
    ]
    agent: Annotated[str, Field(max_length=64)] | None = Field(
        None, description="By default the session's agent, or for a new session the first that is deployed."
    )
    session_id: SessionId | None = Field(None, description="Without one, a new session starts.")
    background: bool = Field(False, description="Answer 202 at once.")
    if_busy: Literal["queue", "reject"] = "queue"

    def blocks(self) -> list[Block]:
        if isinstance(self.input, str):
            return [{"text": self.input}]
        return [block.model_dump(exclude_none=True) for block in self.input]


class Answer(Body):
    interrupt_id: Annotated[str, Field(max_length=64)]
    response: Any


class ResumeRequest(Body):
    responses: Annotated[list[Answer], Field(min_length=1, max_length=1000, fail_fast=True)]
    background: bool = Field(False, description="Answer 202 at once.")

    @model_validator(mode="after")
    def _one_answer_each(self) -> Self:
        if len(self.answers()) < len(self.responses):
            raise ValueError("responses: an interrupt is answered twice")
        return self

    def answers(self) -> dict[str, Any]:
        return {answer.interrupt_id: answer.response for answer in self.responses}
