"""Runs and the recipe, by program."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from fastapi import APIRouter, Response
from pydantic import Field

from rankwell.core import jobs, services
from rankwell.core.columns import Record
from rankwell.core.tables import JobState, job_lines
from rankwell.core.tables import jobs as job_table
from rankwell.registry import versions
from rankwell.training import recipe, runs
from rankwell.training.recipe import MAX_VERSION, RANGES, Method, Preset
from rankwell.web import retraining
from rankwell.web.access import Manager, ProjectVisit, Reviewer, RowId
from rankwell.web.api.paging import Page, Paged
from rankwell.web.bodies import Body, Reply

router = APIRouter(prefix="/projects/{project}")


def _ranged(name: str) -> Any:
    """Only states the range. The recipe checks it, in the words that the page and the command use."""
    low, high, whole = RANGES[name]
    return Field(None, json_schema_extra={"minimum" if whole else "exclusiveMinimum": low, "maximum": high})


class Recipe(Body):
    """How to train. The preset decides what is null."""

    preset: Preset = "auto"
    model: str | None = Field(None, description="A Hugging Face name or a folder. Only an admin may change it.")
    method: Method = "auto"
    layers: int | None = _ranged("layers")
    epochs: float | None = _ranged("epochs")
    learning_rate: float | None = _ranged("learning_rate")
    prompts_per_step: int | None = _ranged("prompts_per_step")
    micro_batch_tokens: int | None = _ranged("micro_batch_tokens")
    lora_rank: int | None = _ranged("lora_rank")
    seed: int | None = _ranged("seed")
    strength: bool = True
    ties: bool = True
    vote_share: bool = True


class NewRun(Body):
    recipe: Recipe | None = Field(None, description="For this run only. By default, the project's.")
    from_version: int | None = Field(None, ge=1, le=MAX_VERSION, description="A version to start from.")


class RunProgress(Reply):
    stage: str
    done: int | None = None
    total: int | None = None
    seconds_left: float | None = None


class Losses(Reply):
    over: str = Field(description="What the first number of each point counts: `steps` or `penalties`.")
    train: list[tuple[int, float | None]]
    validation: list[tuple[int, float | None]]
    best: int | None


class Run(Reply):
    id: int
    state: JobState
    trigger: str
    by: str | None
    recipe: dict[str, Any] = Field(description="What was asked for, where it differs from the defaults.")
    from_version: int | None
    progress: RunProgress | None
    error: str | None
    version: int | None = Field(description="The one that it made.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class FollowedRun(Run):
    losses: Losses | None
    worker_alive: bool = Field(description="Whether one that trains is. Until then a queued run cannot start.")


class LogLine(Reply):
    id: int = Field(description="As `cursor`, it gives the lines after this one.")
    text: str
    created_at: datetime


@router.get("/runs")
def list_runs(visit: Reviewer, window: Paged) -> Page[Run]:
    """Newest first."""
    with visit.db.snapshot() as db:
        rows = window.rows(db, job_table.select().filter_by(project_id=visit.project.id, kind="run"), job_table.c.id)
        return window.page(rows, lambda row: row.id, lambda row: Run(**_fields(db, row)))


@router.post("/runs", status_code=201, responses={200: {"model": FollowedRun, "description": "The run under way."}})
def start_run(visit: Manager, response: Response, body: NewRun | None = None) -> FollowedRun:
    """Queues a run. While one is under way, a request with no choices gets that one, and any other a 409."""
    choices = body.recipe.model_dump(exclude_unset=True) if body and body.recipe else None
    run_id, is_new = retraining.start(visit, choices, body.from_version if body else None)
    response.status_code = 201 if is_new else 200
    return _followed(visit, run_id)


@router.get("/runs/{run_id}")
def read_run(visit: Reviewer, run_id: RowId) -> FollowedRun:
    return _followed(visit, run_id)


@router.get("/runs/{run_id}/log")
def read_log(visit: Reviewer, run_id: RowId, window: Paged) -> Page[LogLine]:
    """Oldest line first."""
    with visit.db.read() as db:
        lines = job_lines.select().filter_by(job_id=runs.get(db, visit.project.id, run_id).id)
        rows = window.rows(db, lines, job_lines.c.id, newest_first=False)
    return window.page(rows, lambda row: row.id, LogLine.model_validate)


@router.post("/runs/{run_id}/cancel")
def cancel_run(visit: Manager, run_id: RowId) -> FollowedRun:
    """A run that has ended stays as it is."""
    retraining.cancel(visit, run_id)
    return _followed(visit, run_id)


@router.get("/recipe")
def read_recipe(visit: Manager) -> Recipe:
    return Recipe(**asdict(recipe.Recipe.of(visit.project.recipe)))


@router.put("/recipe")
def save_recipe(visit: Manager, body: Recipe) -> Recipe:
    """Replaces the recipe that scheduled runs use."""
    return Recipe(**asdict(retraining.save_recipe(visit, body.model_dump(exclude_unset=True))))


def _followed(visit: ProjectVisit, run_id: int) -> FollowedRun:
    with visit.db.snapshot() as db:
        fields = _fields(db, runs.get(db, visit.project.id, run_id))
        more = {"losses": jobs.read_curve(db, run_id), "worker_alive": "training" in services.alive(db)}
    return FollowedRun.model_validate(fields | more)


def _fields(db: sa.Connection, run: Record) -> dict[str, Any]:
    error, version = jobs.error_of(run), versions.newest(db, job_id=run.id)
    asked = {"by": None, "recipe": {}, "from_version": None} | run.options
    return {**run._asdict(), **asked, "error": error and str(error), "version": version and version.number}
