"""The annotation page. Each action is one request, which answers with the next thing to show."""

from contextlib import suppress

import sqlalchemy as sa
from fastapi import APIRouter, Response

from rankwell.annotation import leases, qualification, queue, submit
from rankwell.annotation.leases import Lease
from rankwell.core.errors import NotFoundError
from rankwell.judgments.annotators import Annotator
from rankwell.projects import guidelines
from rankwell.projects.tables import items
from rankwell.reports import own_work
from rankwell.web import cards
from rankwell.web.access import Member, ProjectVisit
from rankwell.web.bodies import Body, LeaseId, OnLease, Skip, Submission
from rankwell.web.desk import Desk, desk_of
from rankwell.web.rendering import page

router = APIRouter(prefix="/projects/{project}/annotate")


class Resume(Body):
    lease: LeaseId | None = None  # one for which the browser holds unsent work
    is_finished: bool = False  # whether that work is a whole verdict, which is kept whatever has happened since


@router.post("/judge")
def judge(visit: Member, body: Submission) -> Response:
    with desk_of(visit) as desk:
        judged, _ = desk.judge(body)
        if feedback := desk.feedback(judged):
            shown = leases.show(desk.db, judged)
            return page(visit, "parts/feedback.html", feedback=feedback, shown=shown, given=body.verdict())
        lease = desk.take()
    return _draw(visit, desk, lease)


@router.post("/skip")
def skip(visit: Member, body: Skip) -> Response:
    with desk_of(visit) as desk:
        desk.skip(body)
        lease = desk.take()
    return _draw(visit, desk, lease)


@router.post("/undo")
def undo(visit: Member, body: OnLease) -> Response:
    with desk_of(visit) as desk:
        submit.undo(*desk, desk.own(body.lease))
        lease = desk.take()
    return _draw(visit, desk, lease)


@router.post("/next")
def next_item(visit: Member, body: Resume) -> Response:
    with desk_of(visit) as desk:
        lease = desk.take()
        if body.lease and not (lease and lease.id == body.lease):
            with suppress(NotFoundError):
                unfinished = desk.own(body.lease)
                is_wanted = desk.project.state != "archived" and not leases.is_withdrawn(desk.db, unfinished)
                if unfinished.state in ("open", "expired") and (is_wanted or body.is_finished):
                    lease = unfinished
    return _draw(visit, desk, lease)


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
        return own_work.tally(db, visit.project, visit.annotator or Annotator(0, visit.user.name))


def _draw(visit: ProjectVisit, desk: Desk, lease: Lease | None) -> Response:
    """After the commit, so that nobody waits for the project's lock while texts are read and rendered."""
    with visit.db.read() as db:
        if lease is None:
            barred = qualification.why_barred(db, desk.project, desk.annotator)
            held = queue.count_held_by_others(db, desk.project, desk.annotator)
            has_items = db.scalar(sa.select(sa.exists().where(items.c.project_id == desk.project.id)))
            return page(
                visit, "parts/nothing_left.html", project=desk.project, held=held, barred=barred, has_items=has_items
            )
        shown = leases.show(db, lease)
        practice = lease.chosen_by == "qualification" and len(qualification.done(db, desk.annotator)) + 1
    responses = cards.of(shown.responses)
    return page(
        visit, "parts/item.html", project=desk.project, shown=shown, responses=responses, given=None, practice=practice
    )
