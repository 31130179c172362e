"""Added to the copy: a route of the project's own, which reads a secret."""

from sennit.service import secret
from sennit.service.routes import Router, caller

router = Router()


@router.get("/me")
def me() -> dict[str, str | int]:
    """Who is calling, and how long the stored key is."""
    return {"id": caller().id, "key_length": len(secret("GOOGLE_MAPS_API_KEY"))}
