"""Whether this process is alive, and whether it can serve. Annotation needs only the database, so only that counts."""

from fastapi import APIRouter, Request

from rankwell.core import schema
from rankwell.core.errors import UnavailableError, UserError
from rankwell.web.access import deployment_of

public = APIRouter()


@public.get("/livez")
async def liveness() -> dict[str, str]:
    """On the event loop, since every thread may be waiting for the database, and a restart would not help that."""
    return {"status": "ok"}


@public.get("/healthz")
def readiness(request: Request) -> dict[str, str]:
    try:
        schema.require_current(deployment_of(request).db)
    except UserError as error:
        raise UnavailableError(error.message, **error.values) from None
    return {"status": "ok"}
