"""Sampling responses, on a page."""

from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Form, Response

from rankwell.core import jobs, services
from rankwell.core.errors import UserError
from rankwell.generation import endpoints, generations, needs, stock
from rankwell.generation.orders import RANGES
from rankwell.web import generating
from rankwell.web.access import Manager, ProjectVisit, RowId
from rankwell.web.generating import Choices, Wanted
from rankwell.web.rendering import link, page, redirect

router = APIRouter(prefix="/projects/{project}/generations")

_RECENT = 20
_LOG_LINES = 50


class Filled(Wanted):
    other: str = ""  # a model that an admin typed


@router.get("")
def generations_page(visit: Manager) -> Response:
    offered, problem = [], None
    try:
        offered = endpoints.read(visit.deployment.settings).names()
    except UserError as error:
        problem = error.plain()
    with visit.db.snapshot() as db:
        context = {
            **needs.prompt_counts(db, visit.project.id)._asdict(),
            "active": generations.active(db, visit.project.id),
            "recent": generations.recent(db, visit.project.id, _RECENT),
        }
    return page(visit, "generations.html", offered=offered, problem=problem, usual=Choices(), ranges=RANGES, **context)


@router.post("")
def start(visit: Manager, filled: Annotated[Filled, Form()]) -> Response:
    return redirect(visit, link(visit.project, "generations", generating.start(visit, filled, filled.other)))


@router.get("/{generation_id}")
def generation_page(visit: Manager, generation_id: RowId) -> Response:
    with visit.db.snapshot() as db:
        context = _standing(db, visit, generation_id)
    return page(visit, "generation.html", **context)


@router.post("/{generation_id}/cancel")
def cancel(visit: Manager, generation_id: RowId) -> Response:
    generating.cancel(visit, generation_id)
    return redirect(visit, link(visit.project, "generations", generation_id))


@router.post("/{generation_id}/resume")
def resume(visit: Manager, generation_id: RowId) -> Response:
    generating.resume(visit, generation_id)
    return redirect(visit, link(visit.project, "generations", generation_id))


def _standing(db: sa.Connection, visit: ProjectVisit, generation_id: int) -> dict[str, Any]:
    generation = generations.get(db, visit.project.id, generation_id)
    return {
        "generation": generation,
        "order": generations.order_of(generation),
        "examples": stock.read(db, [problem["prompt_id"] for problem in generation.problems]),
        "lines": jobs.read_log(db, generation.id)[-_LOG_LINES:],
        "alive": services.alive(db),
    }
