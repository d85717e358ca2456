"""The audit log, for admins."""

from dataclasses import asdict
from urllib.parse import urlencode

from fastapi import APIRouter, Response

from rankwell.accounts import audit_search
from rankwell.web.access import Admin
from rankwell.web.api.audit import Wanted
from rankwell.web.api.paging import Paged
from rankwell.web.rendering import page

router = APIRouter()


@router.get("/audit")
def audit_page(visit: Admin, wanted: Wanted, window: Paged) -> Response:
    with visit.db.read() as db:
        found = audit_search.search(db, wanted, window.limit + 1, window.cursor)
    return page(
        visit,
        "audit.html",
        events=found[: window.limit],
        has_older=len(found) > window.limit,
        has_newer=window.cursor is not None,
        wanted=wanted,
        query=urlencode({name: value for name, value in asdict(wanted).items() if value}),
    )
