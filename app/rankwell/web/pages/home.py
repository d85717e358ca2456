"""The first page: a user's projects."""

from fastapi import APIRouter, Response

from rankwell.projects import projects
from rankwell.reports import progress
from rankwell.web.access import Admin, SignedIn
from rankwell.web.rendering import link, page, redirect
from rankwell.web.sample import set_up_sample

router = APIRouter()


@router.get("/")
def home_page(visit: SignedIn) -> Response:
    with visit.db.read() as db:
        seen = projects.all_seen_by(db, visit.user)
    mine = [(project, role, *progress.item_counts(visit.db, project)) for project, role in seen]
    return page(visit, "home.html", mine=mine)


@router.post("/sample")
def try_sample(visit: Admin) -> Response:
    return redirect(visit, link(set_up_sample(visit.deployment)))
