"""Every route of the API, under the heading that the reference gives it."""

from fastapi import APIRouter, Depends

from rankwell.web.access import API_PREFIX, identify
from rankwell.web.api import (
    annotation,
    audit,
    exports,
    generations,
    imports,
    items,
    projects,
    quality,
    reports,
    review,
    runs,
    scoring,
    team,
    versions,
)

router = APIRouter(prefix=API_PREFIX)

for _module in (
    projects,
    team,
    imports,
    generations,
    items,
    annotation,
    review,
    quality,
    exports,
    runs,
    versions,
    reports,
    scoring,
    audit,
):
    _heading = _module.__name__.rpartition(".")[2].capitalize()
    router.include_router(_module.router, tags=[_heading], dependencies=[Depends(identify)])
router.include_router(scoring.public, tags=["Scoring"])
