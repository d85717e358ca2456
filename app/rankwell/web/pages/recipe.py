"""The run form: choosing a recipe, for one run or as the project's own."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Request, Response

from rankwell.core.errors import ConflictError, ForbiddenError
from rankwell.projects import projects
from rankwell.registry import versions
from rankwell.training import runs
from rankwell.training.recipe import MAX_VERSION, RANGES, SWITCHES, Recipe
from rankwell.web.access import Manager
from rankwell.web.rendering import link, page, redirect

router = APIRouter(prefix="/projects/{project}/recipe")


async def _choices(request: Request) -> dict[str, object]:
    form = await request.form()
    texts = {name: form[name] for name in ("preset", "model", "method", *RANGES) if name in form}
    return {**texts, **{name: name in form for name in SWITCHES}}


@router.get("")
def run_form(visit: Manager) -> Response:
    with visit.db.read() as db:
        earlier = versions.retained(db, visit.project.id)
    return page(visit, "recipe.html", recipe=Recipe.of(visit.project.recipe), ranges=RANGES, versions=earlier)


@router.post("")
def train_or_save(
    visit: Manager,
    choices: Annotated[dict[str, object], Depends(_choices)],
    intent: Annotated[Literal["train", "save"], Form()] = "train",
    from_version: Annotated[int | None, Form(ge=1, le=MAX_VERSION)] = None,
) -> Response:
    with visit.write() as (db, project):
        saved_model = project.recipe.get("model")
        recipe = Recipe.of(choices if visit.user.is_admin else {"model": saved_model} | choices)
        if recipe.model != saved_model and not visit.user.is_admin:  # it names a download, or a folder on the server
            raise ForbiddenError("Only an admin can do that.")
        if intent == "save":
            projects.update(db, project, recipe=recipe.stated())
            return page(visit, "parts/saved_recipe.html", from_version=from_version)
        run_id, is_new = runs.start(
            db, project.id, "click", by=visit.user.name, recipe=recipe, from_version=from_version
        )
    if not is_new:
        raise ConflictError("A run is already under way. Wait for it to end, or cancel it, and then start this one.")
    visit.deployment.broker.nudge(run_id)
    return redirect(visit, link(project, "runs", run_id))
