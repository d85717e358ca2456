"""Projects by program: their settings, guidelines, state and end."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from rankwell.projects import guidelines, projects
from rankwell.projects.tables import ProjectState, Role, Selection, Task
from rankwell.projects.tables import guidelines as guideline_table
from rankwell.reports import progress
from rankwell.web import managing
from rankwell.web.access import Admin, Manager, Member, SignedIn, Visit
from rankwell.web.api.paging import Page, Paged
from rankwell.web.bodies import Body, Reply
from rankwell.web.managing import ranged

router = APIRouter(prefix="/projects")


class Project(Reply):
    name: str
    state: ProjectState
    synthetic: bool = Field(description="It is the sample, whose labels are a model's.")
    role: Role = Field(description="Yours.")
    items: int
    finished_items: int


class NewProject(Body):
    name: str = Field(examples=["chat"])


class NewState(Body):
    state: ProjectState


class Settings(Reply):
    task: Task = Field(
        description="With three responses or more: rank them all, or pick the best, which leaves the rest uncompared."
    )
    overlap: int = Field(description="Judgments for each item, each from another person. Imported votes count.")
    max_shown: int = Field(description="Responses shown at once. A larger set is sampled anew for each annotator.")
    lease_minutes: int = Field(description="How long an item is held for its annotator.")
    ask_strength: bool = Field(description="Offer slightly, clearly and much better. Training uses it.")
    ask_ratings: bool = Field(description="Offer a rating from 1 to 10 for each response. Training does not use it.")
    require_note: bool = Field(description="Every judgment needs a note.")
    schedule_on: bool = Field(description="Retrain on a schedule.")
    schedule_minutes: int = Field(description="The least time between scheduled runs.")
    schedule_judgments: int = Field(description="New judgments that make a run due.")
    overlap_percent: int = Field(description="The share of items that get a second vote, at an overlap of 1.")
    tie_break: bool = Field(description="Ask for one more vote where the votes are level.")
    gold_percent: int = Field(description="The share of turns that go to a gold item.")
    qualification_items: int = Field(description="Gold items that a newcomer practises on first; 0 for none.")
    qualification_percent: int = Field(description="The share of those that they must get right.")
    selection: Selection = Field(description="What is asked first: the model's picks, or items at random.")


class SettingsChange(Body):
    """What is left out, or null, stays as it is."""

    task: Task | None = None
    overlap: int | None = ranged("overlap", default=None)
    max_shown: int | None = ranged("max_shown", default=None)
    lease_minutes: int | None = ranged("lease_minutes", default=None)
    ask_strength: bool | None = None
    ask_ratings: bool | None = None
    require_note: bool | None = None
    schedule_on: bool | None = None
    schedule_minutes: int | None = ranged("schedule_minutes", default=None)
    schedule_judgments: int | None = ranged("schedule_judgments", default=None)
    overlap_percent: int | None = ranged("overlap_percent", default=None)
    tie_break: bool | None = None
    gold_percent: int | None = ranged("gold_percent", default=None)
    qualification_items: int | None = ranged("qualification_items", default=None)
    qualification_percent: int | None = ranged("qualification_percent", default=None)
    selection: Selection | None = None


class Guidelines(Reply):
    version: int | None = Field(description="Null until there are some.")
    text: str = Field(description="Markdown.")


class GuidelinesVersion(Guidelines):
    author: str
    created_at: datetime


class NewGuidelines(Body):
    text: str = Field(description="Markdown.")


@router.get("")
def list_projects(visit: SignedIn, window: Paged) -> Page[Project]:
    """Those on whose team you are, oldest first. An admin sees them all."""
    with visit.db.read() as db:
        seen = projects.all_seen_by(db, visit.user)
    return window.among(seen, lambda one: one[0].id, lambda one: _project(visit, *one))


@router.post("", status_code=201)
def create_project(visit: Admin, body: NewProject) -> Project:
    with visit.db.write() as db:
        project = projects.create(db, body.name)
    return _project(visit, project, "manager")


@router.get("/{project}")
def read_project(visit: Member) -> Project:
    return _project(visit, visit.project, visit.role)


@router.delete("/{project}", status_code=204)
def delete_project(visit: Manager, confirm: Annotated[str, Query(description="The project's name again.")]) -> None:
    """Deletes its items, judgments and models for good."""
    managing.delete(visit, confirm)


@router.put("/{project}/state")
def set_state(visit: Manager, body: NewState) -> Project:
    """Pauses, archives or restores the project."""
    return _project(visit, managing.change(visit, state=body.state), visit.role)


@router.get("/{project}/settings")
def read_settings(visit: Manager) -> Settings:
    return Settings.model_validate(visit.project)


@router.patch("/{project}/settings")
def change_settings(visit: Manager, body: SettingsChange) -> Settings:
    return Settings.model_validate(managing.change(visit, **body.model_dump(exclude_none=True)))


@router.get("/{project}/guidelines")
def read_guidelines(visit: Member) -> Guidelines:
    with visit.db.read() as db:
        return Guidelines(version=visit.project.guidelines_version, text=guidelines.current(db, visit.project))


@router.put("/{project}/guidelines")
def publish_guidelines(visit: Manager, body: NewGuidelines) -> Guidelines:
    """A text that differs from the present one becomes a new version."""
    with visit.write() as (db, project):
        guidelines.publish(db, project, body.text, visit.user.name)
        project = projects.get(db, project.id)
        return Guidelines(version=project.guidelines_version, text=guidelines.current(db, project))


@router.get("/{project}/guidelines/versions")
def list_versions_of_guidelines(visit: Manager, window: Paged) -> Page[GuidelinesVersion]:
    """Newest first."""
    with visit.db.read() as db:
        rows = window.rows(
            db, guideline_table.select().filter_by(project_id=visit.project.id), guideline_table.c.version
        )
    return window.page(rows, lambda row: row.version, GuidelinesVersion.model_validate)


def _project(visit: Visit, project: projects.Project, role: Role) -> Project:
    items, finished = progress.item_counts(visit.db, project)
    return Project(
        name=project.name,
        state=project.state,
        synthetic=project.is_sample,
        role=role,
        items=items,
        finished_items=finished,
    )
