"""The reviewer's queue, and settling an item."""

from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, Field

from rankwell.annotation import reviews
from rankwell.core.errors import UserError
from rankwell.core.scanning import Scan
from rankwell.formats.rows import Verdict
from rankwell.registry import versions
from rankwell.reports import browsing, review_queue
from rankwell.reports.browsing import PAGE_SIZE
from rankwell.reports.review_queue import Kind
from rankwell.web import looking
from rankwell.web.access import ProjectVisit, Reviewer, RowId
from rankwell.web.looking import Cursor, Looking
from rankwell.web.rendering import link, page, redirect

router = APIRouter(prefix="/projects/{project}")

_ITEM = "/items/{item_id}"


class Ruling(BaseModel):
    choice: Annotated[int, Field(ge=0)] | Literal["tie", "all_bad", "ranks", ""] = ""
    rank: list[Annotated[int, Field(ge=1, le=1_000)] | Literal[""]] = []
    note: str = ""
    gold: bool = False
    queue: Kind | Literal[""] = ""  # the one that the reviewer is working through

    def verdict(self, count: int) -> Verdict:
        if self.choice == "ranks":
            if "" in self.rank:
                raise UserError("Give one rank for each of the %(count)s responses; 1 is best.", count=count)
            return Verdict(list(map(int, self.rank)), note=self.note)
        best = self.choice if isinstance(self.choice, int) else None
        return Verdict([1] * count if self.choice == "tie" else None, best, self.choice == "all_bad", note=self.note)


@router.get("/review")
def queue_page(visit: Reviewer, scan: Looking, show: Kind = "disputed", after: Cursor = 0) -> Response:
    with visit.db.snapshot() as db:
        found = list(islice(review_queue.entries(db, visit.project, show, scan), PAGE_SIZE + 1))
        has_model = bool(versions.newest(db, project_id=visit.project.id))
    context = {"show": show, "after": after, "has_more": len(found) > PAGE_SIZE, "has_model": has_model}
    return page(visit, "review.html", entries=found[:PAGE_SIZE], scan=scan, **context)


@router.get(_ITEM + "/next")
def next_in_queue(visit: Reviewer, item_id: RowId, queue: Kind = "disputed") -> Response:
    scan = Scan(item_id, seconds=looking.SECONDS)
    with visit.db.snapshot() as db:
        browsing.item(db, visit.project, item_id)
        entry = next(review_queue.entries(db, visit.project, queue, scan), None)
    if scan.paused_at:  # the list goes on looking
        return redirect(visit, link(visit.project, "review", show=queue, after=scan.paused_at))
    if entry is None:
        return redirect(visit, link(visit.project, "review", show=queue))
    return redirect(visit, link(visit.project, "items", entry.item.id, queue=queue))


@router.post(_ITEM + "/review")
def settle(visit: Reviewer, item_id: RowId, form: Annotated[Ruling, Form()]) -> Response:
    with visit.write() as (db, project):
        item = browsing.item(db, project, item_id)
        reviews.settle(db, project, item, visit.user.name, form.verdict(len(item.response_ids)))
        reviews.set_gold(db, project, browsing.item(db, project, item_id), form.gold)
    return next_in_queue(visit, item_id, form.queue) if form.queue else _back(visit, item_id)


@router.post(_ITEM + "/reopen")
def reopen(visit: Reviewer, item_id: RowId) -> Response:
    with visit.write() as (db, project):
        reviews.reopen(db, project, browsing.item(db, project, item_id))
    return _back(visit, item_id)


@router.post(_ITEM + "/gold")
def set_gold(visit: Reviewer, item_id: RowId, gold: Annotated[bool, Form()] = False) -> Response:
    with visit.write() as (db, project):
        reviews.set_gold(db, project, browsing.item(db, project, item_id), gold)
    return _back(visit, item_id)


def _back(visit: ProjectVisit, item_id: int) -> Response:
    return redirect(visit, link(visit.project, "items", item_id))
