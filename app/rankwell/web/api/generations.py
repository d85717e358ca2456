"""Generations, by program."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from rankwell.core import jobs
from rankwell.core.columns import Record
from rankwell.core.tables import JobState
from rankwell.generation import endpoints, generations, needs
from rankwell.web import generating
from rankwell.web.access import Manager, ProjectVisit, RowId
from rankwell.web.api.paging import Page, Paged
from rankwell.web.generating import Choices, Wanted

router = APIRouter(prefix="/projects/{project}")


class NewGeneration(Wanted):
    model_config = ConfigDict(strict=True, json_schema_extra={"examples": [{"models": ["vllm:sft"], "n": 2}]})


class GenerationModels(BaseModel):
    models: Annotated[list[str], Field(description="What the operator offers. No URL or key is ever given.")]
    waiting: Annotated[int, Field(description="Prompts that have no item yet.")]
    with_items: Annotated[int, Field(description="Prompts that a next round would add to.")]


class GenerationCounts(BaseModel):
    responses: int
    items: int
    cut_off: Annotated[int, Field(description="Responses that the token limit ended.")]
    duplicates: int
    empty: int
    short: Annotated[int, Field(description="Prompts for which a model gave too few different responses.")]
    skipped: Annotated[int, Field(description="Prompts that a model refused or failed on; see `problems`.")]


class GenerationProgress(BaseModel):
    stage: Annotated[str, Field(description="`planning`, `loading` or `sampling`.")]
    done: Annotated[int | None, Field(description="Responses that are stored or given up.")]
    total: int | None
    seconds_left: float | None


class GenerationProblem(BaseModel):
    prompts: int
    reason: Annotated[str, Field(description="As given for the first of them.")]


class Generation(Choices):
    id: int
    state: JobState
    sources: Annotated[list[str], Field(description="The names under which its responses are recorded.")]
    by: Annotated[str | None, Field(description="Null for the command line.")]
    created_at: datetime
    finished_at: datetime | None
    progress: Annotated[GenerationProgress | None, Field(description="While it runs.")]
    counts: GenerationCounts
    problems: list[GenerationProblem]
    error: str | None

    @classmethod
    def of(cls, row: Record) -> "Generation":
        choices, error = asdict(generations.order_of(row)), jobs.error_of(row)
        sources = [model["source"] for model in choices.pop("models")]
        return cls(
            **choices,
            id=row.id,
            state=row.state,
            sources=sources,
            by=row.options["by"],
            created_at=row.created_at,
            finished_at=row.finished_at,
            progress=row.progress if row.state == "running" else None,
            counts=row.counts,
            problems=[GenerationProblem(**problem) for problem in generations.problems_of(row)],
            error=str(error) if error else None,
        )


@router.get("/generation-models")
def list_generation_models(visit: Manager) -> GenerationModels:
    """The models to choose among, and how many prompts there are for them."""
    with visit.db.snapshot() as db:
        waiting, with_items = needs.prompt_counts(db, visit.project.id)
    offered = endpoints.read(visit.deployment.settings).names()
    return GenerationModels(models=offered, waiting=waiting, with_items=with_items)


@router.post("/generations", status_code=202)
def start_generation(visit: Manager, body: NewGeneration) -> Generation:
    """Queue the sampling of responses, which then become items. Only what is missing is asked for.

    If the last generation asked for the same and has not finished, that one goes on. Another under way is a 409.
    """
    return _read(visit, generating.start(visit, body))


@router.get("/generations")
def list_generations(visit: Manager, window: Paged) -> Page[Generation]:
    """Newest first."""
    with visit.db.read() as db:
        rows = window.rows(db, generations.of_project(visit.project.id), generations.ID)
    return window.page(rows, lambda row: row.id, Generation.of)


@router.get("/generations/{generation_id}")
def get_generation(visit: Manager, generation_id: RowId) -> Generation:
    """Poll this until `state` is `done`, `failed` or `cancelled`."""
    return _read(visit, generation_id)


@router.post("/generations/{generation_id}/cancel")
def cancel_generation(visit: Manager, generation_id: RowId) -> Generation:
    """Stop asking. What has arrived is kept, and so are the replies that arrive in the next minute."""
    generating.cancel(visit, generation_id)
    return _read(visit, generation_id)


@router.post("/generations/{generation_id}/resume")
def resume_generation(visit: Manager, generation_id: RowId) -> Generation:
    """Queue a failed or cancelled generation again, for what it still lacks."""
    generating.resume(visit, generation_id)
    return _read(visit, generation_id)


def _read(visit: ProjectVisit, generation_id: int) -> Generation:
    with visit.db.read() as db:
        return Generation.of(generations.get(db, visit.project.id, generation_id))
