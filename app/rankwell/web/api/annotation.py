"""Annotating by program: take a lease, send a verdict."""

from dataclasses import asdict

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from rankwell.annotation import leases, queue
from rankwell.core.errors import ConflictError
from rankwell.web.access import Member
from rankwell.web.bodies import Skip, Submission
from rankwell.web.desk import desk_of

router = APIRouter(prefix="/projects/{project}")

_RETRY_SECONDS = 15


@router.post("/leases")
def take_lease(visit: Member) -> Response:
    with desk_of(visit) as desk:
        if desk.project.state != "active":
            raise ConflictError("This project is paused or archived, so it hands out no items.")
        lease = desk.take()
        if lease is None:
            held = queue.count_held_by_others(*desk)
            return Response(status_code=204, headers={"Retry-After": str(_RETRY_SECONDS)} if held else None)
        shown = leases.show(desk.db, lease)
    return JSONResponse({"lease": shown.lease, "prompt": shown.prompt, "responses": shown.responses})


@router.post("/judgments")
def judge(visit: Member, body: Submission) -> Response:
    with desk_of(visit) as desk:
        receipt = desk.judge(body)
    return JSONResponse({"lease": body.lease} | asdict(receipt))


@router.post("/skips")
def skip(visit: Member, body: Skip) -> Response:
    with desk_of(visit) as desk:
        desk.skip(body)
    return JSONResponse({"lease": body.lease})
