"""The manual's routes, and some that go wrong."""

import re
from pathlib import Path

from aws_lambda_powertools.event_handler.exceptions import NotFoundError

from sennit.service import secret
from sennit.service.routes import Response

MANUAL = Path(__file__).parents[3] / "docs/service/own-routes.md"
sample = {}
exec(re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.S)[1], sample)
router = sample["router"]


@router.get("/crash")
def crash():
    raise ValueError("the password is swordfish")


@router.get("/mistyped")
def mistyped() -> int:
    return "swordfish"


@router.get("/missing")
def missing():
    raise NotFoundError("There is no such order.")


@router.get("/key")
def key(longer: int = 0):
    length = len(secret("GOOGLE_MAPS_API_KEY")) + longer
    return Response(201, "text/plain", str(length), {"Cache-Control": "max-age=5"})
