"""An annotator's own judgments, and revising them."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Query, Response

from rankwell.annotation import leases, submit
from rankwell.core.columns import MAX_ID
from rankwell.core.errors import NotFoundError
from rankwell.judgments import judgments
from rankwell.projects import guidelines
from rankwell.projects.texts import responses_by_id
from rankwell.reports import own_work
from rankwell.web import cards
from rankwell.web.access import Member, RowId
from rankwell.web.bodies import Submission
from rankwell.web.desk import desk_of
from rankwell.web.rendering import page

router = APIRouter(prefix="/projects/{project}/history")


@router.get("")
def listing(visit: Member, before: Annotated[int | None, Query(ge=1, le=MAX_ID)] = None) -> Response:
    with visit.db.snapshot() as db:
        rows = own_work.history(db, visit.annotator, before) if visit.annotator else []
        texts = responses_by_id(db, (response_id for row in rows for response_id in row.shown))
    size = own_work.PAGE_SIZE
    return page(visit, "history.html", rows=rows[:size], texts=texts, has_more=len(rows) > size, before=before)


@router.get("/{lease_id}")
def revision_page(visit: Member, lease_id: RowId) -> Response:
    with visit.db.snapshot() as db:
        lease = leases.own(db, visit.annotator, lease_id)
        standing = submit.standing(db, lease)
        if standing is None:
            raise NotFoundError("You have no verdict on this item to change.")
        shown = leases.show(db, lease)
        context = {"verdicts": own_work.verdicts_on(db, lease.id), "guidelines": guidelines.current(db, visit.project)}
    given = asdict(judgments.verdict_of(standing))
    return page(visit, "revise.html", shown=shown, responses=cards.of(shown.responses), given=given, **context)


@router.post("")
def revise(visit: Member, body: Submission) -> Response:
    with desk_of(visit) as desk:
        submit.revise(*desk, desk.own(body.lease), body.verdict(), body.seconds)
    return Response(status_code=204)
