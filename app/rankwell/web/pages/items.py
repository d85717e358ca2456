"""Browsing a project's items, and taking them out."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from rankwell.annotation import removal
from rankwell.core import text
from rankwell.generation import needs
from rankwell.projects.texts import responses_by_id
from rankwell.reports import browsing
from rankwell.reports.browsing import PAGE_SIZE, Show
from rankwell.reports.review_queue import Kind
from rankwell.web.access import Manager, Reviewer, RowId
from rankwell.web.looking import MAX_SEARCH, Cursor, Looking
from rankwell.web.rendering import link, page, redirect

router = APIRouter(prefix="/projects/{project}/items")


@router.get("")
def items_page(visit: Reviewer, scan: Looking, show: Show = "all", q: str = "", after: Cursor = 0) -> Response:
    words = text.checked(q, MAX_SEARCH)
    with visit.db.snapshot() as db:
        rows = browsing.search(db, visit.project, show, words, scan, PAGE_SIZE + 1)
        prompts_await = not (rows or words or after) and show == "all" and needs.any_awaits(db, visit.project.id)
    context = {"show": show, "q": words, "after": after, "scan": scan, "prompts_await": prompts_await}
    return page(
        visit, "items.html", rows=rows[:PAGE_SIZE], has_more=len(rows) > PAGE_SIZE, max_search=MAX_SEARCH, **context
    )


@router.get("/{item_id}")
def item_page(visit: Reviewer, item_id: RowId, queue: Kind | None = None) -> Response:
    with visit.db.snapshot() as db:
        item = browsing.item(db, visit.project, item_id)
        texts = responses_by_id(db, item.response_ids, with_sources=True)
        judged, skips = browsing.judgments_of(db, item.id), browsing.skips_of(db, item.id)
    return page(visit, "item.html", item=item, texts=texts, judgments=judged, skips=skips, queue=queue)


@router.post("/{item_id}/dismiss-flags")
def dismiss_flags(visit: Reviewer, item_id: RowId) -> Response:
    with visit.write() as (db, project):
        removal.dismiss_flags(db, browsing.item(db, project, item_id))
    return redirect(visit, link(project, "items", item_id))


@router.post("/{item_id}/withdrawn")
def set_withdrawn(visit: Manager, item_id: RowId, withdrawn: Annotated[bool, Form()]) -> Response:
    with visit.write() as (db, project):
        removal.set_withdrawn(db, browsing.item(db, project, item_id), withdrawn)
    return redirect(visit, link(project, "items", item_id))


@router.post("/{item_id}/erase")
def erase(visit: Manager, item_id: RowId) -> Response:
    with visit.write() as (db, project):
        removal.erase(db, browsing.item(db, project, item_id))
    return redirect(visit, link(project, "items"))
