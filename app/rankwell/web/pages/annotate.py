"""The annotation page. Each action is one request, which answers with the next thing to show."""

from contextlib import suppress

from fastapi import APIRouter, Response

from rankwell.annotation import leases, queue, submit
from rankwell.annotation.leases import Lease, Shown
from rankwell.core.errors import NotFoundError
from rankwell.projects import guidelines
from rankwell.reports import own_work
from rankwell.web import cards
from rankwell.web.access import Member, ProjectVisit
from rankwell.web.bodies import Body, LeaseId, OnLease, Skip, Submission
from rankwell.web.desk import Desk, desk_of
from rankwell.web.rendering import page

router = APIRouter(prefix="/projects/{project}/annotate")


class Resume(Body):
    lease: LeaseId | None = None  # one for which the browser holds unsent work


@router.post("/judge")
def judge(visit: Member, body: Submission) -> Response:
    with desk_of(visit) as desk:
        desk.judge(body)
        found = _look(desk, desk.take())
    return _draw(visit, found)


@router.post("/skip")
def skip(visit: Member, body: Skip) -> Response:
    with desk_of(visit) as desk:
        desk.skip(body)
        found = _look(desk, desk.take())
    return _draw(visit, found)


@router.post("/undo")
def undo(visit: Member, body: OnLease) -> Response:
    with desk_of(visit) as desk:
        submit.undo(*desk, desk.own(body.lease))
        found = _look(desk, desk.take())
    return _draw(visit, found)


@router.post("/next")
def next_item(visit: Member, body: Resume) -> Response:
    with desk_of(visit) as desk:
        lease = desk.take()
        if body.lease and not (lease and lease.id == body.lease):
            with suppress(NotFoundError):
                unfinished = desk.own(body.lease)
                if unfinished.state in ("open", "expired"):
                    lease = unfinished
        found = _look(desk, lease)
    return _draw(visit, found)


@router.get("")
def workplace(visit: Member) -> Response:
    with visit.db.read() as db:
        return page(visit, "annotate.html", guidelines=guidelines.current(db, visit.project))


@router.get("/guidelines")
def current_guidelines(visit: Member) -> Response:
    with visit.db.read() as db:
        return page(visit, "parts/guidelines.html", guidelines=guidelines.current(db, visit.project))


@router.get("/progress")
def progress(visit: Member) -> own_work.Tally:
    with visit.db.snapshot() as db:
        return own_work.tally(db, visit.project, visit.user.name)


def _look(desk: Desk, lease: Lease | None) -> Shown | int:
    """The item, or else the number of items that others hold."""
    return leases.show(desk.db, lease) if lease else queue.count_held_by_others(*desk)


def _draw(visit: ProjectVisit, found: Shown | int) -> Response:
    """After the commit, so that nobody waits for the project's lock while Markdown is rendered."""
    if isinstance(found, int):
        return page(visit, "parts/nothing_left.html", held=found)
    return page(visit, "parts/item.html", shown=found, responses=cards.of(found.responses), given=None)
