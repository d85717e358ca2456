"""A project's dashboard, and its runs."""

from typing import Any

import sqlalchemy as sa
from fastapi import APIRouter, Response

from rankwell.core import jobs, services
from rankwell.generation import needs
from rankwell.judgments import judgments
from rankwell.projects.projects import Project
from rankwell.quality import measuring
from rankwell.registry import records, versions
from rankwell.reports import advice, progress
from rankwell.training import runs, schedule
from rankwell.web import chart_points, retraining
from rankwell.web.access import Manager, Member, Reviewer, RowId
from rankwell.web.rendering import link, page, redirect

router = APIRouter(prefix="/projects/{project}")

_RUNS_LISTED = 5


@router.get("")
def dashboard(visit: Member) -> Response:
    if not visit.may("reviewer"):
        return redirect(visit, link(visit.project, "annotate"))
    counted = progress.of_project(visit.db, visit.project)
    with visit.db.snapshot() as db:
        latest = versions.latest(db, visit.project.id, chart_points.MOST_VERSIONS)
        version, newest = versions.current(db, visit.project.id), next(iter(latest), None)
        analysis = records.analysis_of(db, version) if version else {}
        new = judgments.count_after(
            db, visit.project.id, newest.newest_judgment_id if newest else 0, up_to=advice.MOST_NEW
        )
        training, recent = _training(db, visit.project), runs.recent(db, visit.project.id, _RUNS_LISTED)
        flagged_annotators = measuring.count_flagged(db, visit.project.id)
        prompts_wait = needs.any_awaits(db, visit.project.id)
    is_training = any(run.state in jobs.ACTIVE for run in recent)
    return page(
        visit,
        "dashboard.html",
        version=version,
        newest=newest,
        analysis=analysis,
        advice=advice.next_step(counted, version, newest, analysis, new, is_training),
        version_of_run={version.job_id: version for version in latest},
        tested=chart_points.of_versions(latest),
        progress=counted,
        flagged_annotators=flagged_annotators,
        prompts_wait=prompts_wait,
        runs=recent,
        **training,
    )


@router.get("/training")
def training_panel(visit: Reviewer, seen: str = "") -> Response:
    with visit.db.snapshot() as db:
        context = _training(db, visit.project)
    if context["stamp"] != seen:
        return Response(headers={"HX-Refresh": "true"})
    return page(visit, "parts/training.html", **context)


@router.post("/runs")
def retrain(visit: Manager) -> Response:
    run_id, is_new = retraining.start(visit)
    return redirect(visit, link(visit.project, "runs", run_id, already=None if is_new else 1))


@router.get("/runs/{run_id}")
def run_page(visit: Reviewer, run_id: RowId, already: bool = False) -> Response:
    with visit.db.snapshot() as db:
        context = _run(db, visit.project, run_id)
        version = versions.newest(db, job_id=run_id)
    return page(visit, "run.html", already=already, version=version, **context)


@router.get("/runs/{run_id}/progress")
def run_progress(visit: Reviewer, run_id: RowId) -> Response:
    with visit.db.snapshot() as db:
        context = _run(db, visit.project, run_id)
    if context["run"].state not in jobs.ACTIVE:
        return redirect(visit, link(visit.project, "runs", run_id))
    return page(visit, "parts/run_progress.html", **context)


@router.post("/runs/{run_id}/cancel")
def cancel(visit: Manager, run_id: RowId) -> Response:
    retraining.cancel(visit, run_id)
    return redirect(visit, link(visit.project, "runs", run_id))


def _training(db: sa.Connection, project: Project) -> dict[str, Any]:
    last = next(iter(runs.recent(db, project.id, 1)), None)
    return {
        "last": last,
        "stamp": f"{last.id}-{last.state}" if last else "",  # when it changes, so has the rest of the dashboard
        "wait": schedule.wait(db, project),
        "alive": services.alive(db),
    }


def _run(db: sa.Connection, project: Project, run_id: int) -> dict[str, Any]:
    return {
        "run": runs.get(db, project.id, run_id),
        "lines": jobs.read_log(db, run_id),
        "losses": chart_points.of_losses(jobs.read_curve(db, run_id)),
        "alive": services.alive(db),
    }
