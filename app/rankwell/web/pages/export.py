"""Export by download."""

import json
from typing import Any

import sqlalchemy as sa
from fastapi import APIRouter, Response

from rankwell.judgments.tables import annotators
from rankwell.projects.projects import Project
from rankwell.transfer import exporting, filters, item_rows
from rankwell.web import downloads
from rankwell.web.access import Manager
from rankwell.web.downloads import Asked, Wanted
from rankwell.web.rendering import page

router = APIRouter(prefix="/projects/{project}")

_MOST_COUNTED = 10_000
_MOST_SUGGESTED = 500


@router.get("/data/export")
def export_page(visit: Manager) -> Response:
    names = sa.select(annotators.c.name).filter_by(project_id=visit.project.id).order_by(annotators.c.name)
    with visit.db.snapshot() as db:
        is_judged = filters.count(db, visit.project, [], up_to=1)
        return page(
            visit,
            "export.html",
            is_empty=not item_rows.count_prompts(db, visit.project.id, None, up_to=1),
            annotators=db.scalars(names.limit(_MOST_SUGGESTED)).all(),
            **_summary(db, visit.project, Wanted(split="train") if is_judged else Wanted(format="items")),
        )


@router.get("/data/export/summary")
def export_summary(visit: Manager, wanted: Asked) -> Response:
    with visit.db.snapshot() as db:
        return page(visit, "parts/export_summary.html", **_summary(db, visit.project, wanted))


@router.get("/export")
def export(visit: Manager, wanted: Asked) -> Response:
    return downloads.export(visit, wanted)


def _summary(db: sa.Connection, project: Project, wanted: Wanted) -> dict[str, Any]:
    entry = wanted.dataset_info(project)
    return {
        "wanted": wanted,
        "matching": exporting.count(
            db, project, wanted.format, wanted.split, wanted.filter(), wanted.consensus, _MOST_COUNTED + 1
        ),
        "most_counted": _MOST_COUNTED,
        "dataset_info": entry and json.dumps(entry, ensure_ascii=False, indent=2),
    }
