"""Using a version: the playground, what to paste into an RL trainer, and score-only URLs."""

import math
from typing import Annotated

from fastapi import APIRouter, Form, Response

from rankwell.registry import versions
from rankwell.serving import asking, chat_templates, client, snippets, urls
from rankwell.training.recipe import MAX_VERSION
from rankwell.web.access import API_PREFIX, Manager, ProjectVisit, Reviewer, RowId, VersionQuery
from rankwell.web.api.scoring import REWARDS
from rankwell.web.pages.entrance import Text
from rankwell.web.rendering import link, page, redirect
from rankwell.web.scores import scored

router = APIRouter(prefix="/projects/{project}/use")

Number = Annotated[int, Form(ge=1, le=MAX_VERSION)]


@router.get("")
def use_page(visit: Reviewer, version: VersionQuery = None) -> Response:
    with visit.db.snapshot() as db:
        retained = versions.retained(db, visit.project.id)
        if not (retained or version):
            return page(visit, "use.html", version=None)
        chosen, listed = versions.chosen(db, visit.project, version), urls.of_project(db, visit.project.id)
    return page(
        visit,
        "use.html",
        version=chosen,
        retained=retained,
        urls=listed,
        has_scorer=bool(client.find_scorer(visit.deployment)),
        endpoint=_api(visit, link(visit.project, "score")),
        url=_api(visit, REWARDS.format(number=chosen.number, template="chatml", secret="SECRET")),
        snippets=snippets,
    )


@router.post("/try")
async def try_out(visit: Reviewer, version: Number, prompt: Text = "", a: Text = "", b: Text = "") -> Response:
    prompt, a, b = (text.replace("\r\n", "\n") for text in (prompt, a, b))  # as a browser sends line ends
    answer = await scored(visit.request, visit.project, version, [asking.group(prompt, [a, b] if b else [a])])
    gap = answer.scores[0] - answer.scores[-1]
    chance = (1 + math.tanh(gap / 2)) / 2 if b else None  # the sigmoid, in a form that cannot overflow
    return page(visit, "parts/tried.html", answer=answer, chance=chance)


@router.post("/urls")
def create_url(visit: Manager, version: Number, template: Text = "", label: Text = "") -> Response:
    chat_templates.named(template)
    chosen = asking.version_for(visit.db, visit.project, version)
    with visit.write() as (db, project):
        secret = urls.create(db, chosen, visit.user, label)
        listed = urls.of_project(db, project.id)
    url = _api(visit, REWARDS.format(number=version, template=template, secret=secret))
    return page(visit, "parts/new_score_url.html", version=chosen, url=url, urls=listed, snippets=snippets)


@router.post("/urls/{url_id}/revoke")
def revoke_url(visit: Manager, url_id: RowId, version: Annotated[int | None, Form()] = None) -> Response:
    with visit.write() as (db, project):
        urls.revoke(db, project.id, url_id)
    return redirect(visit, link(project, "use", version=version))


def _api(visit: ProjectVisit, path: str) -> str:
    return f"{str(visit.request.base_url).rstrip('/')}{API_PREFIX}{path}"
