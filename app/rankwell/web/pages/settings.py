"""A project's settings, guidelines and end."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Form, Response
from pydantic import BaseModel

from rankwell.judgments.tables import judgments
from rankwell.projects import guidelines
from rankwell.projects.projects import RANGES
from rankwell.projects.tables import ProjectState, Selection, Task
from rankwell.registry import versions
from rankwell.reports import browsing
from rankwell.web import managing
from rankwell.web.access import Manager
from rankwell.web.managing import ranged
from rankwell.web.pages.entrance import Text
from rankwell.web.rendering import link, page, redirect

router = APIRouter(prefix="/projects/{project}/settings")


class Annotating(BaseModel):
    task: Task
    overlap: int = ranged("overlap")
    max_shown: int = ranged("max_shown")
    lease_minutes: int = ranged("lease_minutes")
    ask_strength: bool = False
    ask_ratings: bool = False
    require_note: bool = False


class Checking(BaseModel):
    overlap_percent: int = ranged("overlap_percent")
    tie_break: bool = False
    gold_percent: int = ranged("gold_percent")
    qualification_items: int = ranged("qualification_items")
    qualification_percent: int = ranged("qualification_percent")


class Training(BaseModel):
    schedule_on: bool = False
    schedule_minutes: int = ranged("schedule_minutes")
    schedule_judgments: int = ranged("schedule_judgments")


@router.get("")
def settings_page(visit: Manager) -> Response:
    with visit.db.read() as db:
        return page(visit, "settings.html", ranges=RANGES, guidelines=guidelines.versions(db, visit.project))


@router.post("/annotating")
def save_annotating(visit: Manager, form: Annotated[Annotating, Form()]) -> Response:
    managing.change(visit, **form.model_dump())
    return page(visit, "parts/saved.html")


@router.post("/checking")
def save_checking(visit: Manager, form: Annotated[Checking, Form()]) -> Response:
    managing.change(visit, **form.model_dump())
    return page(visit, "parts/saved.html")


@router.post("/selection")
def save_selection(visit: Manager, selection: Annotated[Selection, Form()]) -> Response:
    managing.change(visit, selection=selection)
    return page(visit, "parts/saved.html")


@router.post("/training")
def save_training(visit: Manager, form: Annotated[Training, Form()]) -> Response:
    managing.change(visit, **form.model_dump())
    return page(visit, "parts/saved.html")


@router.post("/guidelines")
def save_guidelines(visit: Manager, markdown: Text = "") -> Response:
    with visit.write() as (db, project):
        guidelines.publish(db, project, markdown, visit.user.name)
        every = guidelines.versions(db, project)
    return page(visit, "parts/saved_guidelines.html", guidelines=every)


@router.post("/state")
def set_state(visit: Manager, state: Annotated[ProjectState, Form()]) -> Response:
    return redirect(visit, link(managing.change(visit, state=state), "settings"))


@router.get("/delete")
def delete_page(visit: Manager) -> Response:
    with visit.db.snapshot() as db:
        every, items = versions.of_project(db, visit.project.id), browsing.count(db, visit.project, "all")
        judged = db.scalar(sa.select(sa.func.count()).select_from(judgments).filter_by(project_id=visit.project.id))
    return page(visit, "delete_project.html", items=items, judgments=judged, versions=every)


@router.post("/delete")
def delete(visit: Manager, name: Text = "") -> Response:
    managing.delete(visit, name)
    return redirect(visit, "/")
