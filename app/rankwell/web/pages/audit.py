"""The audit log, for admins."""

from dataclasses import asdict

from fastapi import APIRouter, Response

from rankwell.accounts import audit_search
from rankwell.core.errors import UserError
from rankwell.web.access import Admin
from rankwell.web.api.audit import Wanted
from rankwell.web.api.paging import Paged
from rankwell.web.languages import explain, language_of
from rankwell.web.rendering import page

router = APIRouter()


@router.get("/audit")
def audit_page(visit: Admin, wanted: Wanted, window: Paged) -> Response:
    found, problem = [], None
    try:
        with visit.db.read() as db:
            found = audit_search.search(db, wanted, window.limit + 1, window.cursor)
    except UserError as error:  # a name that nobody can have, which is mended in the form
        problem = explain(language_of(visit.request), error)
    return page(
        visit,
        "audit.html",
        422 if problem else 200,
        events=found[: window.limit],
        problem=problem,
        has_older=len(found) > window.limit,
        has_newer=window.cursor is not None,
        wanted=wanted,
        query={name: value for name, value in asdict(wanted).items() if value},
    )
